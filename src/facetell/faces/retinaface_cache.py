"""Keeps RetinaFace graphs in the user's cache directory, since converting weights needs PyTorch and takes seconds."""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from facetell.files import compute_sha256, write_atomically

CHECKSUM_BYTE_COUNT = hashlib.sha256().digest_size
# platformdirs raises RuntimeError for a user who has no home directory.
CACHE_ERRORS = (OSError, RuntimeError)


def _get_cache_path(weights_sha256: str) -> Path:
    return platformdirs.user_cache_path("facetell", appauthor=False) / f"retinaface-{weights_sha256[:16]}.cache"


def load_retinaface_graph(weights_path: Path) -> bytes:
    """Return the ONNX graph for `weights_path`. A cache entry, a checksum and then the graph, is rebuilt if damaged."""
    weights_sha256 = compute_sha256(weights_path)
    with suppress(*CACHE_ERRORS):
        entry = _get_cache_path(weights_sha256).read_bytes()
        checksum, graph = entry[:CHECKSUM_BYTE_COUNT], entry[CHECKSUM_BYTE_COUNT:]
        if hashlib.sha256(graph).digest() == checksum:
            return graph

    from facetell.faces.retinaface_conversion import convert_weights

    graph = convert_weights(weights_path)
    with suppress(*CACHE_ERRORS), write_atomically(_get_cache_path(weights_sha256)) as temporary_path:
        temporary_path.write_bytes(hashlib.sha256(graph).digest() + graph)
    return graph
