"""ONNX Runtime sessions, configured identically for every network."""

from pathlib import Path
from typing import Any

import onnxruntime

# `facetell/__init__.py` has set ORT_DISABLE_TELEMETRY. This call also covers event tracing on Windows.
onnxruntime.disable_telemetry_events()


def create_session(graph: bytes | Path, *, gpu: bool = False) -> Any:
    """Return a single-threaded session: callers run frames and faces in parallel, which has less overhead."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # A pattern is kept for each input shape, and few repeat.
    options.enable_cpu_mem_arena = False  # Each session would keep the peak memory of its largest input.
    requested_providers = ["CUDAExecutionProvider"] * gpu + ["CPUExecutionProvider"]
    providers = [name for name in requested_providers if name in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(graph, options, providers=providers)
    if session.get_providers() == ["CPUExecutionProvider"]:
        # The session keeps `graph`, a second copy of the weights, only to fall back to another provider.
        session.disable_fallback()
        session._model_bytes = None
    return session
