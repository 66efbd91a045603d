"""Plans which fakes to generate or import, from which portraits."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facetell.augmentation.transforms import resize_image
from facetell.datasets.building import make_safe_name
from facetell.datasets.identifiers import fold_spelling, normalize_identifier
from facetell.datasets.layouts.listing import SkippedPath
from facetell.datasets.layouts.named_directories import HYBRID_FAMILIES
from facetell.datasets.manifest import Sample
from facetell.datasets.tables import read_table, resolve_path_cell
from facetell.errors import DataError
from facetell.faces.crop import CropConfig, crop_face
from facetell.synthesis.controls import read_fake_with_control
from facetell.synthesis.generators import Forgery, Generator
from facetell.synthesis.portraits import Portrait, PortraitIndex


@dataclass(frozen=True)
class GenerationJob:
    """`key` distinguishes it from the other jobs with the same target and method."""

    generator: Generator
    target: Portrait
    source: Portrait
    seed: int | None
    key: str

    @property
    def stem(self) -> str:
        return make_safe_name(self.target.path.stem, f"{self.generator.method}/{self.target.name}/{self.key}")


def plan_generation_jobs(
    generator: Generator, portraits: Sequence[Portrait], per_target: int, seed: int
) -> Iterator[GenerationJob]:
    """Yield up to `per_target` distinct jobs for each of `portraits`, which are one split and supply the sources."""
    for target_index, target in enumerate(portraits):
        rng = np.random.default_rng([seed, zlib.crc32(f"{generator.method}/{target.digest}".encode())])
        if generator.uses_source:
            offsets = 1 + rng.choice(len(portraits) - 1, min(per_target, len(portraits) - 1), replace=False)
        else:
            offsets = np.zeros(per_target if generator.is_random else 1, int)
        for job_index, offset in enumerate(offsets.tolist()):
            source = portraits[(target_index + offset) % len(portraits)]
            yield GenerationJob(generator, target, source, int(rng.integers(2**31)), str(job_index))


def _create_import_generator(method: str, path: Path) -> Generator:
    def generate(target: Portrait, source: Portrait, config: CropConfig, seed: int) -> Forgery:
        images, (height, width) = read_fake_with_control(path, target.read_image()), target.image_shape[:2]
        crop, control = (crop_face(resize_image(image, width, height), target.face, config) for image in images)
        return Forgery(crop, control, details={"generated_px": str(len(images[0]))})

    return Generator(method, HYBRID_FAMILIES.get(method, ""), generate)


def _find_portrait_name(text: str, index: PortraitIndex, location: str) -> str:
    name, *others = sorted(index.find_names(text, location))
    if others:
        raise DataError(f"{location}: '{text}' could be {name} or {others[0]}; give its path")
    return name


def read_import_jobs(
    table_path: Path, index: PortraitIndex, portraits: Mapping[str, Portrait | str], reals: Mapping[str, Sample]
) -> Iterator[GenerationJob | SkippedPath]:
    """Yield a job for each row of a pairing table, or why it is skipped. `reals` gives each portrait's split.

    The columns are `path`, `target` and optionally `source`, `seed` and `method`, by default the directory's name.
    """
    methods, seen_paths = {fold_spelling(name): name for name in HYBRID_FAMILIES}, set()
    for location, row in read_table(table_path, ("path", "target"), ("source", "seed", "method")):
        path = resolve_path_cell(row["path"], table_path.parent, location)
        if not path.is_file():
            raise DataError(f"{location}: no such file: {path}")
        if path in seen_paths:
            raise DataError(f"{location}: {row['path']} is listed twice")
        seen_paths.add(path)
        cells = row["target"], row.get("source") or row["target"]
        target, source = (portraits[_find_portrait_name(cell, index, location)] for cell in cells)
        if not (seed := normalize_identifier(row.get("seed", ""))).isdecimal() and seed:
            raise DataError(f"{location}: the seed '{row['seed']}' is not a whole number")
        if isinstance(target, str) or isinstance(source, str):
            yield path, "made from a portrait that was screened out"
        elif reals[target.name].split != reals[source.name].split:
            yield path, "would leak: its source and target are in different splits"
        else:
            method = row.get("method") or path.parent.name
            generator = _create_import_generator(methods.setdefault(fold_spelling(method), method), path)
            yield GenerationJob(generator, target, source, int(seed) if seed else None, row["path"].replace("\\", "/"))
    if not seen_paths:
        raise DataError(f"{table_path} lists no files")
