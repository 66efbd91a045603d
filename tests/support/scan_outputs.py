"""Synthetic scan outputs, for tests of the report and the page that must not depend on a model."""

import io
from dataclasses import replace
from functools import cache

from PIL import Image

from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import (
    Coverage,
    FaceImages,
    FaceResult,
    FramePreview,
    MeasuredRates,
    ModelSummary,
    ScanOutput,
    ScanResult,
    Segment,
    TimelineEntry,
)
from facetell.provenance.results import Provenance
from tests.support.media import HOPPER_FILE

MODEL = ModelSummary(
    "stub@0123456789ab",
    "For research use only.",
    "Of 1,000 real test faces, 2.0% were called likely fake.",
    real_below=0.2,
    fake_above=0.9,
    video_real_below=0.3,
    video_fake_above=0.8,
    measured_rates=MeasuredRates(1000, 500, 0.9, 0.02, 0.8, 0.7, 0.07),
    measured_split="test",
)
FRAME_SIZE = (720, 540)
FRAME_TIMES = [round(0.2 * index, 1) for index in range(12)]
PEAK_TIME = 1.4
UNJUDGED_TIMES = FRAME_TIMES[:2]


@cache
def encode_photo(size):
    """Return a JPEG of a real photo, so that reports have a realistic size."""
    buffer = io.BytesIO()
    with Image.open(HOPPER_FILE) as photo:
        photo.resize(size).save(buffer, "JPEG", quality=82)
    return buffer.getvalue()


def create_output(name, faces, verdict, **result_fields):
    scores = [face.fake_probability for face in faces if face.fake_probability is not None]
    result = ScanResult(
        name,
        "photo",
        verdict,
        max(scores, default=None),
        tuple(faces),
        width=FRAME_SIZE[0],
        height=FRAME_SIZE[1],
        model=MODEL.identity,
        provenance=Provenance(),
        sha256="0123456789abcdef" * 4,
        size_bytes=12345,
        version="9.9.9",
        options=ScanOptions(),
    )
    frame, crop = encode_photo(FRAME_SIZE), encode_photo((224, 224))
    images = [FaceImages(frame, crop, None if face.fake_probability is None else crop, FRAME_SIZE) for face in faces]
    return ScanOutput(replace(result, **result_fields), frame, tuple(images))


def create_photo_output(name, verdict=Verdict.LIKELY_REAL, score=0.03, **result_fields):
    faces = [] if verdict is Verdict.NO_FACE else [FaceResult((240, 100, 500, 300), verdict, score)]
    return create_output(name, faces, verdict, **result_fields)


def create_video_output(name):
    """Return two people. The second is not judged in `UNJUDGED_TIMES`, and is forged around `PEAK_TIME`."""
    real_box, fake_box = (40, 60, 200, 260), (240, 100, 500, 300)
    scores = dict.fromkeys(UNJUDGED_TIMES) | {1.2: 0.93, PEAK_TIME: 0.98, 1.6: 0.95}
    real = FaceResult(
        real_box, Verdict.LIKELY_REAL, 0.04, None, 0.2, tuple(TimelineEntry(t, real_box, 0.04) for t in FRAME_TIMES)
    )
    fake = FaceResult(
        fake_box,
        Verdict.LIKELY_FAKE,
        0.96,
        "only part of the video looks forged",
        PEAK_TIME,
        tuple(TimelineEntry(time, fake_box, scores.get(time, 0.1)) for time in FRAME_TIMES),
        suspicious_ranges=((1.1, 1.7),),
        segments=(Segment(1.1, 1.7, Verdict.LIKELY_FAKE, 0.96),),
    )
    output = create_output(
        name,
        [real, fake],
        Verdict.LIKELY_FAKE,
        kind="video",
        reason="person 2 scores above the threshold from 1.1 to 1.7 s",
        duration=2.4,
        frames_examined=len(FRAME_TIMES),
        frames_with_face=len(FRAME_TIMES),
        coverage=Coverage(0, 2.4, 0.2, 2, 2),
    )
    # The last frame has no preview, as in a video with more examined frames than stored previews.
    return replace(output, frame_previews=tuple(FramePreview(t, encode_photo((480, 360))) for t in FRAME_TIMES[:-1]))
