"""What sharing does to a picture. Augmentation and robustness sweeps both use these."""

import cv2
import numpy as np

from facetell.arrays import Rgb


def encode_jpeg(image: Rgb, quality: float) -> bytes:
    return cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1].tobytes()


def compress_jpeg(image: Rgb, quality: float) -> Rgb:
    return np.asarray(cv2.imdecode(np.frombuffer(encode_jpeg(image, quality), np.uint8), cv2.IMREAD_COLOR_RGB))


def compress_webp(image: Rgb, quality: float) -> Rgb:
    encoded = cv2.imencode(".webp", image[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, round(quality)])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def compress_h264(image: Rgb, quantiser: float) -> Rgb:
    """A round trip through x264 as one key frame. Odd sides lose their last pixel."""
    import av  # A photo's scan need not wait for FFmpeg to load.

    height, width = (side // 2 * 2 for side in image.shape[:2])
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = width, height, "yuv420p", 1
    encoder.options = {"qp": str(round(quantiser)), "preset": "veryfast"}
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="rgb24")
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    decoded = next(frame for packet in [*packets, None] for frame in decoder.decode(packet))
    return np.asarray(decoded.to_ndarray(format="rgb24"), np.uint8)


def downscale_image(image: Rgb, factor: float, interpolation: int = cv2.INTER_AREA) -> Rgb:
    size = [max(2, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=interpolation)


def blur_image(image: Rgb, sigma: float) -> Rgb:
    return cv2.GaussianBlur(image, (0, 0), sigma)


# Unquoted, the generator's type would load numpy.random before every scan.
def add_noise(image: Rgb, sigma: float, rng: np.random.Generator) -> Rgb:
    grain = rng.standard_normal(image.shape, np.float32) * np.float32(sigma)
    return (image + grain).round().clip(0, 255).astype(np.uint8)


def add_grain(image: Rgb, sigma: float, rng: np.random.Generator, grain_px: float = 1) -> Rgb:
    """Add monochrome noise of deviation about `sigma`, correlated over `grain_px` pixels."""
    height, width = image.shape[:2]
    grain = rng.standard_normal((round(height / grain_px), round(width / grain_px)), np.float32) * np.float32(sigma)
    grain = cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)


def reduce_exposure(image: Rgb, gain: float, rng: np.random.Generator) -> Rgb:
    """Simulate low light: multiply the pixel values by `gain`, and add sensor noise."""
    return add_grain(cv2.convertScaleAbs(image, alpha=gain), rng.uniform(1, 5), rng)


def jitter_colour(image: Rgb, strength: float, rng: np.random.Generator) -> Rgb:
    """A random change of brightness, contrast, saturation and tint, each within `strength`."""
    brightness, contrast, saturation = rng.uniform(-strength, strength, 3)
    grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    mix = (grey + (1 + saturation) * (np.eye(3) - grey)) * (1 + contrast)
    mix *= 1 + rng.uniform(-strength, strength, (3, 1)) / 4
    return cv2.transform(image, np.column_stack([mix, np.full(3, 128 * (brightness - contrast))]))
