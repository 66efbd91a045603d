"""Extends a manifest with autoencoder reconstructions of its real training faces, for recipes/shipped/.

python scripts/make_reconstructions.py MANIFEST OUTPUT_DIRECTORY [PAIR_COUNT]

OUTPUT_DIRECTORY/faces.csv lists MANIFEST's rows and the new pairs. Both faces of a pair get the same resampling and
the same JPEG compression, so that only the autoencoder tells them apart.
"""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKL

from facetell.augmentation.degradations import encode_jpeg
from facetell.augmentation.transforms import resize_image
from facetell.datasets.manifest import FAKE, REAL, Sample, read_manifest, write_manifest

AUTOENCODER = "stabilityai/sd-vae-ft-mse"
# The smaller a face is inside the autoencoder, the stronger its artefacts are.
WORKING_SIZES_PX = (128, 160, 192, 224, 256, 288)
BATCH_SIZE, CROP_SIZE_PX, JPEG_QUALITY = 32, 224, 92


def select_reals(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Draw `count` real training faces, weighting each source by the square root of its size."""
    reals = [sample for sample in samples if sample.split == "train" and sample.label == REAL]
    _, source_indices, source_sizes = np.unique([s.source for s in reals], return_inverse=True, return_counts=True)
    weights = source_sizes[source_indices] ** -0.5
    indices = np.random.default_rng(0).choice(len(reals), count, replace=False, p=weights / weights.sum())
    return [reals[index] for index in indices.tolist()]


@torch.inference_mode()
def write_reconstructions(manifest: Path, output_directory: Path, pair_count: int) -> None:
    device, dtype = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
    autoencoder = AutoencoderKL.from_pretrained(AUTOENCODER, use_safetensors=True).to(device, dtype).eval()
    samples = read_manifest(manifest)
    output_directory.mkdir(parents=True)
    batches = itertools.batched(select_reals(samples, pair_count), BATCH_SIZE, strict=False)
    for batch_index, (batch, size_px) in enumerate(zip(batches, itertools.cycle(WORKING_SIZES_PX))):
        reals = np.stack([resize_image(sample.read_image(), size_px) for sample in batch])
        inputs = torch.from_numpy(reals).to(device, dtype).permute(0, 3, 1, 2) / 127.5 - 1
        outputs = autoencoder(inputs).sample.float().permute(0, 2, 3, 1)
        fakes = ((outputs + 1) * 127.5).round().clamp(0, 255).byte().contiguous().cpu().numpy()
        for index, sample in enumerate(batch):
            pair = f"reconstruction-{batch_index}-{index}"
            for label, images, family in ((REAL, reals, "real"), (FAKE, fakes, "diffusion")):
                path = output_directory.absolute() / f"{pair}-{label}.jpg"
                path.write_bytes(encode_jpeg(resize_image(images[index], CROP_SIZE_PX), JPEG_QUALITY))
                samples.append(Sample(path, label, "train", sample.group, pair, "reconstructions", family))
    write_manifest(output_directory / "faces.csv", samples)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    write_reconstructions(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 3200)
