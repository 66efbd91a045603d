"""The errors whose messages are written for users, and the codes of `error` results."""

from enum import StrEnum


class ErrorCode(StrEnum):
    """Why a file has no verdict. The values are stable; the messages beside them are not."""

    INVALID_MEDIA = "invalid_media"
    UNSUPPORTED_FORMAT = "unsupported_format"
    LIMIT_EXCEEDED = "limit_exceeded"
    IO_ERROR = "io_error"
    TIMEOUT = "timeout"
    WORKER_CRASHED = "worker_crashed"
    INTERNAL_ERROR = "internal_error"


# Another attempt on the same bytes would fail in the same way.
PERMANENT_ERROR_CODES = frozenset({ErrorCode.INVALID_MEDIA, ErrorCode.UNSUPPORTED_FORMAT, ErrorCode.LIMIT_EXCEEDED})


class FacetellError(Exception):
    """An error in the user's input or configuration. The command line shows it without a traceback."""


class MediaError(FacetellError):
    """An image or video cannot be decoded, or exceeds a limit."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.INVALID_MEDIA) -> None:
        super().__init__(message)
        self.code = code


class BundleError(FacetellError):
    """A bundle is missing, corrupt or of an unknown format."""


class DataError(FacetellError):
    """A manifest or dataset cannot be used as it is."""


class SettingsError(FacetellError):
    """A recipe, override or option is invalid."""
