"""Checks that a stranger's ONNX graph can do nothing but compute."""

from collections.abc import Iterator
from typing import Any

import onnx


def _iterate_messages(message: Any) -> Iterator[Any]:
    """Every message inside a protobuf message. Tensors are not opened, since that copies their data."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if hasattr(value, "ListFields") else value:
                    yield from _iterate_messages(part)


def validate_onnx_graph(graph: bytes) -> None:
    for part in _iterate_messages(onnx.load_model_from_string(graph)):
        if isinstance(part, onnx.TensorProto) and part.data_location == onnx.TensorProto.EXTERNAL:
            raise ValueError("it refers to data in another file")
        if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
            raise ValueError(f"it uses the non-standard operator {part.domain}.{part.op_type}")
