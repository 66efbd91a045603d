"""A dataset directory under construction. It can be resumed, and gets its manifest last."""

import hashlib
import json
import re
import shutil
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from facetell.datasets.directories import MANIFEST
from facetell.datasets.layouts.listing import SkippedPath
from facetell.datasets.manifest import LABEL_NAMES, Sample, format_landmarks, write_manifest
from facetell.datasets.splits import DEFAULT_FRACTIONS, validate_split_separation
from facetell.datasets.tables import write_table
from facetell.errors import DataError, SettingsError
from facetell.faces.crop import CropConfig, compute_crop_window, project_landmarks
from facetell.faces.geometry import Detection
from facetell.files import validate_output_path, write_text
from facetell.text import escape_csv_formula, format_count
from facetell.text_tables import TextTable

SKIPPED_FILE, PROGRESS_DIRECTORY = "skipped.csv", ".unfinished"
# A crop counts as cut at the requested scale down to this fraction of it. Detectors' boxes vary about as much.
MIN_SCALE_FRACTION = 0.9
_PATH_FIELDS = ("path", "mask")


def make_readable_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name.encode(errors="replace").decode())[:48]


def make_safe_name(name: str, identity: str) -> str:
    """Return a readable file name that no other `identity` shares, even on a case-insensitive file system."""
    return f"{make_readable_name(name)}-{_compute_digest(identity)[:10]}"


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(frozen=True)
class BuildSummary:
    """A finished dataset, the inputs that were skipped, and notes for the user."""

    output_directory: Path
    samples: list[Sample]
    skipped: list[SkippedPath]
    notes: list[str]

    def create_table(self) -> TextTable:
        counts = Counter((s.source, s.label, s.method or LABEL_NAMES[s.label], s.split) for s in self.samples)
        rows = [
            [f"{source} {method}".strip(), *(f"{counts[source, label, method, s]:,}" for s in DEFAULT_FRACTIONS)]
            for source, label, method in sorted({key[:3] for key in counts})
        ]
        notes = list(self.notes)
        if causes := Counter(reason.partition(":")[0] for _, reason in self.skipped):
            listed = "; ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
            notes.append(f"Listed in {self.output_directory / SKIPPED_FILE}: {listed}.")
        title = f"{format_count(len(self.samples), 'crop')} in {self.output_directory / MANIFEST}"
        return TextTable(title, ["", *DEFAULT_FRACTIONS], rows, notes)


def describe_crop(face: Detection, config: CropConfig, image_shape: tuple[int, ...]) -> dict[str, str]:
    """Return the manifest columns that record how the crop of `face` was really cut."""
    side_px = compute_crop_window(face, config, image_shape)[1]
    return {
        "native_px": str(side_px),
        "crop_scale": f"{config.scale if config.align else side_px / face.height:.2f}",
        "landmarks": format_landmarks(project_landmarks(face, config, image_shape)),
    }


def measure_applied_crop(samples: Sequence[Sample], requested: CropConfig) -> tuple[CropConfig, list[str]]:
    """Return `requested` with the scale that most crops have, and a note if some images were too small for it."""
    scales = [float(sample.extra["crop_scale"]) for sample in samples if "crop_scale" in sample.extra]
    min_scale = requested.scale * MIN_SCALE_FRACTION
    if not (short_count := sum(scale < min_scale for scale in scales)):
        return requested, []
    note = (
        f"{short_count:,} of {format_count(len(scales), 'crop')} came from images with too little margin for --scale "
        f"{requested.scale:g}; the crop_scale column has each one's own."
    )
    if (median_scale := round(statistics.median(scales), 2)) >= min_scale:
        return requested, [note]
    applied = CropConfig.model_validate(requested.model_dump() | {"scale": max(median_scale, 0.3)})
    return applied, [f"{note} The recorded scale is their median, {applied.scale:g}."]


def validate_build_directory(output_directory: Path, input_path: Path) -> None:
    """Fail before the slow work that precedes a build if `output_directory` cannot be used."""
    if output_directory.resolve().is_relative_to(input_path.resolve()):
        raise SettingsError(f"--out must lie outside {input_path}, or its crops would be read as input")
    if not (output_directory / PROGRESS_DIRECTORY).exists():
        validate_output_path(output_directory, "Choose a new or empty directory.")


class DatasetBuild:
    """Records each finished job in `directory`. `description` is any text that differs when the output would."""

    def __init__(self, directory: Path, description: str) -> None:
        self.directory = directory.absolute()
        self._progress_directory = self.directory / PROGRESS_DIRECTORY
        digest_path, digest = self._progress_directory / "recipe", _compute_digest(description)
        if digest_path.exists() and digest_path.read_text() != digest:
            raise SettingsError(f"{directory} holds unfinished work with other settings or files. Choose a new --out.")
        write_text(digest_path, digest)

    def load_progress(self, job_name: str) -> tuple[list[Sample], str | None] | None:
        """Return the arguments of an earlier `save_progress`, or None."""
        if not (path := self._progress_directory / job_name).exists():
            return None
        rows, problem = json.loads(path.read_bytes())
        return [Sample(**r | {f: self.directory / r[f] for f in _PATH_FIELDS if r[f]}) for r in rows], problem

    def save_progress(self, job_name: str, samples: Sequence[Sample], problem: str | None = None) -> None:
        rows = [
            row | {field: str(row[field].relative_to(self.directory)) for field in _PATH_FIELDS if row[field]}
            for row in map(asdict, samples)
        ]
        write_text(self._progress_directory / job_name, json.dumps([rows, problem]))

    def finish(self, samples: Sequence[Sample], skipped: Sequence[SkippedPath], crop: CropConfig | None) -> None:
        """Write the list of skipped inputs, then the manifest, and delete the progress records."""
        rows = ({"path": escape_csv_formula(str(path)), "reason": escape_csv_formula(why)} for path, why in skipped)
        write_table(self.directory / SKIPPED_FILE, ("path", "reason"), rows)
        if not samples:
            raise DataError(f"no face was cropped; {self.directory / SKIPPED_FILE} says why")
        validate_split_separation(samples)
        for temporary_path in self.directory.rglob(".*.part"):  # Left by a killed run.
            temporary_path.unlink()
        write_manifest(self.directory / MANIFEST, samples, crop)
        shutil.rmtree(self._progress_directory)
