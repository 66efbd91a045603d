"""Crops one dataset entry: the same person in each of its sampled frames."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import resize_image
from facetell.datasets.annotations import read_frame_landmarks, read_frame_masks, read_mean_mask
from facetell.datasets.building import describe_crop
from facetell.datasets.manifest import FAKE, Sample, format_landmarks
from facetell.datasets.preparation import CropJob, CropResult, PrepareSettings
from facetell.datasets.sequences import SequenceReader
from facetell.errors import ErrorCode, MediaError
from facetell.execution.task import ProgressCallback
from facetell.faces.crop import crop_face, extract_native_crop
from facetell.faces.detection import HIGH_CONFIDENCE, FaceDetector
from facetell.faces.geometry import Detection
from facetell.faces.tracking import PROBABLE_CONFIDENCE, is_spurious_track, track_faces
from facetell.media.frames import Frame
from facetell.media.image import write_image


@dataclass(frozen=True)
class _TrackCrop:
    """`position` counts the sampled frames, and `frame_index` all frames."""

    position: int
    frame_index: int
    frame_shape: tuple[int, ...]
    face: Detection
    image: Rgb


def _measure_mask_coverage(track: Sequence[_TrackCrop], mean_mask: Floats) -> float:
    coverage = 0.0
    for crop in track:
        box = crop.face.bounding_box / (crop.frame_shape[1::-1] * 2)
        left, top, right, bottom = (box.clip(0, 1) * len(mean_mask)).round().astype(int)
        coverage += float(mean_mask[top:bottom, left:right].sum())
    return coverage


def _measure_prominence(track: Sequence[_TrackCrop]) -> tuple[bool, float]:
    return any(crop.face.confidence >= HIGH_CONFIDENCE for crop in track), sum(crop.face.height for crop in track)


def _select_track(tracks: Sequence[list[_TrackCrop]], mean_mask: Floats | None) -> list[_TrackCrop]:
    """Return the track under `mean_mask`, which may be none; or without a mask, the longest and largest."""
    if mean_mask is None:
        return max(tracks, key=_measure_prominence, default=[])
    return max([[], *tracks], key=lambda track: _measure_mask_coverage(track, mean_mask))


class Cropper:
    def __init__(self, settings: PrepareSettings, detector: FaceDetector, thread_count: int) -> None:
        self._settings, self._detector, self._thread_count = settings, detector, thread_count

    def __call__(self, job: CropJob, on_progress: ProgressCallback) -> CropResult:
        entry, settings = job.entry, self._settings
        frame_count = (entry.sample.split == "test" and settings.test_frames) or settings.frames
        sequences = SequenceReader(entry.sample.path, frame_count, self._thread_count, lambda: on_progress(0))
        samples: list[Sample] = []
        sampled_count = 0
        try:
            mean_mask = read_mean_mask(entry.mask) if entry.mask else None
            for suffix, frames in sequences:
                tracks, sequence_frame_count = self._crop_tracks(frames, mean_mask is None, on_progress)
                samples += self._write_track(job, suffix, _select_track(tracks, mean_mask))
                sampled_count += sequence_frame_count
        except MediaError as error:
            return CropResult([], str(error), is_retryable=error.code == ErrorCode.IO_ERROR)
        if not samples:
            return CropResult([], "no face" if mean_mask is None else "no face under its mask")
        if sequences.partial_reason:
            return CropResult(samples, f"used in part: {sequences.partial_reason}")
        if len(samples) < sampled_count:
            return CropResult(samples, f"used in part: the face is in {len(samples)} of {sampled_count} sampled frames")
        return CropResult(samples)

    def _crop_tracks(
        self, frames: Iterable[Frame], main_only: bool, on_progress: ProgressCallback
    ) -> tuple[list[list[_TrackCrop]], int]:
        """Return the confident crops of each genuine track, and the number of frames."""
        config, is_cropped = self._settings.crop, self._settings.cropped
        tracks: dict[int, list[_TrackCrop]] = defaultdict(list)
        confidences: dict[int, dict[int, float]] = defaultdict(dict)
        frame_count = 0
        for frame, tracked_faces in track_faces(frames, self._detector, main_only=main_only, cropped=is_cropped):
            on_progress(0)
            for tracked in tracked_faces:
                face = tracked.detection
                confidences[tracked.track_id][frame_count] = face.confidence
                if face.confidence >= PROBABLE_CONFIDENCE and not tracked.is_backdrop:
                    crop = (
                        resize_image(frame.image, config.size) if is_cropped else crop_face(frame.image, face, config)
                    )
                    tracks[tracked.track_id].append(_TrackCrop(frame_count, frame.index, frame.image.shape, face, crop))
            frame_count += 1
        genuine_ids = [track_id for track_id in tracks if not is_spurious_track(confidences[track_id], frame_count)]
        return [tracks[track_id] for track_id in genuine_ids], frame_count

    def _write_track(self, job: CropJob, suffix: str | None, track: Sequence[_TrackCrop]) -> list[Sample]:
        """Write the crops of `track` with their masks, and return their manifest rows."""
        entry, settings = job.entry, self._settings
        crops = {crop.frame_index: crop for crop in track}
        landmarks = read_frame_landmarks(entry.sample.path, list(crops)) if settings.cropped else {}
        samples = {}
        for index, crop in crops.items():
            sample = self._create_sample(job, suffix, crop)
            if not settings.cropped:
                sample = sample.copy_with_extra(**describe_crop(crop.face, settings.crop, crop.frame_shape))
            elif index in landmarks:
                sample = sample.copy_with_extra(landmarks=format_landmarks(landmarks[index] / crop.frame_shape[1::-1]))
            write_image(sample.path, crop.image)
            samples[index] = sample
        if entry.mask and entry.sample.label == FAKE:
            for index, mask in read_frame_masks(entry.mask, entry.sample.path, list(crops)):
                if index in samples:
                    mask_path = samples[index].path.with_suffix(".mask.png")
                    write_image(mask_path, self._crop_mask(mask, crops[index]))
                    samples[index] = copy.replace(samples[index], mask=mask_path)
        return list(samples.values())

    def _create_sample(self, job: CropJob, suffix: str | None, crop: _TrackCrop) -> Sample:
        sample, extension = job.entry.sample.copy_with_extra(native_px=str(crop.frame_shape[0])), self._settings.format
        if suffix is None:
            return copy.replace(sample, path=Path(f"{job.stem}.{extension}"))
        return copy.replace(
            sample.copy_with_extra(frame=str(crop.frame_index)),
            path=Path(f"{job.stem}{suffix}", f"{crop.frame_index:06}.{extension}"),
            video=(sample.video or job.stem.name) + suffix,
            group=sample.group or sample.pair,
            pair=sample.pair and f"{sample.pair}-{crop.position}",
        )

    def _crop_mask(self, mask: Rgb, crop: _TrackCrop) -> Rgb:
        if not self._settings.cropped:
            mask = extract_native_crop(resize_image(mask, *crop.frame_shape[1::-1]), crop.face, self._settings.crop)
        return resize_image(mask, self._settings.crop.size)
