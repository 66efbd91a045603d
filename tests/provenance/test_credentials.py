import io
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import platformdirs
import pytest
from PIL import Image

from facetell.errors import SettingsError
from facetell.provenance import credentials
from facetell.provenance.credentials import CredentialReader
from facetell.provenance.results import Provenance
from tests.support.credentials import SOURCE_TYPE_PREFIX, create_identity, sign_media
from tests.support.media import HOPPER_FILE, VIDEO_FILE

JPEG, MP4 = HOPPER_FILE.read_bytes(), VIDEO_FILE.read_bytes()
AUTHORITY = create_identity("Example Authority")
SIGNER = create_identity("Example Signer", AUTHORITY)
photo_and_video = pytest.mark.parametrize(
    ("data", "media_type"), [(JPEG, "image/jpeg"), (MP4, "video/mp4")], ids=["photo", "video"]
)


def flip_bit(data, index):
    corrupted = bytearray(data)
    corrupted[index] ^= 1
    return bytes(corrupted)


@pytest.fixture(autouse=True)
def config_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *arguments, **options: tmp_path)
    return tmp_path


@pytest.fixture
def reader(tmp_path):
    trust_list = tmp_path / "authorities.pem"
    trust_list.write_text(AUTHORITY.certificate_pem)
    return CredentialReader(trust_list)


@pytest.fixture(scope="module")
def expired_media():
    """The library refuses to sign with an expired certificate, so this one expires after signing."""
    signer = create_identity("Expired Signer", AUTHORITY, timedelta(seconds=5))
    signed = {
        "image/jpeg": sign_media(JPEG, signer=signer),
        "video/mp4": sign_media(MP4, "video/mp4", signer=signer),
    }
    time.sleep(max(0, (signer.certificate.not_valid_after_utc - datetime.now(UTC)).total_seconds() + 1.1))
    return signed


@photo_and_video
def test_signed_generated_media_is_trusted_only_with_its_authority(reader, tmp_path, data, media_type):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(sign_media(data, media_type, signer=SIGNER))
    assert reader.read_provenance(path) == Provenance("trusted", True, "Example Signer", "Example Generator")
    untrusted = CredentialReader().read_provenance(path)
    assert untrusted.state == "untrusted" and untrusted.is_verified_ai_generated
    assert reader.read_provenance(sign_media(data, media_type)).state == "untrusted"


@pytest.mark.parametrize("image_format", ["png", "webp", "avif", "tiff", "gif"])
def test_other_image_formats_are_verified(reader, image_format):
    buffer = io.BytesIO()
    Image.new("RGB", (32, 32)).save(buffer, image_format)
    signed = sign_media(buffer.getvalue(), f"image/{image_format}", signer=SIGNER)
    assert reader.read_provenance(signed).state == "trusted"


