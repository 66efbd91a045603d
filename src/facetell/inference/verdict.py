"""What a scan can conclude."""

from enum import StrEnum


class Verdict(StrEnum):
    LIKELY_FAKE = "likely_fake"
    INCONCLUSIVE = "inconclusive"
    LIKELY_REAL = "likely_real"
    NO_FACE = "no_face"
    ERROR = "error"

    @property
    def words(self) -> str:
        return self.replace("_", " ").capitalize()
