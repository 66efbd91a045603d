"""The division of a file's false-alarm budget among its faces."""

from collections.abc import Sequence

import numpy as np

# What the faces other than the most prominent one share, in units of one face's false-alarm rate.
SHARED_BUDGET = 2.0


def compute_comparison_counts(prominences: Sequence[float]) -> list[float]:
    """Return for each face the number, from 1 up, by which its odds of fake are divided.

    The most prominent face is judged as if alone, however many surround it. The others divide `SHARED_BUDGET` in
    proportion to their `prominences`.
    """
    if not prominences:
        return []
    weights = np.array(prominences, float)
    counts = np.maximum(1, (weights.sum() - weights.max()) / (SHARED_BUDGET * weights))
    counts[weights.argmax()] = 1
    return counts.tolist()
