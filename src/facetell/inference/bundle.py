"""Finding a bundle, and reading its files only when they match its card."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from facetell.errors import BundleError, SettingsError
from facetell.files import compute_sha256
from facetell.inference.card import Card, read_card

CARD: Final = "card.json"
GRAPH: Final = "model.onnx"
WEIGHTS: Final = "model.safetensors"
TRAINED_ON: Final = "trained-on.txt"
SHIPPED = Path(__file__).parent / "shipped"
DEFAULT = "default"

type FileName = Literal["model.onnx", "model.safetensors", "trained-on.txt"]


@dataclass(frozen=True)
class Bundle:
    """`root` is the directory that no file may lead out of."""

    directory: Path
    root: Path
    card: Card

    def read(self, name: FileName) -> bytes:
        data = self._resolve_file(name).read_bytes()
        self._validate_checksum(name, hashlib.sha256(data).hexdigest())
        return data

    def verify_file(self, name: FileName) -> Path:
        """Return the path of a file that matches the card now. Unlike `read`, this does not detect a later change."""
        path = self._resolve_file(name)
        self._validate_checksum(name, compute_sha256(path))
        return path

    def _resolve_file(self, name: FileName) -> Path:
        if name not in self.card.checksums:
            raise BundleError(f"the bundle '{self.card.name}' was exported without {name}")
        return _resolve_member(self.directory, self.root, name)

    def _validate_checksum(self, name: FileName, sha256: str) -> None:
        if sha256 != self.card.checksums[name]:
            raise BundleError(f"{self.directory / name} was changed after export: its checksum does not match")


def _resolve_member(directory: Path, root: Path, name: str) -> Path:
    path = directory / name
    if not path.is_file():
        raise BundleError(f"{directory} is not a complete bundle: it has no {name}")
    if root != SHIPPED and not path.resolve().is_relative_to(root.resolve()):
        raise BundleError(f"{path} is a link that leads out of its bundle")
    return path


def _download_snapshot(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    name, _, revision = repository.partition("@")
    try:
        files = [CARD, GRAPH, WEIGHTS, TRAINED_ON]
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=list(files)))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise BundleError(f"cannot download the bundle '{repository}': {error}") from error


def open_bundle(model: str | Path | None = None) -> Bundle:
    """Opens the shipped bundle, a bundle's directory, a training run's directory or `hf:owner/name[@revision]`.

    The prefix is required, so that a mistyped directory never fetches a stranger's model.
    """
    if model is None or model == DEFAULT:
        directory = root = SHIPPED
    elif isinstance(model, str) and (hub := re.fullmatch(r"hf:(?://)?(.+)", model)):
        directory = _download_snapshot(hub[1])
        root = directory.parents[2]  # <cache>/<repository>/snapshots/<commit> links to blobs anywhere in the cache.
    elif Path(model).is_dir():
        directory = root = Path(model) / "bundle" if (Path(model) / "bundle" / CARD).exists() else Path(model)
    else:
        raise SettingsError(f"no bundle at '{model}'; give a bundle's directory, or hf:owner/name for the hub")
    return Bundle(directory, root, read_card(_resolve_member(directory, root, CARD)))
