"""Measures `facetell calibrate` on corpus sources that the bundle was not trained on.

python -m benchmarks.calibration [BUNDLE]
"""

import os
import sys
from collections.abc import Sequence
from copy import replace
from pathlib import Path

from facetell.batch.scan_task import ScanTask
from facetell.calibration.calibrate import calibrate_card, create_result_table
from facetell.calibration.dataset import ScannedFile, scan_samples
from facetell.calibration.operating_point import ErrorTargets
from facetell.calibration.validation import cross_validate
from facetell.datasets.manifest import REAL, Sample, read_manifest, select_samples
from facetell.inference.bundle import open_bundle
from facetell.pipeline.options import ScanOptions

TARGETS = ErrorTargets(false_alarm_rate=0.02, miss_rate=0.05)
CALIBRATION_REAL_COUNT = 300
PORTRAIT_SOURCES = ["staff_18f", "conference_speakers", "id_adapters", "app_imagen4"]


def scan_crops(samples: Sequence[Sample], model: str | None) -> list[ScannedFile]:
    return scan_samples(samples, ScanTask(model), ScanOptions(cropped=True), None)


def measure_unseen_reals(samples: Sequence[Sample], model: str | None) -> None:
    """Calibrate on DFDC's validation reals, and count the false alarms on its test reals."""
    # Each crop is from its own video, while DFDC's groups are whole parts, of which validation has only three.
    reals = [replace(s, group="", pair="") for s in select_samples(samples, {"source": ["dfdc"]}) if s.label == REAL]
    files, unseen_files = (scan_crops(select_samples(reals, {"split": [split]}), model) for split in ("val", "test"))
    card = open_bundle(model).card
    result = calibrate_card(card, files[:CALIBRATION_REAL_COUNT], TARGETS, refit=False)
    create_result_table(result).show()
    before, after = (
        cross_validate(unseen_files, lambda _, fixed_card=fixed_card: fixed_card).get_value("reals_called_fake")
        for fixed_card in (card, result.card)
    )
    print(f"Of {len(unseen_files)} other reals, {before:.1%} were called fake before and {after:.1%} after.")
    print(f"Regression: {result.regression}")


def measure_refit(samples: Sequence[Sample], model: str | None) -> None:
    files = scan_crops(select_samples(samples, {"source": PORTRAIT_SOURCES}), model)
    for refit in (False, True):
        result = calibrate_card(open_bundle(model).card, files, TARGETS, refit)
        create_result_table(result).show()
        print(f"Regression: {result.regression}")


def main(model: str | None = None) -> None:
    samples = read_manifest(Path(os.environ["FACETELL_CORPUS"], "faces.csv"))
    measure_unseen_reals(samples, model)
    measure_refit(samples, model)


if __name__ == "__main__":
    main(*sys.argv[1:])
