"""The shipped detector still detects."""

import numpy as np
import pytest

from facetell import Verdict
from facetell.datasets.manifest import FAKE, REAL, read_manifest, select_samples
from facetell.datasets.splits import sample_per_class
from facetell.metrics.ranking import Ranking
from tests.support.media import EXAMPLES


def test_forged_example_is_caught(scanner):
    assert scanner.scan(EXAMPLES / "forged-face-swap.jpg").verdict is Verdict.LIKELY_FAKE


@pytest.mark.parametrize("name", ["eileen-collins.jpg", "grace-hopper.jpg", "two-portraits.mp4"])
def test_real_example_is_cleared(scanner, name):
    assert scanner.scan(EXAMPLES / name).verdict is Verdict.LIKELY_REAL


def test_validation_sample_stays_above_the_accuracy_floors(scanner, corpus):
    samples = sample_per_class(select_samples(read_manifest(corpus / "faces.csv"), {"split": ["val"]}), 80)
    results = [scanner.scan(sample.path, cropped=True) for sample in samples]
    labels, verdicts = np.array([sample.label for sample in samples]), np.array([r.verdict for r in results])
    probabilities = np.array([0.5 if r.fake_probability is None else r.fake_probability for r in results])
    assert Ranking(labels, probabilities).compute_metrics()["auc"] >= 0.9
    assert (verdicts[labels == FAKE] == Verdict.LIKELY_FAKE).mean() >= 0.55
    assert (verdicts[labels == REAL] == Verdict.LIKELY_REAL).mean() >= 0.4
    assert (verdicts[labels == REAL] == Verdict.LIKELY_FAKE).mean() <= 0.05
