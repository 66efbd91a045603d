from pathlib import Path

import pytest

from facetell.errors import ErrorCode, MediaError
from facetell.media.formats import detect_format
from facetell.media.listing import MediaListing
from tests.support.media import HOPPER, generate_numbered_frames, save_image, write_video


def list_names(directory, **options):
    listing = MediaListing([directory], **options)
    return [Path(path).relative_to(directory).as_posix() for path in listing], listing.skipped_count


@pytest.fixture
def mixed_directory(tmp_path):
    for name in ("b.jpg", "a/z.PNG", "misnamed.dat", ".hidden.jpg", ".private/c.jpg", ".git/x.jpg", "._real.jpg"):
        save_image(tmp_path / name, HOPPER[:8, :8], format="PNG")
    for name in ("._b.jpg", ".DS_Store", "notes.txt", "damaged.mp4", "source.ts"):
        (tmp_path / name).write_text("G" * 2000)
    write_video(tmp_path / "capture.ts", generate_numbered_frames(5))
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    return tmp_path


VISIBLE_NAMES = ["a/z.PNG", "b.jpg", "capture.ts", "damaged.mp4", "misnamed.dat"]


def test_directory_is_sorted_and_skipped_entries_are_counted(mixed_directory):
    assert list_names(mixed_directory) == (["._real.jpg", ".hidden.jpg", ".private/c.jpg", *VISIBLE_NAMES], 6)


def test_hidden_entries_can_be_excluded(mixed_directory):
    assert list_names(mixed_directory, include_hidden=False) == (VISIBLE_NAMES, 9)


def test_named_files_are_kept_as_typed():
    names = ["./z.txt", ".hidden.jpg", "https://example.invalid/a.jpg", ""]
    assert list(MediaListing(names)) == names


@pytest.mark.parametrize(
    ("name", "header", "format_name"),
    [
        ("a.jxl", b"\xff\x0a", "JPEG XL"),
        ("no-suffix", b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        ("a.cr3", b"\0\0\0\x18ftypcrx ", "camera raw"),
        ("a.raf", b"FUJIFILMCCD-RAW", "camera raw"),
        ("a.exr", b"v/1\x01", "OpenEXR"),
        ("a.braw", b"unknown", "BRAW"),
    ],
)
def test_unsupported_format_is_listed_and_named(tmp_path, name, header, format_name):
    (tmp_path / name).write_bytes(header + bytes(100))
    assert list_names(tmp_path) == ([name], 0)
    with pytest.raises(MediaError, match=format_name) as error:
        detect_format(tmp_path / name)
    assert error.value.code == ErrorCode.UNSUPPORTED_FORMAT


def test_missing_file_is_an_io_error(tmp_path):
    with pytest.raises(MediaError, match="no such file") as error:
        detect_format(tmp_path / "a.jpg")
    assert error.value.code == ErrorCode.IO_ERROR
