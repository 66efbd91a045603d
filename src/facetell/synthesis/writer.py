"""Writes a portrait's fakes, each with a real crop that went through the same steps."""

import copy
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import resize_image
from facetell.datasets.building import describe_crop, make_readable_name
from facetell.datasets.manifest import FAKE, Sample
from facetell.faces.crop import CropConfig
from facetell.media.image import write_image
from facetell.synthesis.jobs import GenerationJob

SOURCE = "forged"


class CropWriter:
    """Writes every crop as PNG at each of `sizes`, under `directory`/SPLIT/METHOD/SIZE."""

    def __init__(self, directory: Path, sizes: Sequence[int], config: CropConfig) -> None:
        self._directory, self._sizes, self._config = directory, sizes, config

    def write_target(self, template: Sample, jobs: Sequence[GenerationJob]) -> list[Sample]:
        """Run `jobs`, which share their target. `template` is that portrait's real sample, with its split and group.

        A method with controls of its own gets its own `source`, so that metrics compare its fakes with those.
        """
        target = jobs[0].target
        plain_crop = target.read_crop(self._config)[0]
        crop_columns = describe_crop(target.face, self._config, target.image_shape)
        template = template.copy_with_extra(target_image=target.name, **crop_columns)
        samples, written_pairs = [], set()
        for job in jobs:
            generator = job.generator
            forgery = generator.generate(target, job.source, self._config, job.seed or 0)
            control, real = plain_crop, copy.replace(template, source=SOURCE, pair=target.stem)
            if forgery.control is not None:
                control = forgery.control
                digest = hashlib.sha256(generator.method.encode() + control.tobytes()).hexdigest()[:8]
                real = copy.replace(real, source=f"{SOURCE}-{generator.method}", pair=f"{target.stem}-{digest}")
            if real.pair not in written_pairs:
                written_pairs.add(real.pair)
                samples += self._write_sizes(real.copy_with_extra(synthetic="false"), real.pair, control)
            details = {"source_image": job.source.name, "seed": "" if job.seed is None else str(job.seed)}
            fake = copy.replace(real, label=FAKE, family=generator.family, method=generator.method)
            fake = fake.copy_with_extra(synthetic="true", **details, **forgery.details)
            samples += self._write_sizes(fake, job.stem, forgery.crop, forgery.mask)
        return samples

    def _write_sizes(self, template: Sample, stem: str, crop: Rgb, mask: Floats | None = None) -> list[Sample]:
        samples = []
        for size in self._sizes:
            relative_path = Path(
                template.split, make_readable_name(template.method) or "real", str(size), f"{stem}.png"
            )
            sample = copy.replace(template, path=self._directory / relative_path, pair=f"{template.pair}-{size}")
            write_image(sample.path, resize_image(crop, size))
            if mask is not None:
                mask_path = self._directory / "masks" / relative_path
                write_image(mask_path, resize_image(np.dstack([(mask * 255).round().astype(np.uint8)] * 3), size))
                sample = copy.replace(sample, mask=mask_path)
            samples.append(sample.copy_with_extra(size=str(size)))
        return samples
