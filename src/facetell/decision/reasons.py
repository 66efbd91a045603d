"""Why a verdict is not a clearance."""

from dataclasses import dataclass
from enum import StrEnum


class ReasonCode(StrEnum):
    """Stable identifiers; the sentences beside them may change."""

    HIGH_SCORE = "high_score"
    FORGED_SEGMENT = "forged_segment"
    UNCERTAIN_SCORE = "uncertain_score"
    UNCONFIRMED_SEGMENT = "unconfirmed_segment"
    HIGH_SCORE_IN_CROWD = "high_score_in_crowd"
    UNCERTAIN_DETECTION = "uncertain_detection"
    FACE_TOO_SMALL = "face_too_small"
    FACE_TURNED = "face_turned"
    FACE_BLURRED = "face_blurred"
    LOW_QUALITY = "low_quality"
    BACKGROUND_COPY = "background_copy"
    NO_FACE = "no_face"
    PARTIAL_FILE = "partial_file"
    DECLARED_AI_GENERATED = "declared_ai_generated"
    SCAN_FAILED = "scan_failed"


_FIND_BETTER_COPY = "look for a larger or less compressed copy"
_CHECK_SOURCE = "trace the file to its first source before relying on it"
_MESSAGES_AND_ACTIONS = {
    ReasonCode.HIGH_SCORE: ("the face scores above the threshold for fake", _CHECK_SOURCE),
    ReasonCode.FORGED_SEGMENT: ("consecutive frames score above the threshold for fake", _CHECK_SOURCE),
    ReasonCode.UNCERTAIN_SCORE: ("the score lies between the thresholds for real and fake", _FIND_BETTER_COPY),
    ReasonCode.UNCONFIRMED_SEGMENT: (
        "frames score high, without confirming a forgery,",
        "watch that part, and scan it alone with --time-range",
    ),
    ReasonCode.HIGH_SCORE_IN_CROWD: (
        "the face scores high, but among so many faces that can happen by chance",
        "if there is another reason to doubt this face, scan it alone with --region or --time-range",
    ),
    ReasonCode.UNCERTAIN_DETECTION: (
        "this may not be a face",
        "check the box, and exclude it with --region if it is not",
    ),
    ReasonCode.FACE_TOO_SMALL: ("the face is too small to judge", "look for a larger copy"),
    ReasonCode.FACE_TURNED: (
        "the face is turned too far from the camera to judge",
        "look for a photo or a moment that shows it from the front",
    ),
    ReasonCode.FACE_BLURRED: ("the face is too blurred to judge", "look for a sharper copy"),
    ReasonCode.LOW_QUALITY: ("the face shows too little detail to be cleared", _FIND_BETTER_COPY),
    ReasonCode.BACKGROUND_COPY: ("the face is part of a backdrop that repeats the clip, and is not judged", None),
    ReasonCode.NO_FACE: ("no face was found", None),
    ReasonCode.PARTIAL_FILE: (
        "the examined faces look real, but part of the file could not be examined",
        "look for a complete copy",
    ),
    ReasonCode.DECLARED_AI_GENERATED: (
        "the faces score as real, but intact Content Credentials declare the file AI-generated",
        "check who signed the credentials",
    ),
}


@dataclass(frozen=True, slots=True)
class Reason:
    code: ReasonCode
    message: str
    suggested_action: str | None

    @classmethod
    def from_code(cls, code: ReasonCode, suffix: str = "") -> Reason:
        """Return the standard message for `code`, followed by `suffix`."""
        message, suggested_action = _MESSAGES_AND_ACTIONS[code]
        return cls(code, message + suffix, suggested_action)
