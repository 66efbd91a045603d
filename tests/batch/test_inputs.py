import pytest

from facetell.batch.inputs import parse_path_list
from facetell.errors import SettingsError
from tests.support.media import HOPPER_FILE


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"a.jpg\nb c.jpg\n", ["a.jpg", "b c.jpg"]),
        (b'\xef\xbb\xbf"a.jpg"\r\n\r\n  \xc3\xa9.jpg ', ["a.jpg", "é.jpg"]),
        (b"a\nb.jpg\0 c.jpg\0", ["a\nb.jpg", " c.jpg"]),
        (b"", []),
    ],
)
def test_parse_path_list(data, expected):
    assert parse_path_list(data, "list") == expected


@pytest.mark.parametrize("data", ["a.jpg\n".encode("utf-16"), HOPPER_FILE.read_bytes()], ids=["utf-16", "jpeg"])
def test_path_list_must_be_text(data):
    with pytest.raises(SettingsError, match="UTF-8 text"):
        parse_path_list(data, "list")
