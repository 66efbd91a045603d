"""Finds unsigned metadata that names a generator. Anyone can add or strip it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from PIL import ExifTags, Image

from facetell.provenance.source_types import get_source_type_name, is_generative_source_type

GENERATOR_PATTERN = re.compile(
    r"stable[ _-]?diffusion|\bsdxl\b|midjourney|dall[·\- ]?e\b|adobe firefly|comfyui|novelai|invokeai|fooocus"
    r"|\bflux\.1|leonardo\.ai|\bideogram\b|google ai|chatgpt|stylegan\d?|faceapp|facefusion|deepfacelab"
    r"|\bsora\b|google veo|\brunway(?:ml)?\b|\bkling\b|heygen|synthesia",
    re.IGNORECASE,
)
# These tools do not write their name, but serialize their parameters in a recognizable format.
PARAMETER_PATTERNS = {
    "Stable Diffusion settings": re.compile(r"Steps: \d+, Sampler: "),
    "a ComfyUI workflow": re.compile(r'"class_type\\*"\s*:'),
}
# A generator's name counts only in these fields: a caption or an author may merely mention it.
SOFTWARE_FIELD_PATTERN = re.compile(
    r"software(?:agent)?|processingsoftware|make|model|creatortool|aisystemused|encoder|encoding_tool|generator",
    re.IGNORECASE,
)
EXIF_FIELDS = ("Software", "ProcessingSoftware", "Make", "Model", "ImageDescription", "UserComment")
# XMP stores a simple property as an attribute, as an element's text, or as an element's rdf:resource.
XMP_PROPERTY_PATTERN = re.compile(r""":(\w{1,40})(?:\s+rdf:resource)?(?:\s*=\s*["']|>)([^<>"']{1,300})""")
MAX_FIELD_NAME_LENGTH = 40


class MetadataField(NamedTuple):
    label: str
    name: str
    text: str


def _decode_value(value: object) -> str:
    """Removing NULs makes the ASCII characters of UTF-16 text readable in either byte order."""
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value or "")).replace("\0", "")


def _iterate_xmp_fields(packet: object) -> Iterator[MetadataField]:
    for name, text in XMP_PROPERTY_PATTERN.findall(_decode_value(packet)):
        yield MetadataField(f"XMP {name}", name, text)


def _iterate_image_fields(image: Image.Image) -> Iterator[MetadataField]:
    exif = image.getexif()
    tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
    for name in EXIF_FIELDS:
        yield MetadataField(f"EXIF {name}", name, _decode_value(tags.get(ExifTags.Base[name])))
    yield from _iterate_xmp_fields(image.info.get("xmp"))
    for name, text in getattr(image, "text", {}).items():
        if not name.startswith("XML:"):
            yield MetadataField(f"PNG text '{name[:MAX_FIELD_NAME_LENGTH]}'", name, text)


def _iterate_video_fields(tags: Mapping[str, str]) -> Iterator[MetadataField]:
    for key, text in tags.items():
        if key == "xmp":
            yield from _iterate_xmp_fields(text)
        else:  # QuickTime's keys are reverse domain names, such as com.apple.quicktime.software.
            yield MetadataField(f"Video tag '{key[:MAX_FIELD_NAME_LENGTH]}'", key.rpartition(".")[2], text)


def _format_claims(fields: Iterable[MetadataField]) -> tuple[str, ...]:
    claims = []
    for label, name, text in fields:
        if name.lower() == "digitalsourcetype" and is_generative_source_type(text):
            claims.append(f"{label} names {get_source_type_name(text)} (made by AI)")
        elif SOFTWARE_FIELD_PATTERN.fullmatch(name) and (match := GENERATOR_PATTERN.search(text)):
            claims.append(f"{label} names {match[0]}")
        else:
            claims += [f"{label} holds {kind}" for kind, pattern in PARAMETER_PATTERNS.items() if pattern.search(text)]
    return tuple(dict.fromkeys(claims))


def find_generator_tags(image: Image.Image) -> tuple[str, ...]:
    """Return one sentence for each EXIF, XMP or PNG text field of `image` that identifies a generator."""
    return _format_claims(_iterate_image_fields(image))


def find_video_generator_tags(tags: Mapping[str, str]) -> tuple[str, ...]:
    """Return one sentence for each of FFmpeg's container and stream `tags` that identifies a generator."""
    return _format_claims(_iterate_video_fields(tags))
