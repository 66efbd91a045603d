"""Loads a state dict from either of PyTorch's file formats, without running code from the file."""

import io
import math
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from facetell.errors import FacetellError

STORAGE_DTYPES = {
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
# The magic number, the protocol version and the system information.
HEADER_PICKLE_COUNT = 3


class _TensorRecord(NamedTuple):
    """A view of a storage. `offset` and `strides` count elements."""

    storage_key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _LegacyUnpickler(pickle.Unpickler):
    """Builds only built-in containers and tensor records, and notes each storage's dtype."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, encoding="utf-8")
        self.storage_dtypes: dict[str, np.dtype[Any]] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _TensorRecord(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in STORAGE_DTYPES:
                return name
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not allowed")

    def persistent_load(self, storage_id: Any) -> str:
        _, storage_type, storage_key, _, _, view = storage_id
        if view is not None:
            raise pickle.UnpicklingError("it has storage views, which predate PyTorch 0.4")
        self.storage_dtypes[storage_key] = np.dtype(STORAGE_DTYPES[storage_type])
        return storage_key


def _unwrap_state_dict(checkpoint: Any) -> dict[str, Any]:
    return dict(checkpoint.get("state_dict", checkpoint))


def _create_tensor(record: _TensorRecord, storage: np.ndarray[Any, Any]) -> Tensor:
    """NumPy rejects a view that extends past `storage`."""
    if math.prod(record.shape) > storage.size:
        raise ValueError(f"a tensor of shape {record.shape} exceeds its storage of {storage.size} elements")
    strides = [int(stride) * storage.itemsize for stride in record.strides]
    view = np.ndarray(record.shape, storage.dtype, storage, int(record.offset) * storage.itemsize, strides)
    return torch.from_numpy(view.copy())


def _parse_legacy_checkpoint(content: bytes) -> dict[str, Tensor]:
    """The format before PyTorch 1.6: a header, the object, the storages' keys, then each one's length and data."""
    file = io.BytesIO(content)
    for _ in range(HEADER_PICKLE_COUNT):
        _LegacyUnpickler(file).load()
    unpickler = _LegacyUnpickler(file)
    records = _unwrap_state_dict(unpickler.load())
    storage_keys, offset, storages = _LegacyUnpickler(file).load(), file.tell(), {}
    for key in storage_keys:
        element_count = int.from_bytes(content[offset : offset + 8], "little")
        storages[key] = np.frombuffer(content, unpickler.storage_dtypes[key], element_count, offset + 8)
        offset += 8 + storages[key].nbytes
    return {name: _create_tensor(record, storages[record.storage_key]) for name, record in records.items()}


def load_state_dict(path: str | Path) -> dict[str, Tensor]:
    """Return the tensors saved at `path`, or under its `state_dict` key, on the CPU.

    `torch.load(weights_only=True)` refuses the format before PyTorch 1.6, which many published weights have.
    """
    content = Path(path).read_bytes()
    try:
        if content.startswith(b"PK"):
            return _unwrap_state_dict(torch.serialization.load(io.BytesIO(content), "cpu", weights_only=True))
        return _parse_legacy_checkpoint(content)
    except Exception as error:  # Unpickling malformed data can raise any exception type.
        raise FacetellError(f"{path} is not a readable PyTorch state dict: {error}") from error
