"""The options of a scan, shared by the command, the server and the Python API."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral, Real

from facetell.errors import SettingsError
from facetell.media.limits import MAX_FRAMES

DEFAULT_DENSE_FPS = 5.0


class EvidenceLevel(StrEnum):
    """Which images a scan returns beside its result. It never changes the result."""

    NONE = "none"
    REPORT = "report"
    PLAYBACK = "playback"
    """`REPORT`, and a small preview of each examined video frame."""
    FULL = "full"
    """`REPORT`, and each face's most suspicious frames and crops at full resolution."""


def _parse_numbers(name: str, values: object, count: int) -> list[float]:
    items = list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else []
    numbers = [float(item) for item in items if isinstance(item, Real) and math.isfinite(item)]
    if len(items) != count or len(numbers) != count:
        raise SettingsError(f"{name} must be {count} finite numbers, not {values!r}")
    return numbers


@dataclass(frozen=True, slots=True)
class ScanOptions:
    """Everything that a result depends on, besides the file and the models. Invalid values raise `SettingsError`.

    `frames` fixes the number of frames examined per video; None lets the scan choose. `dense` examines `fps` frames
    per second instead, and `fps` implies it. `cropped` says that each image is already a face crop. `region` selects
    the faces whose centre lies in x0, y0, x1, y1 (upright pixels), and `time_range` the frames from start to end
    (seconds).
    """

    frames: int | None = None
    dense: bool = False
    fps: float | None = None
    cropped: bool = False
    region: tuple[int, int, int, int] | None = None
    time_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        normalized: dict[str, object] = {"dense": bool(self.dense) or self.fps is not None}
        if self.frames is not None:
            if not (isinstance(self.frames, Integral) and 1 <= self.frames <= MAX_FRAMES):
                raise SettingsError(f"frames must be an integer from 1 to {MAX_FRAMES}, not {self.frames!r}")
            normalized["frames"] = int(self.frames)
        if self.fps is not None:
            if not (isinstance(self.fps, Real) and 0 < self.fps < math.inf):
                raise SettingsError(f"fps must be a finite number above 0, not {self.fps!r}")
            normalized["fps"] = float(self.fps)
        if self.region is not None:
            x0, y0, x1, y1 = normalized["region"] = tuple(map(round, _parse_numbers("region", self.region, 4)))
            if not (0 <= x0 < x1 and 0 <= y0 < y1):
                raise SettingsError(f"region must satisfy 0 <= x0 < x1 and 0 <= y0 < y1, not {x0},{y0},{x1},{y1}")
            if self.cropped:
                raise SettingsError("region cannot be combined with cropped, which takes the whole image as the face")
        if self.time_range is not None:
            start, end = normalized["time_range"] = tuple(_parse_numbers("time_range", self.time_range, 2))
            if not 0 <= start < end:
                raise SettingsError(f"time_range must satisfy 0 <= start < end, not start={start:g}, end={end:g}")
        for name, value in normalized.items():
            object.__setattr__(self, name, value)

    @property
    def sample_rate(self) -> float | None:
        """The frames per second of a dense scan, or None."""
        return (self.fps or DEFAULT_DENSE_FPS) if self.dense else None
