import json

import numpy as np
import pytest
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from facetell.augmentation.degradations import compress_jpeg
from facetell.datasets.manifest import Sample
from facetell.synthesis.quality import PerceptualLoss, compute_mask_ssim, compute_psnr, measure_quality
from tests.support.commands import run_command
from tests.support.media import HOPPER, save_image

REAL = HOPPER[:256, :256]
DEGRADED = compress_jpeg(REAL, 15)


def test_ssim_and_psnr_agree_with_scikit_image():
    expected = structural_similarity(REAL, DEGRADED, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)
    assert compute_mask_ssim(REAL, DEGRADED) == pytest.approx(expected, abs=1e-4)
    assert compute_psnr(REAL, DEGRADED) == pytest.approx(peak_signal_noise_ratio(REAL, DEGRADED))
    assert compute_psnr(REAL, REAL) == 100


def test_only_the_mask_counts_for_ssim(tmp_path):
    fake, mask = REAL.copy(), np.zeros((256, 256), np.uint8)
    fake[:100], mask[120:] = 0, 255
    save_image(tmp_path / "mask.png", mask)
    samples = [
        Sample(save_image(tmp_path / "real.png", REAL), 0, pair="p"),
        Sample(save_image(tmp_path / "fake.png", fake), 1, pair="p", method="masked", mask=tmp_path / "mask.png"),
        Sample(tmp_path / "fake.png", 1, pair="p", method="whole"),
        Sample(tmp_path / "fake.png", 1, method="unpaired"),
    ]
    results = measure_quality(samples, None, 10)
    assert results["masked"].mask_ssim == pytest.approx(1) and results["whole"].mask_ssim < 0.7
    assert (results["unpaired"].pairs, results["unpaired"].psnr, results["whole"].perceptual) == (0, None, None)


def test_perceptual_loss_is_taken_at_relu2_2():
    from torchvision.models import vgg19
    from torchvision.transforms.functional import normalize, to_tensor

    loss = PerceptualLoss(["relu2_2"], pretrained=False)
    with torch.device("meta"):
        layers = vgg19().features[:9]
    layers.load_state_dict(loss.network.state_dict(), assign=True)
    first, second = (
        layers(normalize(to_tensor(i.copy()), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])) for i in (REAL, DEGRADED)
    )
    assert loss(REAL, DEGRADED) == pytest.approx((first - second).square().mean().item(), rel=1e-3)


def test_quality_command_writes_tables_and_plot(synthetic_manifest, tmp_path):
    output = run_command(
        "quality",
        synthetic_manifest,
        "--out",
        tmp_path,
        "--no-perceptual",
        "--features",
        "resnet18.a1_in1k",
        "--limit",
        6,
    ).stdout
    assert "SSIM covers the whole crop" in output and (tmp_path / "tsne.png").stat().st_size > 10_000
    (results,) = json.loads((tmp_path / "quality.json").read_text()).values()
    assert (results["reals"], results["methods"]["rows"]["images"], results["methods"]["rows"]["pairs"]) == (28, 28, 6)
