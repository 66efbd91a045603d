"""The labelled files of a calibration: their minimum number, their scan, and their cross-validation folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from facetell.batch.scan_task import ScanRequest, ScanTask
from facetell.batch.scanning import scan_files
from facetell.datasets.manifest import LABEL_NAMES, REAL, Sample, compute_fingerprints
from facetell.datasets.splits import find_linked_samples, split_by_group
from facetell.decision.files import FileEvidence
from facetell.errors import DataError
from facetell.execution.executors import create_executor
from facetell.inference.bundle import TRAINED_ON, Bundle
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import MediaKind, ScanOutput
from facetell.progress import messages
from facetell.text import escape_control_characters, format_count

CONFIDENCE = 0.95
FOLD_COUNT, MIN_GROUP_COUNT = 5, 10


@dataclass(frozen=True)
class ScannedFile:
    """A file with at least one scored face. Related files share a `group`, and a group lies in one `fold`."""

    sample: Sample
    kind: MediaKind
    evidence: FileEvidence
    group: str
    fold: str


def compute_required_count(error_rate: float) -> int:
    """Return the fewest files for which no error among them bounds the rate by `error_rate`, at CONFIDENCE."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - error_rate))


def describe_shortage(samples: Sequence[Sample], label: int, error_rate: float) -> str | None:
    """Return why `samples` has too few files of class `label` for `error_rate`, or None if it has enough."""
    members = [sample for sample in samples if sample.label == label]
    file_count, required_count = len({sample.video_key for sample in members}), compute_required_count(error_rate)
    if file_count < required_count:
        rate_name = "false-alarm" if label == REAL else "miss"
        remark = " (frames of one video count once)" if file_count < len(members) else ""
        return (
            f"a {rate_name} rate of {100 * error_rate:g}% needs at least {required_count:,} {LABEL_NAMES[label]} "
            f"files, but {file_count:,} can be used{remark}"
        )
    groups = {
        group for group, sample in zip(find_linked_samples(samples), samples, strict=True) if sample.label == label
    }
    if len(groups) < MIN_GROUP_COUNT:
        return (
            f"cross-validation needs {LABEL_NAMES[label]} files from at least {MIN_GROUP_COUNT} unrelated groups, but "
            f"they form {len(groups)}; a manifest's group column says which files are related"
        )
    return None


def exclude_training_files(samples: Sequence[Sample], bundle: Bundle) -> list[Sample]:
    """Return the samples that `bundle` was not trained on. The scores of the others are optimistic."""
    fingerprints = set(bundle.read(TRAINED_ON).decode().split()) if TRAINED_ON in bundle.card.checksums else set()
    unseen = [s for s in samples if not s.path.is_file() or fingerprints.isdisjoint(compute_fingerprints(s))]
    if seen_count := len(samples) - len(unseen):
        messages.print(f"Left out {format_count(seen_count, 'file')} that the bundle was trained on.")
    return unseen


def _select_scored_outputs(
    samples: Sequence[Sample], outputs: Iterator[ScanOutput]
) -> Iterator[tuple[Sample, MediaKind, FileEvidence]]:
    """Yield each distinct file that has a score, and report every other file with the reason."""
    first_samples: dict[str | None, Sample] = {}
    for sample, output in zip(samples, outputs, strict=True):
        result = output.result
        if result.fake_probability is None:
            reason = result.reason
        elif (first := first_samples.setdefault(result.sha256, sample)) is sample:
            assert result.kind and output.file_evidence
            yield sample, result.kind, output.file_evidence
            continue
        elif first.label != sample.label:
            raise DataError(f"{first.path} and {sample.path} are identical, but one is labelled real and one fake")
        else:
            reason = f"it is identical to {first.path}"
        messages.print(escape_control_characters(f"Left out {sample.path}: {reason}"), soft_wrap=True)


def assign_folds(scans: Sequence[tuple[Sample, MediaKind, FileEvidence]]) -> list[ScannedFile]:
    samples = [sample for sample, _, _ in scans]
    folds = split_by_group(samples, {str(index): 1 for index in range(FOLD_COUNT)})
    return [
        ScannedFile(*scan, str(group), fold.split)
        for scan, group, fold in zip(scans, find_linked_samples(samples), folds, strict=True)
    ]


def scan_samples(
    samples: Sequence[Sample], task: ScanTask, options: ScanOptions, worker_count: int | None
) -> list[ScannedFile]:
    """Scan `samples` as `facetell scan` would, and keep what is needed to decide their verdicts again."""
    requests = [ScanRequest(sample.path, str(sample.path), options, keep_scores=True) for sample in samples]
    with create_executor(task, len(requests), worker_count) as executor:
        return assign_folds(list(_select_scored_outputs(samples, scan_files(executor, requests))))


def iterate_folds(files: Sequence[ScannedFile]) -> Iterator[tuple[list[ScannedFile], list[ScannedFile]]]:
    """Yield the training files and the held-out files of each fold."""
    for fold in sorted({file.fold for file in files}):
        yield [file for file in files if file.fold != fold], [file for file in files if file.fold == fold]
