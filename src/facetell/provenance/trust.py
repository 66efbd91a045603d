"""Locates and loads the list of certificate authorities that the user trusts."""

import os
from pathlib import Path

import platformdirs

from facetell.errors import SettingsError

TRUST_LIST_FILENAME = "trust-list.pem"


def find_default_trust_list() -> Path | None:
    """Return the trust list in the user's configuration directory, or None if there is none."""
    try:
        path = platformdirs.user_config_path("facetell", appauthor=False) / TRUST_LIST_FILENAME
    except RuntimeError:  # The user has no home directory.
        return None
    return path if os.path.lexists(path) else None


def load_trust_anchors(trust_list: Path) -> str:
    """Return the certificates of `trust_list` as PEM. The C2PA library would ignore a malformed list silently."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificates = x509.load_pem_x509_certificates(trust_list.read_bytes())
    except OSError as error:
        raise SettingsError(f"trust list {trust_list} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise SettingsError(f"trust list {trust_list} is not a PEM file of valid X.509 certificates") from error
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in certificates)