@photo_and_video
def test_one_changed_byte_is_hash_mismatch(reader, data, media_type):
    signed = sign_media(data, media_type, signer=SIGNER)
    provenance = reader.read_provenance(flip_bit(signed, len(signed) * 3 // 4))
    assert provenance.state == "hash_mismatch"
    assert provenance.is_ai_generated and not provenance.is_verified_ai_generated


@pytest.mark.parametrize("media_type", ["image/jpeg", "video/mp4"])
def test_expired_signer_is_distinguished_from_altered_content(reader, expired_media, media_type):
    signed = expired_media[media_type]
    provenance = reader.read_provenance(signed)
    assert provenance.state == "expired" and provenance.is_verified_ai_generated
    for index in (len(signed) * 3 // 4, signed.index(b"Example Generator"), signed.index(b"trainedAlgorithmic")):
        assert reader.read_provenance(flip_bit(signed, index)).state == "hash_mismatch"


@pytest.mark.parametrize(
    "data",
    [JPEG, MP4, JPEG[:100], b"", JPEG + b"c2pa", b"\x1a\x45\xdf\xa3 c2pa" + bytes(64)],
    ids=["photo", "video", "truncated", "empty", "incidental marker", "unsupported container"],
)
def test_unsigned_media_is_absent(reader, data):
    assert reader.read_provenance(data) == Provenance()


def test_file_too_large_to_search_is_verified(reader, monkeypatch):
    monkeypatch.setattr(credentials, "MAX_SEARCHED_BYTE_COUNT", 10)
    assert reader.read_provenance(sign_media(MP4, "video/mp4", signer=SIGNER)).state == "trusted"
    assert reader.read_provenance(MP4).state == "absent"


def test_unsigned_photo_does_not_import_c2pa():
    code = (
        "import pathlib, sys; from facetell.provenance.credentials import CredentialReader;"
        "CredentialReader().read_provenance(pathlib.Path(sys.argv[1])); assert 'c2pa' not in sys.modules"
    )
    assert subprocess.call([sys.executable, "-c", code, HOPPER_FILE]) == 0


@photo_and_video
def test_remote_manifest_is_reported_and_not_fetched(reader, data, media_type):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/manifest.c2pa"
        assert reader.read_provenance(sign_media(data, media_type, remote_url=url)) == Provenance("remote", detail=url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_declaration_is_found_in_nested_ingredient(reader):
    edited = sign_media(sign_media(JPEG), source_type=None, software="Editor")
    published = sign_media(edited, signer=SIGNER, source_type=None, software="Publisher")
    assert reader.read_provenance(published) == Provenance("trusted", True, "Example Signer", "Example Generator")
    assert reader.read_provenance(flip_bit(published, published.index(b"trainedAlgorithmic"))).state == "hash_mismatch"


def test_expired_ingredient_does_not_invalidate_active_manifest(reader, expired_media):
    provenance = reader.read_provenance(sign_media(expired_media["image/jpeg"], signer=SIGNER, source_type=None))
    assert provenance.state == "trusted" and provenance.is_ai_generated


@pytest.mark.parametrize(
    ("source_type", "expected"),
    [("compositeWithTrainedAlgorithmicMedia", True), ("digitalCapture", False), ("algorithmicMedia", False)],
)
def test_only_generative_source_types_declare_ai(reader, source_type, expected):
    caption = {"label": "org.example.caption", "data": {"text": SOURCE_TYPE_PREFIX + "trainedAlgorithmicMedia"}}
    signed = sign_media(JPEG, source_type=source_type, assertions=[caption])
    assert reader.read_provenance(signed).is_ai_generated is expected


def test_generator_is_software_agent_of_generative_action(reader):
    action = {
        "action": "c2pa.edited",
        "digitalSourceType": SOURCE_TYPE_PREFIX + "compositeWithTrainedAlgorithmicMedia",
        "softwareAgent": {"name": "Inpainter"},
    }
    signed = sign_media(JPEG, source_type="digitalCapture", actions=[action])
    assert reader.read_provenance(signed).generator == "Inpainter"


def test_damaged_manifest_gets_a_state_at_every_offset(reader):
    signed = sign_media(JPEG, signer=SIGNER)
    start = signed.index(b"jumb")
    provenances = [reader.read_provenance(flip_bit(signed, index)) for index in range(start, start + 1500, 3)]
    assert {"unreadable", "hash_mismatch"} <= {provenance.state for provenance in provenances}
    assert all(provenance.is_ai_generated for provenance in provenances if provenance.state == "trusted")
    damaged = reader.read_provenance(signed.replace(b"jumd", b"xxxx"))
    assert damaged.state == "unreadable" and damaged.detail


def test_huge_manifest_is_unreadable(reader):
    signed = sign_media(JPEG, actions=[{"action": "c2pa.edited", "description": "x" * 900_000}] * 20)
    provenance = reader.read_provenance(signed)
    assert provenance.state == "unreadable" and "limit of 16 MB" in provenance.detail


def test_long_manifest_text_is_truncated(reader):
    assert reader.read_provenance(sign_media(JPEG, software="x" * 10_000)).generator == "x" * 297 + "..."


def test_reader_is_thread_safe(reader):
    with ThreadPoolExecutor(4) as executor:
        provenances = executor.map(reader.read_provenance, [sign_media(JPEG, signer=SIGNER), JPEG] * 10)
        assert [provenance.state for provenance in provenances] == ["trusted", "absent"] * 10


def test_default_trust_list_is_read_from_config_directory(reader, config_directory):
    assert CredentialReader().trust_list_sha256 is None
    text = f"# Zürich\n{AUTHORITY.certificate_pem}"
    (config_directory / "trust-list.pem").write_text(text, encoding="utf-8-sig", newline="\r\n")
    default_reader = CredentialReader()
    assert default_reader.read_provenance(sign_media(JPEG, signer=SIGNER)).state == "trusted"
    assert default_reader.trust_list_sha256 == reader.trust_list_sha256


def test_missing_home_directory_means_no_trust_list(monkeypatch):
    def raise_unknown_home(*arguments, **options):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(platformdirs, "user_config_path", raise_unknown_home)
    assert CredentialReader().trust_list_sha256 is None


@pytest.mark.parametrize(("content", "message"), [(None, "cannot be read"), ("<html>", "not a PEM file")])
def test_invalid_trust_list_raises_settings_error(tmp_path, content, message):
    path = tmp_path / "list.pem"
    if content:
        path.write_text(content)
    with pytest.raises(SettingsError, match=message):
        CredentialReader(path)


def test_summary_names_state_and_declarations(reader):
    assert reader.read_provenance(sign_media(JPEG, signer=SIGNER)).format_summary() == (
        "Content Credentials intact, signer on the trust list; declared AI-generated; "
        "signer: Example Signer; software: Example Generator"
    )
