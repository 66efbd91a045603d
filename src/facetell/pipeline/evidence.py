"""The images that show a result: small JPEGs for a report, and full-resolution PNGs for a case file."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2

from facetell.arrays import Rgb
from facetell.augmentation.degradations import downscale_image, encode_jpeg
from facetell.augmentation.transforms import resize_image
from facetell.decision.aggregation import FrameScore
from facetell.faces.crop import extract_native_crop
from facetell.inference.heatmaps import compute_evidence_map, normalize_heat_map, overlay_heat_map
from facetell.media.frames import Frame
from facetell.pipeline.collection import ScanContext
from facetell.pipeline.conversion import compute_frame_probability
from facetell.pipeline.options import EvidenceLevel
from facetell.pipeline.results import EvidenceFrame, FaceImages, FaceResult, FramePreview
from facetell.pipeline.tracks import Observation, Track

REPORT_FRAME_PX, REPORT_CROP_PX, REPORT_JPEG_QUALITY = 720, 224, 82
PLAYBACK_FRAME_PX, PLAYBACK_JPEG_QUALITY, PLAYBACK_FRAME_COUNT = 480, 70, 96
EVIDENCE_FRAME_COUNT = 3
# Each full-resolution frame takes megabytes, so the people past this rank by score get only one.
MAX_FACES_WITH_ALL_FRAMES = 20

type FrameKey = tuple[int, int]
"""A part of a file, and the index of a frame in it."""


def _encode_preview(image: Rgb, max_size_px: int, quality: int) -> bytes:
    return encode_jpeg(downscale_image(image, min(1, max_size_px / max(image.shape[:2]))), quality)


def _encode_png(image: Rgb) -> bytes:
    return cv2.imencode(".png", image[..., ::-1])[1].tobytes()


class PreviewRecorder:
    """Keeps a JPEG of a file's first frame and, at `EvidenceLevel.PLAYBACK`, of evenly spread examined frames."""

    def __init__(self, level: EvidenceLevel) -> None:
        self.level = level
        self.first_frame: bytes | None = None
        self._previews: dict[float, bytes] = {}
        self._frame_count = 0

    def record_frame(self, frame: Frame, planned_count: int = 0) -> None:
        """`planned_count` is the number of frames that are expected, or 0 for a photo."""
        if self.level is not EvidenceLevel.NONE and not self._frame_count:
            self.first_frame = _encode_preview(frame.image, REPORT_FRAME_PX, REPORT_JPEG_QUALITY)
        if planned_count and self._frame_count % math.ceil(planned_count / PLAYBACK_FRAME_COUNT) == 0:
            self.add_playback_frame(frame)
        self._frame_count += 1

    def add_playback_frame(self, frame: Frame) -> None:
        if self.level is EvidenceLevel.PLAYBACK:
            self._previews[round(frame.time, 3)] = _encode_preview(
                frame.image, PLAYBACK_FRAME_PX, PLAYBACK_JPEG_QUALITY
            )

    def collect_previews(self) -> tuple[FramePreview, ...]:
        return tuple(FramePreview(time, jpeg) for time, jpeg in sorted(self._previews.items()))


@dataclass(frozen=True)
class _ImageRequest:
    """The observation of rank `rank` of `faces[face_index]`; 0 is the most suspicious."""

    face_index: int
    rank: int
    observation: Observation
    score: FrameScore


def _plan_requests(
    tracks: Sequence[Track], faces: Sequence[FaceResult], level: EvidenceLevel
) -> dict[FrameKey, list[_ImageRequest]]:
    requests = defaultdict(list)
    by_suspicion = sorted(range(len(faces)), key=lambda index: -(faces[index].fake_probability or -1))
    for position, face_index in enumerate(by_suspicion):
        track = tracks[face_index]
        count = EVIDENCE_FRAME_COUNT if level is EvidenceLevel.FULL and position < MAX_FACES_WITH_ALL_FRAMES else 1
        for rank, (observation, score) in enumerate(track.rank_observations()[:count]):
            requests[track.part, observation.frame_index].append(_ImageRequest(face_index, rank, observation, score))
    return requests


def _render_crops(
    context: ScanContext, image: Rgb, request: _ImageRequest, probability: float | None, native: bool
) -> list[tuple[Rgb, Rgb | None]]:
    """Return the crop and its heat map at the report's size and, with `native`, at full resolution.

    The heat is scaled by `probability`, so that a face that looks real shows little of it.
    """
    scorer, detection = context.scorer, request.observation.face.detection
    scored_crop = scorer.extract_crop(image, detection)
    crops = [resize_image(scored_crop, REPORT_CROP_PX)]
    if native:
        crops.append(image if scorer.cropped else extract_native_crop(image, detection, scorer.card.crop))
    if probability is None or request.score.logit is None:
        return [(crop, None) for crop in crops]
    if (evidence := request.score.evidence_map) is None:
        evidence = compute_evidence_map(scorer.classifier.result(), scored_crop)
    return [(crop, overlay_heat_map(crop, normalize_heat_map(evidence, crop.shape) * probability)) for crop in crops]


def render_face_images(
    context: ScanContext,
    tracks: Sequence[Track],
    faces: Sequence[FaceResult],
    previews: PreviewRecorder,
    decode_frames: Callable[[Collection[FrameKey]], Iterable[tuple[FrameKey, Frame]]],
) -> tuple[FaceImages, ...]:
    """Return the images of each of `faces`, from frames that are decoded again so that a scan holds no pixels."""
    is_full = previews.level is EvidenceLevel.FULL
    requests = _plan_requests(tracks, faces, previews.level)
    face_images = [FaceImages(b"", b"", None, (0, 0))] * len(faces)
    evidence_frames: list[dict[int, EvidenceFrame]] = [{} for _ in faces]
    for key, frame in decode_frames(requests):
        if key not in requests:
            continue
        frame_jpeg = _encode_preview(frame.image, REPORT_FRAME_PX, REPORT_JPEG_QUALITY)
        frame_png = _encode_png(frame.image) if is_full else b""
        for request in requests[key]:
            context.progress.report_progress()
            face, size, logit = faces[request.face_index], request.observation.frame_size, request.score.logit
            (crop, heat_map), *native = _render_crops(context, frame.image, request, face.fake_probability, is_full)
            if request.rank == 0:
                heat_jpeg = None if heat_map is None else encode_jpeg(heat_map, REPORT_JPEG_QUALITY)
                face_images[request.face_index] = FaceImages(
                    frame_jpeg, encode_jpeg(crop, REPORT_JPEG_QUALITY), heat_jpeg, size
                )
            for crop, heat_map in native:
                evidence_frames[request.face_index][request.rank] = EvidenceFrame(
                    None if face.time is None else round(frame.time, 3),
                    request.observation.compute_box(size),
                    compute_frame_probability(logit, context.scorer.card.calibration),
                    frame_png,
                    _encode_png(crop),
                    None if heat_map is None else _encode_png(heat_map),
                )
        if key[0] == 0 and faces[requests[key][0].face_index].time is not None:
            previews.add_playback_frame(frame)
    return tuple(
        replace(images, evidence_frames=tuple(frames[rank] for rank in sorted(frames)))
        for images, frames in zip(face_images, evidence_frames, strict=True)
    )
