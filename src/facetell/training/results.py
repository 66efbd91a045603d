"""The results of training."""

from dataclasses import dataclass
from pathlib import Path

from facetell.inference.bundle import Bundle


@dataclass(frozen=True)
class ValidationMetrics:
    """Cross-entropy, accuracy and AUC on the validation split, after `step` optimiser steps."""

    step: int
    loss: float
    accuracy: float
    auc: float


@dataclass(frozen=True)
class TrainingResult:
    """A finished run. `checkpoint` is the one that `run.keep` selects, and `validation` is the last one logged.

    `bundle` is None if `export.enabled` is false, if the network cannot be exported, for the reason in
    `export_error`, and in every process of a distributed run but the first.
    """

    directory: Path
    step_count: int
    checkpoint: Path
    validation: ValidationMetrics | None
    bundle: Bundle | None = None
    export_error: str | None = None
