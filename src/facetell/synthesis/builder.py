"""Builds a HybridGenFace-style dataset from a directory of portraits."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from facetell.datasets.building import BuildSummary, DatasetBuild, measure_applied_crop, validate_build_directory
from facetell.datasets.grouping import get_default_names, infer_groups
from facetell.datasets.manifest import REAL, Sample
from facetell.datasets.splits import DEFAULT_FRACTIONS, split_by_group
from facetell.errors import DataError, SettingsError
from facetell.faces.crop import CropConfig
from facetell.faces.detection import create_face_detector
from facetell.parallel import map_ordered
from facetell.progress import track_progress
from facetell.settings import Settings, format_unknown_name
from facetell.synthesis.external import load_external_generator
from facetell.synthesis.generators import BUILT_IN_GENERATORS, Generator
from facetell.synthesis.jobs import GenerationJob, plan_generation_jobs, read_import_jobs
from facetell.synthesis.portraits import Portrait, PortraitIndex, filter_portraits, list_portraits, read_exclusions
from facetell.synthesis.writer import CropWriter

DEFAULT_SIZES = (256, 512, 1024)


class ForgeSettings(Settings):
    """A method is a built-in's name or a program's recipe. `imports` are pairing tables of existing fakes.

    `crop` gives the geometry; crops are cut at the largest of `sizes`.
    """

    methods: list[str]
    imports: list[Path] = Field(default_factory=list)
    sizes: list[Annotated[int, Field(ge=16, le=2048)]] = Field(list(DEFAULT_SIZES), min_length=1)
    crop: CropConfig = CropConfig()
    per_target: PositiveInt = 1
    exclude: Path | None = None
    seed: NonNegativeInt = 0
    retinaface: Path | None = None


def _create_generator(method: str) -> Generator:
    if method in BUILT_IN_GENERATORS:
        return BUILT_IN_GENERATORS[method]()
    if Path(method).suffix in (".yaml", ".yml"):
        return load_external_generator(Path(method))
    raise SettingsError(format_unknown_name("method", method, [*BUILT_IN_GENERATORS, "a program's recipe.yaml"]))


def _split_portraits(portraits: Sequence[Portrait], seed: int) -> dict[str, Sample]:
    """Return each portrait's real sample by name. Portraits that are named after one person share a group."""
    samples = [Sample(portrait.path, REAL, family="real") for portrait in portraits]
    samples = infer_groups(samples, get_default_names(samples))
    group_names: dict[str, str] = {}
    for portrait, sample in zip(portraits, samples, strict=True):
        group_names.setdefault(sample.group, portrait.stem)
    samples = split_by_group([copy.replace(s, group=group_names[s.group]) for s in samples], DEFAULT_FRACTIONS, seed)
    return {portrait.name: sample for portrait, sample in zip(portraits, samples, strict=True)}


def forge_dataset(directory: Path, output_directory: Path, settings: ForgeSettings) -> BuildSummary:
    """Split the portraits 8:1:1, then generate fakes within each split, resuming an interrupted run."""
    validate_build_directory(output_directory, directory)
    generators = [_create_generator(method) for method in dict.fromkeys(settings.methods)]
    paths = list_portraits(directory)
    index = PortraitIndex(paths)
    excluded_names = read_exclusions(settings.exclude, index) if settings.exclude else set()
    results = filter_portraits(paths, excluded_names, create_face_detector(settings.retinaface))
    portraits = [result for result in results.values() if isinstance(result, Portrait)]
    skipped = [(directory / name, result) for name, result in results.items() if isinstance(result, str)]
    reals = _split_portraits(portraits, settings.seed)
    if (person_count := len({real.group for real in reals.values()})) < len(DEFAULT_FRACTIONS):
        example = f"; the first rejected file is {skipped[0][0].name}: {skipped[0][1]}" if skipped else ""
        raise DataError(f"{directory} has clear, frontal portraits of {person_count} people; 3 are needed{example}")

    jobs: dict[str, list[GenerationJob]] = defaultdict(list)
    for split in DEFAULT_FRACTIONS:
        members = [portrait for portrait in portraits if reals[portrait.name].split == split]
        for generator in generators:
            for job in plan_generation_jobs(generator, members, settings.per_target, settings.seed):
                jobs[job.target.name].append(job)
    for row in (row for table in settings.imports for row in read_import_jobs(table, index, results, reals)):
        if isinstance(row, GenerationJob):
            jobs[row.target.name].append(row)
        else:
            skipped.append(row)
    skipped += [(directory / name, "the target of no fake") for name in reals if name not in jobs]

    inputs = [(name, job.stem, job.target.digest, job.source.digest) for name in jobs for job in jobs[name]]
    build, sizes = (
        DatasetBuild(output_directory, settings.model_dump_json() + repr(inputs)),
        sorted(set(settings.sizes)),
    )
    config = settings.crop.model_copy(update={"size": sizes[-1]})
    writer = CropWriter(build.directory, sizes, config)

    def forge_target(name: str) -> list[Sample]:
        stem = jobs[name][0].target.stem
        if saved := build.load_progress(stem):
            return saved[0]
        samples = writer.write_target(reals[name], jobs[name])
        build.save_progress(stem, samples)
        return samples

    thread_count = None if all(generator.is_thread_safe for generator in generators) else 1
    batches = track_progress(map_ordered(forge_target, jobs, thread_count), "Forging", len(jobs))
    samples = [sample for batch in batches for sample in batch]
    applied_config, crop_notes = measure_applied_crop(samples, config)
    build.finish(samples, skipped, applied_config)
    notes = [f"{len(portraits):,} of {len(results):,} portraits passed screening.", *crop_notes]
    return BuildSummary(output_directory, samples, skipped, notes)
