"""The largest inputs that are read. All lie above ordinary use."""

from facetell.errors import ErrorCode, MediaError

MAX_PHOTO_PIXELS = 250_000_000
MAX_FRAME_PIXELS = 36_000_000
MAX_TOTAL_PIXELS = 2_000_000_000  # Over all frames of an animation, or all images of a photo file.
MAX_IMAGES = 200
MAX_TEXT_BYTES = 64 * 2**20
MAX_SECONDS = 12 * 3600
MAX_PACKETS = MAX_SECONDS * 120
MAX_FACES = 500
MAX_FRAMES = 10_000


def create_limit_error(message: str) -> MediaError:
    return MediaError(message, ErrorCode.LIMIT_EXCEEDED)


def check_pixels(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise create_limit_error(
            f"too large: {width} x {height} pixels is past the limit of {limit // 10**6} megapixels"
        )


def check_duration(seconds: float, packet_count: int) -> None:
    if seconds > MAX_SECONDS or packet_count > MAX_PACKETS:
        raise create_limit_error(f"too long: past the limit of {MAX_SECONDS // 3600} hours or {MAX_PACKETS:,} frames")
