"""Array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Rgb = NDArray[np.uint8]
"""An image: height x width x 3, red first."""

type Floats = NDArray[np.floating[Any]]
"""Scores, coordinates or maps."""

type Integers = NDArray[np.integer[Any]]
"""Labels, counts or indices."""

type Booleans = NDArray[np.bool_]
"""Selection masks."""
