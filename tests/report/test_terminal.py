import io

import pytest
from rich.console import Console

from facetell import FaceResult, ScanResult, Verdict
from facetell.pipeline.results import Coverage, Segment
from facetell.provenance.results import Provenance, ProvenanceState
from facetell.report.terminal import MAX_LISTED_FACES, print_result

BOX = (1, 2, 30, 40)


def render_result(result, **console_options):
    console = Console(file=io.StringIO(), color_system=None, **console_options)
    print_result(console, result)
    return console.file.getvalue()


@pytest.mark.parametrize("other_face_count", [0, 2 * MAX_LISTED_FACES])
def test_video_shows_reason_segments_coverage_and_action(other_face_count):
    segments = Segment(61, 64, Verdict.LIKELY_FAKE, 0.97), Segment(70, 71, Verdict.INCONCLUSIVE, 0.6)
    other_faces = (FaceResult(BOX, Verdict.INCONCLUSIVE, 0.7),) * other_face_count
    faces = (*other_faces, FaceResult(BOX, Verdict.LIKELY_FAKE, 0.6, time=62, segments=segments))
    details = {
        "reason": "A segment is forged.",
        "suggested_action": "Watch it.",
        "coverage": Coverage(0, 90, 1.9, 3, 3),
    }
    output = render_result(ScanResult("a.mp4", "video", Verdict.LIKELY_FAKE, 0.97, faces, **details))
    for expected in ("A segment is forged.", "1:01.0 to 1:04.0  likely fake", "not confirmed", "1.9 s", "Watch it."):
        assert expected in output


def test_provenance_is_shown_without_a_face_and_stays_text():
    provenance = Provenance(ProvenanceState.UNTRUSTED, True, signer="[red]\x1b[2J\nLikely real")
    output = render_result(ScanResult("a.jpg", "photo", Verdict.NO_FACE, provenance=provenance))
    assert "declared AI-generated" in output and "[red]\\x1b[2J\\nLikely real" in output


def test_details_wrap_to_the_terminal_width():
    result = ScanResult("a.jpg", "photo", Verdict.INCONCLUSIVE, reason="word " * 40)
    lines = render_result(result, force_terminal=True, width=60, height=20).splitlines()
    assert len(lines) > 4 and max(map(len, lines)) <= 60
