"""The settings, jobs and results that `prepare_dataset` exchanges with its workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from facetell.datasets.layouts.listing import Entry
from facetell.datasets.manifest import Sample
from facetell.errors import SettingsError
from facetell.faces.crop import CropConfig
from facetell.media.limits import MAX_FRAMES
from facetell.settings import Settings, format_unknown_name


class PrepareSettings(Settings):
    """`cropped` skips detection and only resizes. `compression` selects one level of FaceForensics++."""

    crop: CropConfig = CropConfig()
    frames: int = Field(32, ge=1, le=MAX_FRAMES)
    test_frames: int | None = Field(None, ge=1, le=MAX_FRAMES)
    format: Literal["png", "jpg"] = "png"
    cropped: bool = False
    compression: Literal["raw", "c23", "c40"] | None = None
    own_splits: bool = False
    seed: int = 0
    reals: Path | None = None
    retinaface: Path | None = None


# Neither paper states its margin; 1.3 is the one that FaceForensics++ uses.
PRESETS = {
    "default": PrepareSettings(),
    "m2eh": PrepareSettings(crop=CropConfig(size=224, scale=1.3), frames=80, test_frames=40, compression="c23"),
    "finegrained": PrepareSettings(crop=CropConfig(size=320, scale=1.3, align=True), frames=30, compression="c23"),
}


def get_preset(name: str) -> PrepareSettings:
    if name not in PRESETS:
        raise SettingsError(format_unknown_name("preset", name, PRESETS))
    return PRESETS[name]


@dataclass(frozen=True)
class CropJob:
    """`stem` is the output path: of an image's crop without its extension, or of a video's directory of crops."""

    entry: Entry
    stem: Path


@dataclass(frozen=True)
class CropResult:
    """`is_retryable` marks a failure of the worker, not of the file: a resumed run repeats the job."""

    samples: list[Sample]
    problem: str | None = None
    is_retryable: bool = False
