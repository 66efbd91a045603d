import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from facetell import FacetellError, ScanOptions, ScanResult, Verdict

SAMPLE_LINES = (Path(__file__).parent / "samples" / "results-0.1.0.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", SAMPLE_LINES, ids=["photo", "video", "error"])
def test_stored_result_loads_with_every_value(line):
    stored = json.loads(line)
    loaded = ScanResult.from_dict(stored).to_dict()
    for stored_face, loaded_face in zip(stored.pop("faces"), loaded["faces"], strict=True):
        assert stored_face.items() <= loaded_face.items()
    assert stored.items() <= loaded.items()


@pytest.mark.parametrize(
    "values", [[], {"path": "a"}, {"path": "a", "kind": None, "verdict": "error", "options": {"frames": 0}}]
)
def test_from_dict_rejects_other_values(values):
    with pytest.raises(FacetellError, match="not a scan result"):
        ScanResult.from_dict(values)


def test_priority_orders_by_verdict_and_then_by_score():
    expected_order = [
        (Verdict.LIKELY_FAKE, 0.99),
        (Verdict.LIKELY_FAKE, 0.9),
        (Verdict.INCONCLUSIVE, 0.95),
        (Verdict.INCONCLUSIVE, None),
        (Verdict.ERROR, None),
        (Verdict.NO_FACE, None),
        (Verdict.LIKELY_REAL, 0.1),
    ]
    priorities = [ScanResult("", None, verdict, score).priority for verdict, score in expected_order]
    assert priorities == sorted(set(priorities), reverse=True)


def test_options_are_normalized_and_survive_json():
    options = ScanOptions(frames=np.int64(4), fps=2, region=np.array([0, 1.2, 30, 40]), time_range=[1, 2])
    assert (options.dense, options.sample_rate, options.region) == (True, 2, (0, 1, 30, 40))
    assert ScanOptions(**json.loads(json.dumps(asdict(options)))) == options


@pytest.mark.parametrize(
    "values",
    [
        {"frames": 0},
        {"frames": 2.5},
        {"fps": float("nan")},
        {"region": (5, 5, 5, 9)},
        {"region": "1234"},
        {"region": (0, 0, 9, 9), "cropped": True},
        {"time_range": (3, 1)},
        {"time_range": (0, float("inf"))},
    ],
)
def test_invalid_option_is_named(values):
    with pytest.raises(FacetellError, match=next(iter(values))):
        ScanOptions(**values)
