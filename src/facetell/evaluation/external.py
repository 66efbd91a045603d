"""Another detector's scores file as predictions on an evaluation set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facetell.arrays import Floats
from facetell.datasets.directories import get_dataset_root
from facetell.datasets.manifest import LABEL_NAMES, Sample
from facetell.datasets.selection import Selection
from facetell.errors import DataError
from facetell.evaluation.evaluation_set import EvaluationSet
from facetell.evaluation.matching import match_paths, match_videos
from facetell.evaluation.options import Level, UnscoredPolicy
from facetell.evaluation.predictions import LevelScores, Predictions, compute_level_logits, pool_logits
from facetell.evaluation.score_files import ScoreRow, read_score_rows
from facetell.inference.calibration import sigmoid

MAX_ABSENT_FRACTION = 0.5  # Of a class. More than this points to the wrong file, split or paths.
ABSENT = "no row"


def _validate_row_coverage(
    path: Path, members: Sequence[Sample], rows: Sequence[Sequence[ScoreRow]], unit: str
) -> None:
    for label, label_name in enumerate(LABEL_NAMES):
        indices = [index for index, member in enumerate(members) if member.label == label]
        absent_indices = [index for index in indices if not rows[index]]
        if len(absent_indices) > MAX_ABSENT_FRACTION * len(indices):
            example = members[absent_indices[0]]
            raise DataError(
                f"{path} has no row for {len(absent_indices):,} of the {len(indices):,} {label_name} {unit}, such as "
                f"{example.video if unit == 'videos' else example.relative_path}; check its paths, and the split"
            )


def _describe_unscored(
    path: Path, members: Sequence[Sample], rows: Sequence[Sequence[ScoreRow]], logits: Floats, unit: str
) -> tuple[Counter[str], str]:
    indices = np.flatnonzero(np.isnan(logits)).tolist()
    causes = Counter(rows[index][0].unscored_cause if rows[index] else ABSENT for index in indices)
    fake_count = sum(members[index].label for index in indices)
    details = ", ".join(f"{cause}: {count:,}" for cause, count in causes.most_common())
    return causes, (
        f"{path} has no score for {len(indices):,} of {len(members):,} {unit} "
        f"({len(indices) - fake_count:,} real, {fake_count:,} fake; {details})"
    )


def load_external_predictions(path: Path, evaluation_set: EvaluationSet, policy: UnscoredPolicy) -> Predictions:
    """Match the rows to samples by path or, if no path matches, to videos by name. Pool by mean probability."""
    file_rows, manifests = read_score_rows(path), evaluation_set.selection.manifests
    # Unfiltered, so that a row for a sample outside the selection is not taken for one of the same name within it.
    listed_samples = Selection(manifest=evaluation_set.selection.manifest).load_samples("all")
    rows_by_path = match_paths(file_rows, listed_samples, [get_dataset_root(manifest) for manifest in manifests])
    rows_by_video = {} if rows_by_path else match_videos(file_rows, listed_samples)
    level_logits: dict[Level, Floats]
    if rows_by_video and "video" in evaluation_set.indices_by_level:
        unit, members = "videos", evaluation_set.get_members("video")
        rows = [rows_by_video.get(video.video_key, []) for video in members]
        logits = np.array([pool_logits(np.array([row.logit for row in group]), "mean_probability") for group in rows])
        level_logits, is_pooled = {"video": logits}, max(map(len, rows)) > 1
    else:
        unit, members = "samples", evaluation_set.samples
        rows = [[row] if (row := rows_by_path.get(sample.path)) else [] for sample in members]
        logits = np.array([group[0].logit if group else np.nan for group in rows])
        level_logits = compute_level_logits(evaluation_set, logits, "mean_probability")
        is_pooled = "frame" in level_logits
    _validate_row_coverage(path, members, rows, unit)
    causes, description = _describe_unscored(path, members, rows, logits, unit)
    if np.isnan(logits).all():
        raise DataError(description)
    levels = {}
    for level, values in level_logits.items():
        values = np.where(np.isnan(values), 0, values) if policy == "chance" else values
        pooling = None if level == "frame" else "mean probability" if is_pooled else "as given"
        with np.errstate(invalid="ignore"):
            levels[level] = LevelScores(values, sigmoid(values), pooling)
    effect = "they count as 0.5" if policy == "chance" else "they are excluded for every detector"
    return Predictions(str(path), levels, dict(causes), [f"{description}; {effect}"] if causes else [])
