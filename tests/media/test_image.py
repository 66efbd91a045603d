"""The same image gives the same pixels, however it was saved."""

import io
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from facetell.errors import ErrorCode, MediaError
from facetell.media import image as image_module
from facetell.media.image import read_image
from facetell.media.readers import open_media
from tests.support.commands import measure_peak_megabytes
from tests.support.media import HOPPER, read_frames, save_image

IMAGE = HOPPER[:, 16:]
T = Image.Transpose
# What a camera stores so that each EXIF orientation shows the image upright.
STORED_TRANSPOSES = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE}
STORED_TRANSPOSES |= {6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270}
PROPHOTO_PRIMARIES = np.array([[0.7977, 0.1352, 0.0313], [0.2880, 0.7119, 0.0001], [0.0, 0.0, 0.8249]])


def create_writer(name, mode="RGB", orientation=1, **options):
    def write_file(directory):
        image, exif = Image.fromarray(IMAGE).convert(mode), Image.Exif()
        if orientation == 1:
            return save_image(directory / name, image, **options)
        exif[0x0112] = orientation
        return save_image(
            directory / name, image.transpose(STORED_TRANSPOSES[orientation]), exif=exif.tobytes(), **options
        )

    return write_file


def create_16_bit_writer(name):
    def write_file(directory):
        cv2.imwrite(str(directory / name), IMAGE[..., ::-1].astype(np.uint16) * 257)
        return directory / name

    return write_file


