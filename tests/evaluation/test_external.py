"""Other detectors' scores files, and those of `facetell scan`."""

import json
import math

import numpy as np
import pytest

from facetell.datasets.selection import Selection
from facetell.errors import DataError
from facetell.evaluation.evaluation_set import load_evaluation_set
from facetell.evaluation.external import load_external_predictions

# Two forgery methods share the video name `a_b`, as in FaceForensics++.
VIDEOS = [("real", "", "a"), ("real", "", "b"), ("fake", "swap", "a_b"), ("fake", "reenact", "a_b")]
PATHS = [f"{method or 'real'}/{video}/{frame}.png" for _, method, video in VIDEOS for frame in (0, 1)]
PROBABILITIES = [0.1, 0.3, 0.2, 0.6, 0.0, 1.0, 0.7, 0.9]
VIDEO_PROBABILITIES = [0.2, 0.4, 0.5, 0.8]


@pytest.fixture
def load_scores(write_lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{path},{','.join(VIDEOS[index // 2])}" for index, path in enumerate(PATHS)]
    manifest = write_lines("data/set/manifest.csv", "path,label,method,video", *rows)

    def load_file(*lines, name="theirs.csv", policy="exclude", include=None):
        evaluation_set = load_evaluation_set(Selection(manifest=manifest, include=include or {}), "test", [])
        return load_external_predictions(write_lines(name, *lines), evaluation_set, policy)

    return load_file


def format_rows(template="{path},{probability}"):
    logits = [math.log(p / (1 - p)) if 0 < p < 1 else math.copysign(math.inf, p - 0.5) for p in PROBABILITIES]
    return [
        template.format(path=path, probability=p, comma=str(p).replace(".", ","), logit=logit)
        for path, p, logit in zip(PATHS, PROBABILITIES, logits, strict=True)
    ]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("path,fake_probability", "{path},{probability}"),
        ("Path;Fake probability", "{path};{comma}"),
        ("path,logit", "{path},{logit}"),
        ("path,score", "data/set/{path},{probability}"),
        ("path,score", "/another/machine/set/{path},{probability}"),
        ("path,score", "D:\\data\\set\\{path},{probability}"),
    ],
)
def test_frame_scores_are_pooled_by_mean_probability(load_scores, header, template):
    """A frame score of exactly 0 or 1 does not decide its video."""
    levels = load_scores(header, *format_rows(template)).levels
    np.testing.assert_allclose(levels["frame"].probabilities, PROBABILITIES)
    np.testing.assert_allclose(levels["video"].probabilities, VIDEO_PROBABILITIES)
    assert levels["video"].pooling == "mean probability"


@pytest.mark.parametrize(
    ("lines", "pooling"),
    [
        (["video,method,score", "a,,0.2", "b,,0.4", "a_b,swap,0.5", "a_b,reenact,0.8", "other,,0.9"], "as given"),
        (["path,score", "x/a.mp4,0.2", "x/b.MP4,0.4", "Swap/c23/a_b.mp4,0.5", "reenact/c23/a_b.mp4,0.8"], "as given"),
        (
            [
                "path,video,score",
                *("a/5.jpg,a,0.1", "a/6.jpg,a,0.3", "b/5.jpg,b,0.4", "swap/5.jpg,a_b,0.5", "reenact/5.jpg,a_b,0.8"),
            ],
            "mean probability",
        ),
    ],
)
def test_video_scores_give_only_the_video_level(load_scores, lines, pooling):
    levels = load_scores(*lines).levels
    assert list(levels) == ["video"]
    np.testing.assert_allclose(levels["video"].probabilities, VIDEO_PROBABILITIES)
    assert levels["video"].pooling == pooling


def test_video_outside_the_selection_is_not_taken_for_one_of_the_same_name(load_scores):
    lines = ["path,score", "a.mp4,0.2", "b.mp4,0.4", "reenact/a_b.mp4,0.8"]
    with pytest.raises(DataError, match="no row for 1 of the 1 fake videos, such as a_b"):
        load_scores(*lines, include={"method": ["", "swap"]})


@pytest.mark.parametrize(("policy", "expected"), [("exclude", math.nan), ("chance", 0.5)])
def test_unscored_samples_are_counted_by_cause(load_scores, policy, expected):
    rows = [{"path": path, "fake_probability": p} for path, p in zip(PATHS, PROBABILITIES, strict=True)]
    rows[0] |= {"fake_probability": None, "verdict": "no_face"}
    predictions = load_scores(*map(json.dumps, rows[:-1]), name="scan.jsonl", policy=policy)
    assert predictions.unscored_counts == {"no_face": 1, "no row": 1}
    assert "no score for 2 of 8 samples (1 real, 1 fake; no_face: 1, no row: 1)" in predictions.warnings[0]
    np.testing.assert_allclose(predictions.levels["frame"].probabilities[[0, -1]], expected)
    np.testing.assert_allclose(predictions.levels["video"].probabilities, [0.3, 0.4, 0.5, 0.7])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["path,fake_probability", *format_rows()[:5]], "no row for 3 of the 4 fake samples, such as swap/a_b/1.png"),
        (["path,fake_probability", *format_rows("{path},{comma},")], "line 2: .*decimal comma"),
        (["path,fake_probability", *format_rows("{path},")], "no score for 8 of 8 samples"),
        (["path,score", f"{PATHS[0]},97"], "line 2: the score '97' is not a number from 0 to 1; .*'logit'"),
        (["path,score", *format_rows(), f"{PATHS[0]},0.9"], "line 10: .* already has another score, at .*line 2"),
        (["path,score", *format_rows("/another/dataset/{path},{probability}")], "no row for 4 of the 4 real"),
        (["path,label", f"{PATHS[0]},real"], "fake_probability or logit or score"),
        (["video,score", "a,0.2", "b,0.4", "a_b,0.5"], "line 4: several videos are named 'a_b'"),
    ],
)
def test_ambiguous_or_mismatched_file_raises_data_error(load_scores, lines, message):
    with pytest.raises(DataError, match=message):
        load_scores(*lines)


@pytest.mark.parametrize("line", ['{"path": "a.png", "fake_prob', "[0.5]", '{"path": "a.png"}'])
def test_malformed_json_line_is_named(load_scores, line):
    with pytest.raises(DataError, match=r"scan\.jsonl, line 2 .*JSON object"):
        load_scores('{"path": "b.png", "fake_probability": 0.5}', line, name="scan.jsonl")
