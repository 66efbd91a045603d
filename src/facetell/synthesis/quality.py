"""How close fakes are to their targets: Mask-SSIM, perceptual loss and PSNR (M2EH, Table 3)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from skimage.metrics import structural_similarity

from facetell.arrays import Booleans, Rgb
from facetell.augmentation.transforms import resize_image
from facetell.datasets.manifest import FAKE, REAL, Sample, read_dataset_image
from facetell.datasets.splits import sample_per_class
from facetell.errors import SettingsError
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks.base import IMAGENET_MEAN, IMAGENET_STD, create_timm_model
from facetell.parallel import map_ordered
from facetell.progress import track_progress
from facetell.settings import format_unknown_name

SIZE_PX, MAX_PSNR = 256, 100.0
# Excludes the border in which SSIM's 11 px window does not fit.
_SSIM_INTERIOR = np.s_[5:-5, 5:-5]
VGG_LAYERS = {"relu1_2": 3, "relu2_2": 8, "relu3_4": 17, "relu4_4": 26, "relu5_4": 35}


@dataclass(frozen=True)
class MethodQuality:
    """Means over `pairs`, of which `masked` had a mask for SSIM."""

    images: int
    pairs: int = 0
    masked: int = 0
    mask_ssim: float | None = None
    perceptual: float | None = None
    psnr: float | None = None


def compute_mask_ssim(first: Rgb, second: Rgb, mask: Booleans | None = None) -> float:
    """Return SSIM averaged inside `mask`. Zeroing both images outside it, as is often done, inflates the result."""
    _, ssim_map = structural_similarity(
        *(image.astype(np.float32) / 255 for image in (first, second)),
        data_range=1,
        channel_axis=2,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    interior = ssim_map[_SSIM_INTERIOR]
    return float((interior if mask is None else interior[mask[_SSIM_INTERIOR]]).mean(dtype=float))


def compute_psnr(first: Rgb, second: Rgb) -> float:
    error = np.mean(np.square(first / 255 - second / 255))
    return min(MAX_PSNR, -10 * float(np.log10(error))) if error else MAX_PSNR


class PerceptualLoss:
    """The mean squared difference of VGG-19's features, summed over `layers`."""

    def __init__(self, layers: Sequence[str], pretrained: bool = True) -> None:
        if unknown := [layer for layer in layers if layer not in VGG_LAYERS]:
            raise SettingsError(format_unknown_name("VGG layer", unknown[0], VGG_LAYERS))
        self._layer_indices = {VGG_LAYERS[layer] for layer in layers}
        self.network = create_timm_model("vgg19.tv_in1k", pretrained).features[: max(self._layer_indices) + 1].eval()

    @torch.inference_mode()
    def __call__(self, first: Rgb, second: Rgb) -> float:
        input_format, loss = InputFormat(size=SIZE_PX, mean=IMAGENET_MEAN, std=IMAGENET_STD), 0.0
        features = torch.from_numpy(create_input_batch([first, second], input_format))
        for index, layer in enumerate(self.network):
            features = layer(features)
            loss += (features[0] - features[1]).square().mean().item() if index in self._layer_indices else 0
        return loss


def _read_ssim_mask(fake: Sample) -> Booleans | None:
    """Return where the mask exceeds half its maximum; None if there is no mask or nothing in it."""
    if not fake.mask:
        return None
    weights = resize_image(read_dataset_image(fake.mask), SIZE_PX).max(2)
    mask = weights > weights.max() // 2
    return mask if mask[_SSIM_INTERIOR].any() else None


def measure_quality(
    samples: Sequence[Sample], perceptual: PerceptualLoss | None, limit: int
) -> dict[str, MethodQuality]:
    """Compare each method's fakes with their paired reals, over at most `limit` pairs."""
    targets = {sample.pair: sample for sample in samples if sample.label == REAL and sample.pair}
    methods = defaultdict(list)
    for sample in samples:
        if sample.label == FAKE:
            methods[sample.method or "unnamed"].append(sample)

    def compare_pair(fake: Sample) -> tuple[float, float, float, bool]:
        fake_image, real_image = (resize_image(sample.read_image(), SIZE_PX) for sample in (fake, targets[fake.pair]))
        loss, mask = perceptual(fake_image, real_image) if perceptual else np.nan, _read_ssim_mask(fake)
        ssim = compute_mask_ssim(fake_image, real_image, mask)
        return ssim, loss, compute_psnr(fake_image, real_image), mask is not None

    results = {}
    for method, fakes in sorted(methods.items()):
        if not (paired := sample_per_class([fake for fake in fakes if fake.pair in targets], limit)):
            results[method] = MethodQuality(len(fakes))
            continue
        rows = np.array(list(track_progress(map_ordered(compare_pair, paired), method, len(paired))))
        ssim, loss, psnr = rows[:, :3].mean(0).tolist()
        masked_count = int(rows[:, 3].sum())
        results[method] = MethodQuality(len(fakes), len(paired), masked_count, ssim, loss if perceptual else None, psnr)
    return results
