from dataclasses import replace
from itertools import combinations

from hypothesis import example, given
from hypothesis import strategies as st

from facetell.inference.verdict import Verdict
from facetell.media.limits import MAX_FACES
from facetell.pipeline.results import FaceResult
from facetell.report.frames import select_frames
from facetell.report.label_layout import place_labels
from tests.support.scan_outputs import FRAME_SIZE, FRAME_TIMES, PEAK_TIME, create_output, create_video_output

WIDTH, HEIGHT = FRAME_SIZE
boxes = st.builds(
    lambda x, y, size: (x, y, min(x + size, WIDTH), min(y + size, HEIGHT)),
    st.integers(0, WIDTH - 10),
    st.integers(0, HEIGHT - 10),
    st.integers(10, WIDTH),
)


@given(st.lists(boxes, max_size=40))
@example([(0, 0, WIDTH, HEIGHT)])
@example(
    [
        (100 + index % 25 * 14, 100 + index // 25 * 14, 112 + index % 25 * 14, 112 + index // 25 * 14)
        for index in range(MAX_FACES)
    ]
)
def test_labels_stay_in_the_frame_and_never_overlap(face_boxes):
    labels = place_labels([(str(number), box) for number, box in enumerate(face_boxes, 1)], FRAME_SIZE)
    assert len(labels) == len(face_boxes)
    for label in labels:
        assert 0 <= label.x <= WIDTH - label.width + 1e-6 and 0 <= label.y <= HEIGHT - label.height + 1e-6
    for first, second in combinations(labels, 2):
        overlap_width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
        assert overlap_width < 1e-6 or abs(first.y - second.y) > first.height - 1e-6


def test_report_has_peak_frames_and_the_page_has_every_examined_frame():
    output = create_video_output("a.mp4")
    assert [frame.time for frame in select_frames(output, all_examined=False)] == [0.2, PEAK_TIME]
    frames = select_frames(output, all_examined=True)
    assert [frame.time for frame in frames] == FRAME_TIMES
    assert all([marker.number for marker in frame.markers] == [1, 2] for frame in frames)


def test_faces_of_a_further_picture_are_drawn_on_that_picture_only():
    face = FaceResult((1, 2, 30, 40), Verdict.LIKELY_REAL, 0.1)
    output = create_output("a.mpo", [face, replace(face, part=1)], Verdict.LIKELY_REAL)
    output = replace(output, face_images=(output.face_images[0], replace(output.face_images[1], frame_size=(50, 60))))
    actual = [(frame.size, [marker.number for marker in frame.markers]) for frame in select_frames(output, False)]
    assert actual == [(FRAME_SIZE, [1]), ((50, 60), [2])]
