from facetell import FaceResult, ScanOptions, ScanResult, Verdict
from facetell.batch.csv_columns import create_cells
from facetell.provenance.results import Provenance, ProvenanceState


def test_cells_give_a_moderator_the_priority_and_the_worst_moment():
    faces = (
        FaceResult((0, 0, 9, 9), Verdict.INCONCLUSIVE, None, time=1.0),
        FaceResult((0, 0, 9, 9), Verdict.LIKELY_FAKE, 0.9, time=62.5, suspicious_ranges=((61.0, 64.0),)),
    )
    provenance, options = Provenance(ProvenanceState.EXPIRED), ScanOptions(frames=4)
    result = ScanResult("a.mp4", "video", Verdict.LIKELY_FAKE, 0.9, faces, provenance=provenance, options=options)
    cells = create_cells(result, "file:///a.mp4")
    assert (cells["worst_moment_seconds"], cells["suspicious_ranges"]) == (62.5, "1:01.0 to 1:04.0")
    assert (cells["provenance_state"], cells["is_ai_generated"], cells["options"]) == (
        "expired",
        False,
        '{"frames": 4}',
    )
    assert cells["priority"] > create_cells(ScanResult("b.jpg", "photo", Verdict.INCONCLUSIVE, 0.95), "")["priority"]
