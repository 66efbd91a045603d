import unicodedata
from pathlib import Path

import pytest

from facetell.datasets.tables import parse_number, parse_table, resolve_path_cell
from facetell.errors import DataError

CLEAN = "path,fake_probability,video\né.jpg,0.25,\nb.jpg,0.5,v\n"


def parse_rows(content):
    data = content if isinstance(content, bytes) else content.encode()
    return [cells for _, cells in parse_table(data, Path("t.csv"), ("path", "fake_probability"), ("video",))]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("25,", "25,,").replace(",v\n", ",v,\n"),
        CLEAN.replace("25,", "25"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Scores\n\n" + CLEAN,
        CLEAN.replace("path,fake_probability", "PATH,Fake Probability"),
        CLEAN.replace("b.jpg", "\ufeffpath,fake_probability,video\nb.jpg"),
        '"",path,fake_probability,video\n"1",é.jpg,0.25,NA\n"2",b.jpg,0.5,v\n',
        *(CLEAN.replace("25,", f"25,{marker}") for marker in ("NaN", "#N/A", "NULL", "None", "-")),
    ],
)
def test_saved_variants_parse_like_clean_table(content):
    assert parse_rows(content) == [
        {"path": "é.jpg", "fake_probability": "0.25", "video": ""},
        {"path": "b.jpg", "fake_probability": "0.5", "video": "v"},
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.25", "0,25"), "line 2: .*'0,25' may be a number with a decimal comma"),
        ("path,fake_probability,\na.jpg,0,4986\n", "line 2: .*decimal comma"),
        (CLEAN.replace("b.jpg", "b,c.jpg"), "line 3: more cells than columns"),
        (CLEAN + "c,d.jpg,0.5,\n", "line 4: more cells than columns"),
        (CLEAN.replace("video", "vidoe"), "unknown column 'vidoe'; rename it to 'video'"),
        (CLEAN.replace("video", "Path"), "'path' appears twice"),
        (CLEAN.replace("path", "file"), "needs a header row .* first line is 'file,"),
        (CLEAN.replace("b.jpg", '"b.jpg'), "line 3 is not valid CSV"),
        (CLEAN.encode("cp1252"), "byte 0xe9 on line 2.*'CSV UTF-8'"),
        (CLEAN.encode("utf-16"), "not UTF-8 text.*'CSV UTF-8'"),
        ("", "needs a header row"),
    ],
)
def test_invalid_table_error_names_cause(content, message):
    with pytest.raises(DataError, match=message):
        parse_rows(content)


def test_raw_rows_preserve_header_and_cells():
    table = parse_table(b"Path;My Note;\na.jpg;NA;x\nb.jpg\n", Path("t.csv"), ("path",))
    assert (table.delimiter, table.header, table.columns) == (";", ["Path", "My Note", ""], ["path", "my_note", ""])
    assert [cells for _, cells in table.iterate_raw_rows()] == [["a.jpg", "NA", "x"], ["b.jpg", "", ""]]


@pytest.mark.parametrize("text", ["0.25", "0,25", "25%", "25,0 %", "2.5E-01", "+.25"])
def test_parse_number_accepts_spreadsheet_formats(text):
    assert parse_number(text, "score", "line 2") == 0.25


@pytest.mark.parametrize("text", ["", "nan", "1.234,5", "high"])
def test_parse_number_rejects_non_numbers(text):
    with pytest.raises(DataError, match="line 2: the score"):
        parse_number(text, "score", "line 2")


@pytest.mark.parametrize("cell_form", ["NFC", "NFD"])
def test_path_cell_matches_unicode_form_on_disk(tmp_path, cell_form):
    path = tmp_path / unicodedata.normalize("NFD", "é") / unicodedata.normalize("NFC", "ü.jpg")
    path.parent.mkdir()
    path.touch()
    assert resolve_path_cell(unicodedata.normalize(cell_form, "é\\ü.jpg"), tmp_path, "line 2").samefile(path)
