"""Calibrates a bundle on a user's labelled files, and writes the result as a new bundle."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from facetell.calibration.dataset import FOLD_COUNT, ScannedFile, describe_shortage
from facetell.calibration.operating_point import ErrorTargets, fit_card
from facetell.calibration.validation import Performance, cross_validate, describe_regression
from facetell.datasets.manifest import FAKE, REAL, Sample, compute_fingerprints
from facetell.errors import DataError
from facetell.files import write_atomically
from facetell.inference.bundle import CARD, TRAINED_ON, WEIGHTS, Bundle
from facetell.inference.card import Card, ErrorRates, write_card
from facetell.metrics.formatting import format_estimate
from facetell.text import format_count
from facetell.text_tables import TextTable

ROW_LABELS = {
    "reals_called_fake": "Reals called fake",
    "reals_called_real": "Reals called real",
    "fakes_called_fake": "Fakes called fake",
    "fakes_called_real": "Fakes called real",
    "auc": "AUC",
}


@dataclass(frozen=True)
class CalibrationResult:
    """`regression` says why `card` must not be used. `fitted_samples` are those that its last layer was refitted on."""

    card: Card
    before: Performance
    after: Performance
    regression: str | None
    fitted_samples: Sequence[Sample]
    notes: Sequence[str]


def validate_sample_counts(samples: Sequence[Sample], targets: ErrorTargets, refit: bool) -> None:
    if shortage := describe_shortage(samples, REAL, targets.false_alarm_rate):
        raise DataError(shortage)
    if refit and targets.miss_rate and (shortage := describe_shortage(samples, FAKE, targets.miss_rate)):
        raise DataError(f"--refit needs both classes: {shortage}")


def calibrate_card(card: Card, files: Sequence[ScannedFile], targets: ErrorTargets, refit: bool) -> CalibrationResult:
    """Fit and cross-validate. With `refit`, the last layer is replaced only if that raises the AUC significantly."""
    samples, notes = [file.sample for file in files], []
    validate_sample_counts(samples, targets, refit)
    if targets.miss_rate and (shortage := describe_shortage(samples, FAKE, targets.miss_rate)):
        notes.append(f"Only the threshold for fake was fitted, from the reals: {shortage}.")
        targets = replace(targets, miss_rate=None)
    before = cross_validate(files, lambda _: card)
    after = cross_validate(files, partial(fit_card, card, targets=targets))
    if refit:
        refitted = cross_validate(files, partial(fit_card, card, targets=targets, refit=True))
        if refit := refitted.has_higher_auc(before) and refitted.has_higher_auc(after):
            after = refitted
            notes.append("The last layer was refitted.")
        else:
            auc = format_estimate(refitted.estimates["auc"])
            notes.append(f"The last layer was kept: a refit's AUC of {auc} is no significant gain.")
    fitted_card, threshold_changes = fit_card(card, files, targets, refit), []
    for kind, calibrator in card.calibration:
        old_threshold, new_threshold = calibrator.fake_above, getattr(fitted_card.calibration, kind).fake_above
        if all(file.kind != kind for file in files):
            notes.append(f"No {kind} was among the files, so the rates do not apply to {kind}s.")
        elif targets.miss_rate is None:
            threshold_changes.append(new_threshold - old_threshold)
            notes.append(
                f"For {kind}s, the threshold for fake goes from {old_threshold:.3f} to {new_threshold:.3f}. "
                "A lower one catches more forgeries."
            )
    is_more_sensitive = all(change < 0 for change in threshold_changes)
    label_counts = Counter(sample.label for sample in samples)
    rates = {name: estimate.value for name, estimate in after.estimates.items()}
    description = {
        "name": card.name.removesuffix("-calibrated") + "-calibrated",
        "error_rates": {
            "calibration": ErrorRates.model_validate(rates | {"reals": label_counts[REAL], "fakes": label_counts[FAKE]})
        },
        "figures": [],  # They were measured with the original thresholds.
    }
    regression = describe_regression(before, after, targets, is_more_sensitive)
    return CalibrationResult(
        fitted_card.model_copy(update=description), before, after, regression, samples if refit else (), notes
    )


def create_result_table(result: CalibrationResult) -> TextTable:
    rates = result.card.error_rates["calibration"]
    rows = [
        [label, *(format_estimate(performance.estimates[name]) for performance in (result.before, result.after))]
        for name, label in ROW_LABELS.items()
        if result.after.estimates[name].value is not None
    ]
    title = f"{format_count(rates.reals, 'real file')} and {format_count(rates.fakes, 'fake file')}"
    method = f"Per cent of files, with 95% intervals. 'After' is from {FOLD_COUNT}-fold cross-validation."
    return TextTable(title, ["", "Before", "After"], rows, [method, *result.notes])


def write_calibrated_bundle(output_directory: Path, original: Bundle, result: CalibrationResult) -> None:
    if result.regression:
        raise DataError(f"no bundle was written: {result.regression}")
    contents = {name: original.read(name) for name in original.card.checksums}
    if result.fitted_samples:
        contents.pop(WEIGHTS, None)  # Its last layer is no longer the one that scores.
        fingerprints = {fingerprint for sample in result.fitted_samples for fingerprint in compute_fingerprints(sample)}
        fingerprints.update(contents.get(TRAINED_ON, b"").decode().split())
        contents[TRAINED_ON] = "".join(f"{fingerprint}\n" for fingerprint in sorted(fingerprints)).encode()
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        for name, content in contents.items():
            (temporary_directory / name).write_bytes(content)
        write_card(temporary_directory / CARD, result.card.model_copy(update={"checksums": checksums}))
