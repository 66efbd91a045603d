"""Identifies media formats by signature, since file suffixes are unreliable."""

import re
from collections.abc import Mapping
from pathlib import Path

from facetell.errors import ErrorCode, MediaError
from facetell.media.sources import Encoded, open_binary

IMAGE = "image"
HEADER_BYTES = 1024


def _parse_suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


PHOTO_SUFFIXES = _parse_suffixes(
    "jpg jpeg jpe jfif mpo png apng webp heic heif hif avif tif tiff bmp gif jp2 j2k jpf jpx ppm pgm psd qoi tga"
)
VIDEO_SUFFIXES = _parse_suffixes(
    "mp4 m4v mov 3gp 3g2 mkv webm avi ts mts m2ts mpg mpeg m2v vob wmv asf flv f4v mxf ogv rm rmvb dv y4m ivf h264 hevc"
)
_AUDIO_SUFFIXES = _parse_suffixes("m4a m4b mka wma ra")  # Their containers have the signatures of video containers.
_SOURCE_CODE_SUFFIXES = _parse_suffixes("ts mts")  # TypeScript uses these too.

_IMAGE_SIGNATURE = (
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0\0\0\0|\0\0\0\x0cjP  |\xff\x4f\xff\x51"
    rb"|....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])|P[1-6]\s+(#[^\n]*\s+)?\d+\s+\d+\s|8BPS\0\x01|qoif|DDS \x7c"
    rb"|\0\0\x01\0[\x01-\x20]\0...\0[\0\x01]\0|\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]|\x01\xda[\0\x01][\x01\x02]\0"
)
# The demuxer is always passed to FFmpeg, so it never probes for a playlist, which could open other files or URLs.
_SIGNATURES = {
    IMAGE: _IMAGE_SIGNATURE,
    "mov": rb"....(ftyp|moov|mdat|free|wide|skip|pnot)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mpeg": rb"\0*\0\0\x01\xba|RIFF....CDXA",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",
    "ogg": rb"OggS.*(\x80theora|fishead|OVP80)",
    "rm": rb"\.RMF",
    "dv": rb"\x1f\x07\0[\x3f\xbf]",
    "yuv4mpegpipe": rb"YUV4MPEG2",
    "ivf": rb"DKIF",
    "nut": rb"nut/multimedia",
    "wtv": rb"\xb7\xd8\0\x20\x37\x49\xda\x11",
    "dhav": rb"DHAV|DAHUA",
    "mpegvideo": rb"\0\0\x01\xb3",
    "m4v": rb"\0\0\x01\xb0",
    "hevc": rb"\0?\0\0\x01[\x40\x46]\x01",
    "h264": rb"\0?\0\0\x01([\x27\x47\x67]|[\x06\x09].*\0\0\x01[\x27\x47\x67])",
    # A capture may start inside a packet. Packets have 188 bytes, or 192 on camcorders and discs.
    "mpegts": rb"(?=.*[\0\xff]).{0,191}?((G.{187}){4}|(G.{191}){4})",
}
_UNSUPPORTED_SIGNATURES = {
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc\x01",
    "camera raw": rb"....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|FOVb|\0MRM|II\x1a\0\0\0HEAPCCDR",
    "OpenEXR": rb"\x76\x2f\x31\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "DICOM": rb".{128}DICM",
    "DPX": rb"SDPX|XPDS",
    "BPG": rb"BPG\xfb",
    "GIMP XCF": rb"gimp xcf",
    "Photoshop large document": rb"8BPS\0\x02",
    "Flash": rb"[FCZ]WS[\x01-\x1f]",
    "RED raw video": rb"....RED[12]",
}
_AUDIO_SIGNATURE = rb"ID3|fLaC|OggS|RIFF....WAVE|FORM....AIF|\xff[\xf1-\xfb]"
_PLAYLIST_SIGNATURE = rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|\[playlist)"
_UNSUPPORTED_SUFFIXES = _parse_suffixes(
    "jxl jxr exr dng cr2 cr3 nef nrw arw orf rw2 raf pef srw 3fr iiq psb xcf bpg swf r3d braw dav wtv vvc obu 264 265"
)


def _read_header(encoded: Encoded) -> bytes:
    with open_binary(encoded) as file:
        return file.read(HEADER_BYTES)


def _match_signature(signatures: Mapping[str, bytes], header: bytes) -> str | None:
    return next((name for name, pattern in signatures.items() if re.match(pattern, header, re.DOTALL)), None)


def detect_format(encoded: Encoded) -> str:
    """Return `IMAGE` or the name of FFmpeg's demuxer. Raise a `MediaError` that names any other format."""
    header = _read_header(encoded)
    suffix = encoded.suffix.lower() if isinstance(encoded, Path) else ""
    if not header:
        raise MediaError("the file is empty")
    code = ErrorCode.UNSUPPORTED_FORMAT
    if name := _match_signature(_UNSUPPORTED_SIGNATURES, header):
        raise MediaError(f"the {name} format is not supported; convert the file to PNG or MP4", code)
    if name := _match_signature(_SIGNATURES, header):
        return name
    if suffix == ".tga":  # This format has no signature.
        return IMAGE
    if re.match(_AUDIO_SIGNATURE, header, re.DOTALL):
        raise MediaError("audio only: there is no picture to scan", code)
    if re.match(_PLAYLIST_SIGNATURE, header):
        raise MediaError("a playlist, which only names other files; scan those instead", code)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise MediaError(f"this {suffix[1:].upper()} file is damaged or its format is not supported", code)
    raise MediaError("not a photo or video: the first bytes match no supported format", code)


def is_media_file(path: Path) -> bool:
    """Decide by suffix, so that a damaged file is reported, or by signature, so that a misnamed one is found."""
    suffix = path.suffix.lower()
    # macOS stores a file's metadata in a companion named `._` plus the file's name.
    has_media_name = suffix in PHOTO_SUFFIXES | VIDEO_SUFFIXES | _UNSUPPORTED_SUFFIXES and path.name[:2] != "._"
    if has_media_name and suffix not in _SOURCE_CODE_SUFFIXES:
        return True
    try:
        header = _read_header(path)
    except MediaError:
        return has_media_name
    if has_media_name and b"\0" in header:
        return True
    return suffix not in _AUDIO_SUFFIXES and bool(_match_signature(_SIGNATURES | _UNSUPPORTED_SIGNATURES, header))
