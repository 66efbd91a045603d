"""One scan of decoded media: examines each of its parts, decides, and builds the output."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from facetell.arrays import Rgb
from facetell.decision.files import FileEvidence, decide_file_verdict
from facetell.media.frames import Frame, Video
from facetell.pipeline.collection import ScanContext, TrackCollector
from facetell.pipeline.conversion import convert_reason, create_face_result, round_probability
from facetell.pipeline.evidence import FrameKey, PreviewRecorder, render_face_images
from facetell.pipeline.options import EvidenceLevel
from facetell.pipeline.results import Coverage, ScanOutput, ScanResult
from facetell.pipeline.video import VideoExaminer


class FileScan:
    """The parts of a file are its still pictures, which `decode_images` yields on each call, and then its `video`."""

    def __init__(
        self,
        context: ScanContext,
        decode_images: Callable[[], Iterable[Rgb]],
        video: Video | None,
        evidence_level: EvidenceLevel,
    ) -> None:
        self._context, self._decode_images, self._video = context, decode_images, video
        self._previews = PreviewRecorder(evidence_level)
        self._collectors: list[TrackCollector] = []
        self._coverage: Coverage | None = None
        self._interruption: str | None = None

    def examine_parts(self) -> None:
        for image in self._decode_images():
            collector, frame = self._add_collector(is_photo=True), Frame(0, 0.0, image)
            self._previews.record_frame(frame)
            collector.add_frames(collector.track_frames([frame]))
        if self._video is not None:
            previews = PreviewRecorder(EvidenceLevel.NONE) if self._collectors else self._previews
            examiner = VideoExaminer(self._video, self._context, self._add_collector(is_photo=False), previews)
            examiner.examine_frames()
            self._coverage, self._interruption = examiner.measure_coverage(), examiner.interruption

    def create_output(self, partial_cause: str | None, is_declared_generated: bool) -> ScanOutput:
        """`partial_cause` is the reader's, which is final only after `examine_parts`."""
        calibration, main = self._context.scorer.card.calibration, self._collectors[0]
        partial_cause = "; ".join(filter(None, [partial_cause, self._interruption])) or None
        tracks = [track for collector in self._collectors for track in collector.select_tracks()]
        evidence = FileEvidence(
            [track.collect_evidence() for track in tracks], partial_cause, is_declared_generated, not main.is_photo
        )
        decision = decide_file_verdict(evidence, calibration)
        faces = []
        for track, track_decision in zip(tracks, decision.tracks, strict=True):
            collector = self._collectors[track.part]
            coverage = None if collector.is_photo else self._coverage
            faces.append(create_face_result(track, track_decision, calibration, collector.frame_size, coverage))
        result = ScanResult(
            path="",
            kind="photo" if main.is_photo else "video",
            verdict=decision.verdict,
            fake_probability=round_probability(decision.probability),
            faces=tuple(faces),
            faces_judged=sum(face.fake_probability is not None for face in faces),
            frames_examined=sum(collector.frame_count for collector in self._collectors),
            frames_with_face=len({(track.part, item.frame_index) for track in tracks for item in track.observations}),
            partial=partial_cause is not None,
            partial_cause=partial_cause,
            width=main.frame_size[0],
            height=main.frame_size[1],
            duration=None if main.is_photo or self._video is None else round(self._video.duration, 3),
            coverage=None if main.is_photo else self._coverage,
            notes=tuple(self._describe_scope()),
            **convert_reason(decision.reason),
        )
        kept_evidence = evidence if self._context.scorer.keep_features else None
        output = ScanOutput(result, self._previews.first_frame, file_evidence=kept_evidence)
        if self._previews.level is not EvidenceLevel.NONE:
            face_images = render_face_images(self._context, tracks, faces, self._previews, self._decode_frames)
            output = replace(output, face_images=face_images, frame_previews=self._previews.collect_previews())
        return output

    def _add_collector(self, is_photo: bool) -> TrackCollector:
        region_size = self._collectors[0].frame_size if self._collectors else None
        self._collectors.append(TrackCollector(self._context, len(self._collectors), is_photo, region_size))
        return self._collectors[-1]

    def _describe_scope(self) -> Iterator[str]:
        """Yield a note for each way in which the scan covers more or less than one whole picture or video."""
        options, picture_count = self._context.options, sum(collector.is_photo for collector in self._collectors)
        if picture_count > 1:
            yield f"the file holds {picture_count} pictures, and each was scanned"
        if picture_count and self._video is not None:
            yield f"the photo holds a video of {self._video.duration:.1f} s, which was scanned too"
        if options.region:
            yield f"only faces centred in the region {','.join(map(str, options.region))} were judged"
        if options.time_range and self._coverage and not picture_count:
            yield f"only {self._coverage.start:g} to {self._coverage.end:g} s of the video was examined"

    def _decode_frames(self, keys: Collection[FrameKey]) -> Iterator[tuple[FrameKey, Frame]]:
        if any(self._collectors[part].is_photo for part, _ in keys):
            for part, image in enumerate(self._decode_images()):
                if (part, 0) in keys:
                    yield (part, 0), Frame(0, 0.0, image)
        video_part = len(self._collectors) - 1
        if self._video is not None:
            for frame in self._video.decode_frames(index for part, index in keys if part == video_part):
                yield (video_part, frame.index), frame
