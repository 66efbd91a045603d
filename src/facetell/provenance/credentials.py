"""Reads and verifies C2PA Content Credentials, without network access."""

import hashlib
import io
import json
from pathlib import Path
from typing import BinaryIO

from facetell.provenance.manifest_store import summarize_manifest_store, truncate_text
from facetell.provenance.results import Provenance, ProvenanceState
from facetell.provenance.trust import find_default_trust_list, load_trust_anchors

MAX_MANIFEST_MEGABYTES = 16
OFFLINE_SETTINGS = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {
        "allowed_network_hosts": [],
        "decode_identity_assertions": False,  # Decoding them can resolve did:web identifiers over HTTP.
        "max_decompressed_manifest_size_in_mb": MAX_MANIFEST_MEGABYTES,
    },
}
REMOTE_ERROR_PREFIX = "Remote: must fetch remote manifests from url "
# The label of an embedded manifest store, and the XMP property that refers to a remote one.
CREDENTIAL_MARKERS = (b"c2pa", b":provenance")
MAX_SEARCHED_BYTE_COUNT = 32 * 2**20


def _may_have_credentials(file: BinaryIO) -> bool:
    """Rule out most unsigned files without the C2PA library, whose import takes longer than verifying a photo."""
    if file.seek(0, io.SEEK_END) > MAX_SEARCHED_BYTE_COUNT:
        return True
    file.seek(0)
    content = file.read()
    return any(marker in content for marker in CREDENTIAL_MARKERS)


class CredentialReader:
    """Verifies files against the certificate authorities in the PEM file `trust_list`. It is thread-safe.

    `trust_list` defaults to the one in the user's configuration directory. Without any, no signer is trusted.
    `trust_list_sha256` identifies the certificates in use, whatever the file's comments and line endings.
    """

    def __init__(self, trust_list: Path | None = None) -> None:
        trust_list = trust_list or find_default_trust_list()
        pem = load_trust_anchors(trust_list) if trust_list else None
        self.trust_list_sha256 = hashlib.sha256(pem.encode()).hexdigest() if pem else None
        anchors = [{"trust_kind": kind, "trust_anchors": pem} for kind in ("manifest", "tsa") if pem]
        self._settings = {**OFFLINE_SETTINGS, "trust": {"anchors": anchors}}

    def read_provenance(self, source: Path | bytes) -> Provenance:
        """Return the state of the credentials in a photo or video. No file content causes an exception."""
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            return self._verify_credentials(file) if _may_have_credentials(file) else Provenance()

    def _verify_credentials(self, file: BinaryIO) -> Provenance:
        import c2pa

        file.seek(0)
        try:
            with c2pa.Context.from_dict(self._settings) as context, c2pa.Reader(file, context=context) as reader:
                report = reader.json()
        except c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported:
            return Provenance()
        except c2pa.C2paError as error:
            state = ProvenanceState.REMOTE if str(error).startswith(REMOTE_ERROR_PREFIX) else ProvenanceState.UNREADABLE
            return Provenance(state, detail=truncate_text(str(error).removeprefix(REMOTE_ERROR_PREFIX)))
        if len(report) > MAX_MANIFEST_MEGABYTES * 2**20:
            detail = f"the manifest store exceeds the limit of {MAX_MANIFEST_MEGABYTES} MB"
            return Provenance(ProvenanceState.UNREADABLE, detail=detail)
        return summarize_manifest_store(json.loads(report))
