import io

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from facetell.provenance.metadata import find_generator_tags, find_video_generator_tags
from tests.support.credentials import SOURCE_TYPE_PREFIX

GENERATED = SOURCE_TYPE_PREFIX + "trainedAlgorithmicMedia"
SOURCE_TYPE_CLAIM = ("XMP DigitalSourceType names trainedAlgorithmicMedia (made by AI)",)
XMP_CASES = [
    (f'<rdf:Description Iptc4xmpExt:DigitalSourceType="{GENERATED}"/>', SOURCE_TYPE_CLAIM),
    (f"<Iptc4xmpExt:DigitalSourceType>\n {GENERATED}\n</Iptc4xmpExt:DigitalSourceType>", SOURCE_TYPE_CLAIM),
    (f"<Iptc4xmpExt:DigitalSourceType rdf:resource='{GENERATED}'/>", SOURCE_TYPE_CLAIM),
    (f'<rdf:Description Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE_PREFIX}digitalCapture"/>', ()),
    ('<rdf:Description xmp:CreatorTool="Adobe Firefly"/>', ("XMP CreatorTool names Adobe Firefly",)),
    ('<dc:description><rdf:li xml:lang="en">Midjourney founder</rdf:li></dc:description>', ()),
    ('<rdf:Description photoshop:Headline="What trainedAlgorithmicMedia means for ChatGPT"/>', ()),
]


def find_tags_after_saving(image_format, **options):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, image_format, **options)
    with Image.open(buffer) as image:
        return find_generator_tags(image)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Software", "Adobe Firefly", ("EXIF Software names Adobe Firefly",)),
        ("Make", "Ideogram AI", ("EXIF Make names Ideogram",)),
        ("Software", "GIMP 3.0", ()),
        ("ImageDescription", "Midjourney founder David Holz", ()),
        ("Artist", "Sora Tanaka", ()),
        (
            "UserComment",
            b"UNICODE\0" + "Steps: 20, Sampler: Euler".encode("utf-16-be"),
            ("EXIF UserComment holds Stable Diffusion settings",),
        ),
    ],
)
def test_exif_names_generator_only_in_software_fields(name, text, expected):
    exif = Image.Exif()
    exif[ExifTags.Base[name]] = text
    assert find_tags_after_saving("jpeg", exif=exif) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "parameters",
            "portrait\nSteps: 20, Sampler: Euler",
            ("PNG text 'parameters' holds Stable Diffusion settings",),
        ),
        ("Software", "NovelAI", ("PNG text 'Software' names NovelAI",)),
        ("Description", "Midjourney founder", ()),
    ],
)
def test_png_text_names_generator_only_in_software_fields(name, text, expected):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(name, text)
    assert find_tags_after_saving("png", pnginfo=chunks) == expected


@pytest.mark.parametrize(("packet", "expected"), XMP_CASES)
def test_xmp_is_read_in_photos_and_videos(packet, expected):
    assert find_tags_after_saving("jpeg", xmp=packet.encode()) == expected
    assert find_video_generator_tags({"xmp": packet}) == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"ENCODER": "HeyGen"}, ("Video tag 'ENCODER' names HeyGen",)),
        ({"com.apple.quicktime.software": "Sora"}, ("Video tag 'com.apple.quicktime.software' names Sora",)),
        ({"comment": r'{"prompt": "{\"class_type\": 1}"}'}, ("Video tag 'comment' holds a ComfyUI workflow",)),
        ({"title": "Midjourney founder on the runway", "encoder": "Lavf62.3.100"}, ()),
    ],
)
def test_video_tags_name_generator_only_in_software_fields(tags, expected):
    assert find_video_generator_tags(tags) == expected
