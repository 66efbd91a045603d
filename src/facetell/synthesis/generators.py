"""The generator interface, and the built-in generators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation.blending import FACE_AREA, create_self_blend, create_warp_blend
from facetell.augmentation.transforms import resize_image
from facetell.errors import FacetellError
from facetell.faces.crop import CropConfig
from facetell.synthesis.portraits import Portrait

AUTOENCODER_MODEL, AUTOENCODER_SIZE_PX = "stabilityai/sd-vae-ft-mse", 256


@dataclass(frozen=True)
class Forgery:
    """A fake `crop`, cut with its target's box, and further manifest columns in `details`.

    `control` is the real crop after every step of the fake's but the generator; None if there is no such step.
    """

    crop: Rgb
    control: Rgb | None = None
    mask: Floats | None = None
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Generator:
    """`generate` takes the target, the source (the target again if none is used), the crop settings and a seed."""

    method: str
    family: str
    generate: Callable[[Portrait, Portrait, CropConfig, int], Forgery]
    uses_source: bool = False
    is_random: bool = True
    is_thread_safe: bool = True


def _generate_self_blend(target: Portrait, source: Portrait, config: CropConfig, seed: int) -> Forgery:
    area_factor = min(1, CropConfig().scale / config.scale) ** 2  # FACE_AREA is a fraction of the default crop.
    area = (FACE_AREA[0] * area_factor, FACE_AREA[1] * area_factor)
    blend = create_self_blend(target.read_crop(config)[0], np.random.default_rng(seed), area)
    return Forgery(blend.image, mask=blend.mask)


def _generate_warp_blend(target: Portrait, source: Portrait, config: CropConfig, seed: int) -> Forgery:
    (target_crop, target_landmarks), (source_crop, source_landmarks) = (p.read_crop(config) for p in (target, source))
    rng, size = np.random.default_rng(seed), config.size
    blend = create_warp_blend(target_crop, target_landmarks * size, source_crop, source_landmarks * size, rng)
    return Forgery(blend.image, mask=blend.mask)


def create_autoencoder_generator(model: str = AUTOENCODER_MODEL) -> Generator:
    """Return a round trip through a diffusion model's autoencoder, which leaves that model's traces on a real face."""
    import torch
    from diffusers import AutoencoderKL

    try:
        vae = AutoencoderKL.from_pretrained(model, use_safetensors=True, low_cpu_mem_usage=False)
    except (OSError, ValueError) as error:
        raise FacetellError(f"cannot load the autoencoder '{model}': {error}") from error
    vae = vae.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def generate(target: Portrait, source: Portrait, config: CropConfig, seed: int) -> Forgery:
        control = resize_image(target.read_crop(config)[0], min(AUTOENCODER_SIZE_PX, config.size // 8 * 8))
        with torch.inference_mode():
            batch = torch.tensor(control, device=vae.device).permute(2, 0, 1)[None] / 127.5 - 1
            reconstruction = (vae(batch).sample[0].permute(1, 2, 0) + 1) * 127.5
        crop = reconstruction.round().clamp(0, 255).byte().cpu().numpy()
        return Forgery(crop, control, details={"generated_px": str(len(crop))})

    return Generator("autoencoder", "diffusion", generate, is_random=False, is_thread_safe=False)


BUILT_IN_GENERATORS: dict[str, Callable[[], Generator]] = {
    "self-blend": lambda: Generator("self-blend", "composite", _generate_self_blend),
    "warp-blend": lambda: Generator("warp-blend", "swap", _generate_warp_blend, uses_source=True),
    "autoencoder": create_autoencoder_generator,
}
