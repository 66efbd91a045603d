"""Pictures as data URLs."""

import base64
import io

from markupsafe import Markup
from PIL import Image

WEBP_QUALITY, WEBP_EFFORT = 65, 2


def create_data_url(jpeg: bytes, max_size_px: int | None = None) -> Markup:
    """Embed `jpeg` unchanged or, with `max_size_px`, as a downscaled WebP of less than half the bytes."""
    if max_size_px is None:
        return Markup(f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}")
    buffer = io.BytesIO()
    with Image.open(io.BytesIO(jpeg)) as image:
        image.thumbnail((max_size_px, max_size_px))
        image.save(buffer, "WEBP", quality=WEBP_QUALITY, method=WEBP_EFFORT)
    return Markup(f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}")
