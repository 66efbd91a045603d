"""What a scan returns. Boxes are x0, y0, x1, y1 in upright pixels, and times are in seconds."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from facetell.decision.reasons import ReasonCode
from facetell.errors import DataError, ErrorCode, SettingsError
from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.provenance.results import Provenance
from facetell.version import VERSION

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from facetell.decision.files import FileEvidence

type Box = tuple[int, int, int, int]
type MediaKind = Literal["photo", "video"]

_REVIEW_ORDER = (Verdict.LIKELY_REAL, Verdict.NO_FACE, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.LIKELY_FAKE)


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    """A person in one frame. `fake_probability` is None where the face could not be scored."""

    time: float
    box: Box
    fake_probability: float | None


@dataclass(frozen=True, slots=True)
class Segment:
    """A time range in which a person scores high: `likely_fake` if it is confirmed, otherwise `inconclusive`."""

    start: float
    end: float
    verdict: Verdict
    fake_probability: float


@dataclass(frozen=True, slots=True)
class FaceResult:
    """A face in a photo, or a person in a video at the `time` of their most suspicious frame.

    `suspicious_ranges` holds the start and end of each of the `segments`. `part` is 0 for the file's main picture or
    video; `box` and the times of a higher value refer to that further picture or embedded video.
    """

    box: Box
    verdict: Verdict
    fake_probability: float | None
    reason: str | None = None
    time: float | None = None
    timeline: tuple[TimelineEntry, ...] = ()
    suspicious_ranges: tuple[tuple[float, float], ...] = ()
    reason_code: ReasonCode | None = None
    suggested_action: str | None = None
    segments: tuple[Segment, ...] = ()
    part: int = 0


@dataclass(frozen=True, slots=True)
class Coverage:
    """The examined time range of a video, and the longest interval in it without an examined frame."""

    start: float
    end: float
    max_gap_seconds: float
    shot_count: int
    shots_examined: int


@dataclass(frozen=True, slots=True)
class ScanResult:
    """The result for one file, with the record that is needed to repeat its scan.

    `metadata_claims` and `provenance` are what the file says of itself, which never affects a score. `notes` describe
    the file's other tracks and pictures, and `partial_cause` says why `partial` is true.
    """

    path: str
    kind: MediaKind | None
    verdict: Verdict
    fake_probability: float | None = None
    faces: tuple[FaceResult, ...] = ()
    faces_judged: int = 0
    frames_examined: int = 0
    partial: bool = False
    error: str | None = None
    reason: str | None = None
    frames_with_face: int = 0
    width: int | None = None
    height: int | None = None
    duration: float | None = None
    metadata_claims: tuple[str, ...] = ()
    model: str | None = None
    reason_code: ReasonCode | None = None
    suggested_action: str | None = None
    error_code: ErrorCode | None = None
    partial_cause: str | None = None
    notes: tuple[str, ...] = ()
    coverage: Coverage | None = None
    provenance: Provenance | None = None
    sha256: str | None = None
    size_bytes: int | None = None
    version: str | None = None
    options: ScanOptions | None = None
    face_detector: str | None = None
    trust_list_sha256: str | None = None

    @property
    def priority(self) -> float:
        """A key for review order, from 0 to 100, highest first: the verdict's band, then the score within it."""
        if self.provenance and self.provenance.is_verified_ai_generated:
            return 100.0
        score = 0.5 if self.fake_probability is None else self.fake_probability
        return round(20 * (_REVIEW_ORDER.index(self.verdict) + score), 2)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    @classmethod
    def from_dict(cls, values: object) -> ScanResult:
        """Load the output of `to_dict`, of this or an earlier version. Raise `DataError` for anything else."""
        from pydantic import ValidationError

        try:
            return get_result_adapter().validate_python(values)
        except ValidationError as error:
            fault = error.errors()[0]
            location = ".".join(map(str, fault["loc"])) or "value"
            raise DataError(f"not a scan result: {location}: {fault['msg']}") from error
        except SettingsError as error:
            raise DataError(f"not a scan result: options: {error}") from error


@cache
def get_result_adapter() -> TypeAdapter[ScanResult]:
    """Return the validator of `ScanResult`, which also generates its JSON Schema."""
    from pydantic import TypeAdapter

    return TypeAdapter(ScanResult)


@dataclass(frozen=True)
class EvidenceFrame:
    """One frame of a face at full resolution, as PNGs. `heat_map` overlays `crop`; None if the face is not scored."""

    time: float | None
    box: Box
    fake_probability: float | None
    frame: bytes
    crop: bytes
    heat_map: bytes | None


@dataclass(frozen=True)
class FaceImages:
    """Small JPEGs of the frame that a face's `box` refers to, of its crop, and of its heat map if it was scored.

    `frame_size` is that frame's width and height before downscaling. `evidence_frames` is filled at
    `EvidenceLevel.FULL`, most suspicious first.
    """

    frame: bytes
    crop: bytes
    heat_map: bytes | None
    frame_size: tuple[int, int]
    evidence_frames: tuple[EvidenceFrame, ...] = ()


@dataclass(frozen=True)
class FramePreview:
    """A small JPEG of the examined frame at `time`."""

    time: float
    jpeg: bytes


@dataclass(frozen=True)
class ScanOutput:
    """A result, and what was requested with it. `face_images` is in the order of `result.faces`.

    `file_evidence` is the input of `decide_file_verdict`, with each frame's features, for deciding again.
    """

    result: ScanResult
    preview: bytes | None = None
    face_images: tuple[FaceImages, ...] = ()
    frame_previews: tuple[FramePreview, ...] = ()
    file_evidence: FileEvidence | None = None

    def copy_with_path(self, path: str) -> ScanOutput:
        return replace(self, result=replace(self.result, path=path))

    @classmethod
    def from_error(
        cls,
        path: object,
        message: str,
        error_code: ErrorCode = ErrorCode.INTERNAL_ERROR,
        options: ScanOptions | None = None,
    ) -> ScanOutput:
        result = ScanResult(
            str(path),
            None,
            Verdict.ERROR,
            error=message,
            reason=message,
            reason_code=ReasonCode.SCAN_FAILED,
            error_code=error_code,
            version=VERSION,
            options=options,
        )
        return cls(result)


@dataclass(frozen=True)
class MeasuredRates:
    """The card's `ErrorRates`, in a type that unpickles without pydantic or NumPy."""

    reals: int
    fakes: int
    auc: float | None
    reals_called_fake: float
    reals_called_real: float
    fakes_called_fake: float | None
    fakes_called_real: float | None


@dataclass(frozen=True)
class ModelSummary:
    """What a reader of results must know about the model.

    `real_below` and `fake_above` apply to one frame or photo, and the `video_` pair to a person in a video.
    `error_rates` is a sentence on `measured_rates`, which the card holds under the key `measured_split`.
    """

    identity: str
    terms: str
    error_rates: str
    real_below: float
    fake_above: float
    video_real_below: float = 0.0
    video_fake_above: float = 1.0
    measured_rates: MeasuredRates | None = None
    measured_split: str = "val"
    face_detector: str | None = None
    trust_list_sha256: str | None = None
