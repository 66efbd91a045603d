"""Detects forged faces in photos and videos."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from facetell.decision.reasons import ReasonCode
from facetell.errors import FacetellError
from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import FaceResult, ScanResult
from facetell.version import VERSION

if TYPE_CHECKING:
    from facetell import networks as networks
    from facetell.evaluation.evaluate import EvaluationResult as EvaluationResult
    from facetell.evaluation.evaluate import evaluate as evaluate
    from facetell.pipeline.scanner import Scanner, scan
    from facetell.training.train import train as train

# ONNX Runtime reads this when it is imported. Otherwise it stores a device id and resolves its telemetry host.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = VERSION
__all__ = ["FaceResult", "FacetellError", "ReasonCode", "ScanOptions", "ScanResult", "Scanner", "Verdict", "scan"]

# The last three need the `train` extra, so `__all__` leaves them out.
_LAZY_MODULES = {
    "Scanner": "facetell.pipeline.scanner",
    "scan": "facetell.pipeline.scanner",
    "EvaluationResult": "facetell.evaluation.evaluate",
    "evaluate": "facetell.evaluation.evaluate",
    "train": "facetell.training.train",
}


def __getattr__(name: str) -> Any:
    """Import the heavy modules on first use, so that the command line starts quickly."""
    if name in _LAZY_MODULES:
        return getattr(import_module(_LAZY_MODULES[name]), name)
    if name == "networks":
        return import_module("facetell.networks")
    raise AttributeError(f"module 'facetell' has no attribute '{name}'")
