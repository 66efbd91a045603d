"""Photo files that hold more than one image."""

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from facetell.media import photo
from facetell.media.readers import open_media
from tests.support.media import generate_numbered_frames, read_frame_number, save_image, write_video

IMAGES = list(generate_numbered_frames(3, start=20))


def read_image_numbers(source):
    with open_media(source) as media:
        return media, [read_frame_number(image) for image in media.decode_images()]


def save_images(path, **options):
    return save_image(path, IMAGES[0], save_all=True, append_images=list(map(Image.fromarray, IMAGES[1:])), **options)


@pytest.mark.parametrize("name", ["a.mpo", "a.tiff", "a.heic"])
def test_every_image_is_decoded(tmp_path, name):
    media, numbers = read_image_numbers(save_images(tmp_path / name))
    assert (media.kind, numbers, media.partial_reason, media.notes) == ("photo", [20, 21, 22], None, ())


def test_primary_heif_image_comes_first(tmp_path):
    assert read_image_numbers(save_images(tmp_path / "a.heic", primary_index=1))[1] == [21, 20, 22]
    assert pillow_heif.open_heif(tmp_path / "a.heic").primary_index == 1


def test_each_tiff_page_has_its_own_size_and_orientation(tmp_path):
    pages = [Image.new("RGB", size) for size in ((40, 20), (30, 10), (50, 60))]
    for page, orientation in zip(pages, (6, 1, 8), strict=True):
        page.encoderinfo = {"tiffinfo": {ExifTags.Base.Orientation: orientation}}
    with open_media(save_image(tmp_path / "a.tiff", pages[0], save_all=True, append_images=pages[1:])) as media:
        assert [image.shape[:2] for image in media.decode_images()] == [(40, 20), (10, 30), (50, 60)]


def test_gain_map_is_noted_and_not_decoded(tmp_path):
    gain_map = Image.fromarray(IMAGES[1]).convert("L")
    gain_map.encoderinfo = {"xmp": b"<apdi:AuxiliaryImageType>hdrgainmap</apdi:AuxiliaryImageType>"}
    media, numbers = read_image_numbers(
        save_image(tmp_path / "a.mpo", IMAGES[0], save_all=True, append_images=[gain_map])
    )
    assert (numbers, media.partial_reason) == ([20], None)
    assert "gain map" in media.notes[0]


def test_damaged_further_image_makes_the_photo_partial(tmp_path):
    data = save_images(tmp_path / "a.mpo").read_bytes()
    media, numbers = read_image_numbers(data[: data.rindex(b"\xff\xda") + 16])
    assert numbers == [20, 21]
    assert "further image" in media.partial_reason


def test_images_past_the_limit_make_the_photo_partial(tmp_path, monkeypatch):
    monkeypatch.setattr(photo, "MAX_IMAGES", 2)
    media, numbers = read_image_numbers(save_images(tmp_path / "a.tiff"))
    assert numbers == [20, 21]
    assert "limit of 2 images" in media.partial_reason


def test_dng_preview_is_partial(tmp_path):
    tags = {ExifTags.Base.DNGVersion: b"\1\4\0\0", ExifTags.Base.NewSubfileType: 1}
    media, numbers = read_image_numbers(save_image(tmp_path / "a.dng", IMAGES[0], format="TIFF", tiffinfo=tags))
    assert numbers == [20]
    assert "preview of this camera raw file" in media.partial_reason


@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
@pytest.mark.parametrize("chunk_bytes", [7, 2**20])
def test_motion_photo_has_its_still_and_its_video(tmp_path, monkeypatch, name, chunk_bytes):
    monkeypatch.setattr(photo, "CHUNK_BYTES", chunk_bytes)
    video = write_video(tmp_path / "a.mp4", generate_numbered_frames(4)).read_bytes()
    data = save_image(tmp_path / name, IMAGES[0]).read_bytes() + (len(video) + 8).to_bytes(4) + b"mpvd" + video
    with open_media(data) as media:
        assert [read_frame_number(image) for image in media.decode_images()] == [20]
        assert [read_frame_number(frame.image) for frame in media.video.decode_frames(np.arange(4))] == [0, 1, 2, 3]
        assert (media.kind, media.partial_reason) == ("photo", None)


def test_motion_photo_with_an_unreadable_video_is_partial(tmp_path):
    video = write_video(tmp_path / "a.mp4", generate_numbered_frames(4)).read_bytes()
    media, numbers = read_image_numbers(save_image(tmp_path / "a.jpg", IMAGES[0]).read_bytes() + video[:200])
    assert (numbers, media.video) == ([20], None)
    assert "video in this motion photo" in media.partial_reason