def write_wide_gamut(directory):
    """Use sRGB's profile with ProPhoto's primaries written into it."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    profile = bytearray(srgb.tobytes())
    for tag, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PROPHOTO_PRIMARIES.T, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(primary * 65536).round().astype(int))
    converted = ImageCms.profileToProfile(Image.fromarray(IMAGE), srgb, io.BytesIO(profile))
    assert np.abs(np.asarray(converted, float) - IMAGE).mean() > 2
    return save_image(directory / "a.png", converted, icc_profile=bytes(profile))


def write_large_xmp(directory):
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", f"<x:xmpmeta>{'<rdf:li/>' * 1_000_000}</x:xmpmeta>", zip=True)
    return save_image(directory / "a.png", IMAGE, pnginfo=metadata)


LOSSLESS_WRITERS = {
    **{f"orientation {n}": create_writer("a.png", orientation=n) for n in range(1, 9)},
    **{suffix: create_writer(f"a.{suffix}") for suffix in ("bmp", "jp2", "j2k", "ppm", "tga", "pcx", "sgi", "dds")},
    "rotated TIFF": create_writer("a.tiff", orientation=6),
    "rotated WebP": create_writer("a.webp", orientation=8, lossless=True),
    "16-bit PNG": create_16_bit_writer("a.png"),
    "16-bit TIFF": create_16_bit_writer("a.tiff"),
    "RGBA": create_writer("a.png", "RGBA"),
    "large XMP": write_large_xmp,
    "upper case": create_writer("A.PNG"),
    "wrong suffix": create_writer("a.mp4", format="PNG"),
    "no suffix": create_writer("a", format="PNG"),
    "spaces, accents and CJK": create_writer("mon été 写真.png"),
}
LOSSY_WRITERS = {
    **{f"JPEG orientation {n}": create_writer("a.jpg", orientation=n, quality=92) for n in range(1, 9)},
    **{
        f"damaged EXIF in {s}": create_writer(f"a.{s}", exif=b"Exif\0\0damaged", quality=92)
        for s in ("jpg", "png", "webp")
    },
    "wide gamut": write_wide_gamut,
    "palette": create_writer("a.gif"),
    "CMYK": create_writer("a.jpg", "CMYK", quality=92),
    "progressive": create_writer("a.jpg", progressive=True, quality=92),
    "HEIC": create_writer("a.heic", quality=60),
    "rotated HEIC": create_writer("a.heic", orientation=6, quality=60),
    "AVIF": create_writer("a.avif", quality=85, speed=10),
    "rotated AVIF": create_writer("a.avif", orientation=6, quality=85, speed=10),
    "WebP": create_writer("a.webp", quality=90),
}


@pytest.mark.parametrize("encoding", [*LOSSLESS_WRITERS, *LOSSY_WRITERS])
def test_encoding_does_not_change_the_decoded_image(tmp_path, encoding):
    with open_media((LOSSLESS_WRITERS | LOSSY_WRITERS)[encoding](tmp_path)) as media:
        (image,) = media.decode_images()
        assert (media.kind, media.video, media.partial_reason, image.shape) == ("photo", None, None, IMAGE.shape)
    error = image.astype(float) - IMAGE
    if encoding in LOSSLESS_WRITERS:
        assert not error.any()
    assert np.abs(error).mean() < 4
    assert np.abs(cv2.blur(error, (31, 31))).mean() < 1


def write_screenshot(directory):
    screen = np.full((2532, 1170, 3), 250, np.uint8)
    screen[900:1284, 300:684] = HOPPER
    return save_image(directory / "a.png", screen)


UNUSUAL_WRITERS = {
    "grayscale": create_writer("a.jpg", "L", quality=92),
    "palette": create_writer("a.gif", "P"),
    "48 megapixels": lambda directory: save_image(directory / "a.jpg", cv2.resize(HOPPER[:288], (8000, 6000))),
    "screenshot": write_screenshot,
    "face fills the frame": lambda directory: save_image(directory / "a.png", HOPPER[90:280, 105:295]),
}


@pytest.mark.parametrize("case", UNUSUAL_WRITERS)
def test_face_in_an_unusual_image_is_found(scanner, tmp_path, case):
    result = scanner.scan(UNUSUAL_WRITERS[case](tmp_path))
    assert (result.error, result.faces_judged) == (None, 1)


def test_16_bit_gray_is_scaled_and_not_clipped(tmp_path):
    gray = HOPPER[..., 1]
    assert (read_image(save_image(tmp_path / "a.png", gray.astype(np.uint16) * 257))[..., 0] == gray).all()


def test_transparent_pixels_are_white(tmp_path):
    hidden = np.dstack([HOPPER, np.zeros(HOPPER.shape[:2], np.uint8)])
    assert (read_image(save_image(tmp_path / "a.png", hidden)) == 255).all()


def test_conversion_in_strips_gives_the_same_pixels(tmp_path, monkeypatch):
    path = write_wide_gamut(tmp_path)
    expected = read_image(path)
    monkeypatch.setattr(image_module, "STRIP_PIXELS", 20_000)
    assert np.array_equal(read_image(path), expected)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_animation_is_a_video(tmp_path, suffix):
    first, *rest = (Image.fromarray(HOPPER[:64, 9 * shift :][:, :64]) for shift in range(5))
    path = save_image(tmp_path / f"a.{suffix}", first, save_all=True, append_images=rest, duration=200)
    with open_media(path) as media:
        assert (media.kind, media.video.duration, list(media.decode_images())) == ("video", 1.0, [])
    frames = read_frames(path)
    assert [frame.time for frame in frames] == [0, 0.2, 0.4, 0.6, 0.8]
    assert np.abs(frames[-1].image.astype(float) - rest[-1]).mean() < 8


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_jpeg_without_its_end_marker_is_complete(tmp_path, options):
    data = save_image(tmp_path / "a.jpg", HOPPER, **options).read_bytes()
    assert np.array_equal(read_image(data[:-2]), read_image(data))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("fraction", [0.3, 0.6, 0.98])
def test_truncated_jpeg_is_an_error(tmp_path, options, fraction):
    data = save_image(tmp_path / "a.jpg", HOPPER, **options).read_bytes()
    with pytest.raises(MediaError, match="truncated"):
        read_image(data[: round(fraction * len(data))])


def write_black_png(path, width, height, stored_row_count):
    def create_chunk(chunk_type, data):
        return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", zlib.crc32(chunk_type + data))

    header = create_chunk(b"IHDR", struct.pack(">2I5B", width, height, 1, 0, 0, 0, 0))
    pixels = create_chunk(b"IDAT", zlib.compress(bytes((width // 8 + 1) * stored_row_count)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + create_chunk(b"IEND", b""))
    return path


@pytest.mark.parametrize("size_px", [16_000, 60_000])
def test_decompression_bomb_is_refused_before_decoding(tmp_path, size_px):
    with pytest.raises(MediaError, match="250 megapixels") as error:
        read_image(write_black_png(tmp_path / "a.png", size_px, size_px, stored_row_count=1))
    assert error.value.code == ErrorCode.LIMIT_EXCEEDED


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_200_megapixel_photo_is_read_without_extra_copies(tmp_path):
    path = write_black_png(tmp_path / "a.png", 16_320, 12_240, stored_row_count=12_240)
    code = f"from facetell.media.image import read_image; assert read_image({str(path)!r}).shape == (12240, 16320, 3)"
    assert measure_peak_megabytes(code) < 1300


def test_orientation_beside_a_mistyped_tag_is_applied(tmp_path):
    orientation, text_resolution = struct.pack("<2HI4s", 0x112, 3, 1, b"\6"), struct.pack("<2HI4s", 0x11A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + text_resolution + bytes(4)
    assert read_image(save_image(tmp_path / "a.jpg", HOPPER[:100], exif=exif)).shape == (384, 100, 3)
