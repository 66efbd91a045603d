"""Turns a dataset into face crops and a manifest."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from facetell.datasets.building import (
    BuildSummary,
    DatasetBuild,
    make_safe_name,
    measure_applied_crop,
    validate_build_directory,
)
from facetell.datasets.inventory import Inventory, describe_uncovered
from facetell.datasets.layouts.discovery import discover_datasets
from facetell.datasets.layouts.listing import MISSING, Entry, Listing
from facetell.datasets.layouts.named_directories import read_separate_reals
from facetell.datasets.layouts.splitting import assign_splits
from facetell.datasets.manifest import FAKE, LABEL_NAMES
from facetell.datasets.preparation import CropJob, CropResult, PrepareSettings
from facetell.datasets.splits import validate_split_separation
from facetell.errors import DataError, ErrorCode
from facetell.execution.executors import create_executor
from facetell.execution.task import ProgressCallback
from facetell.progress import messages, track_progress
from facetell.text import escape_control_characters, format_count


@dataclass(frozen=True)
class PrepareTask:
    settings: PrepareSettings

    def initialize_worker(self, thread_count: int) -> tuple[Callable[[CropJob, ProgressCallback], CropResult], None]:
        from facetell.datasets.cropping import Cropper
        from facetell.faces.detection import create_face_detector

        return Cropper(self.settings, create_face_detector(self.settings.retinaface), thread_count), None

    def create_error_result(self, item: CropJob, message: str, error_code: ErrorCode) -> CropResult:
        return CropResult([], message, is_retryable=True)


def _select_compression(listing: Listing, compression: str) -> Listing:
    """Keep one of FaceForensics++'s compression levels, and report missing videos of that level only."""
    selected = copy.replace(listing, entries=[], skipped=[])
    for entry in listing.entries:
        if entry.sample.extra.get("compression", compression) == compression:
            selected.entries.append(entry)
        else:
            paths = filter(None, (entry.sample.path, entry.mask if entry.sample.path.is_dir() else None))
            selected.skipped += [(path, f"not of compression {compression}") for path in paths]
    selected.skipped += [
        (path, reason)
        for path, reason in listing.skipped
        if reason != MISSING or path.parent.name != "videos" or compression in path.parts
    ]
    return selected


def list_dataset(root: Path, settings: PrepareSettings) -> list[Listing]:
    """Return the entries to crop, with their splits, by layout."""
    listings = discover_datasets(root)
    if settings.compression:
        listings = [_select_compression(listing, settings.compression) for listing in listings]
    if not (populated := [listing for listing in listings if listing.entries]):
        raise DataError(f"{root} looks like {listings[0].name}, but none of the requested videos is there")
    if settings.reals:
        listing = next((each for each in populated if all(e.sample.label == FAKE for e in each.entries)), populated[0])
        if not (reals := read_separate_reals(settings.reals.resolve(), listing.entries[0].sample.source)):
            raise DataError(f"--reals {settings.reals} holds no images")
        listing.entries += reals
    path_counts = Counter(entry.sample.path for listing in listings for entry in listing.entries)
    if (most_common := path_counts.most_common(1)[0])[1] > 1:
        raise DataError(f"{most_common[0]} is listed twice, by different manifests or by --reals")
    return [assign_splits(listing, settings.own_splits, settings.seed) for listing in listings]


def _get_input_paths(entries: Sequence[Entry]) -> set[Path]:
    return {path for entry in entries for path in (entry.sample.path, entry.mask) if path}


def _create_job(entry: Entry, root: Path, output_directory: Path) -> CropJob:
    path = entry.sample.path
    identity = str(path.relative_to(root) if path.is_relative_to(root) else path)
    name = make_safe_name(path.name.partition(".")[0], identity)
    return CropJob(entry, output_directory / "crops" / LABEL_NAMES[entry.sample.label] / name)


def _get_file_size(job: CropJob) -> int:
    path = job.entry.sample.path
    return path.stat().st_size if path.is_file() else 0


def _run_jobs(
    jobs: Sequence[CropJob], build: DatasetBuild, task: PrepareTask, worker_count: int | None, ray_address: str | None
) -> list[CropResult]:
    """Return the result of each job, running only those that `build` has no record of."""
    results = {job.stem: CropResult(*saved) for job in jobs if (saved := build.load_progress(job.stem.name))}
    # The largest files go first, so that no worker is left alone with one at the end.
    pending = sorted((job for job in jobs if job.stem not in results), key=_get_file_size, reverse=True)
    with create_executor(task, len(pending), worker_count, ray_address) as executor:
        executor.wait_until_ready()
        for job, result in track_progress(zip(pending, executor.map(pending), strict=True), "Cropping", len(pending)):
            results[job.stem] = result
            if not result.is_retryable:
                build.save_progress(job.stem.name, result.samples, result.problem)
    return [results[job.stem] for job in jobs]


def prepare_dataset(
    root: Path,
    output_directory: Path,
    settings: PrepareSettings,
    worker_count: int | None = None,
    ray_address: str | None = None,
) -> BuildSummary:
    """Crop the datasets at `root` into `output_directory`, resuming an interrupted run."""
    root = root.resolve()
    validate_build_directory(output_directory, root)
    listings, inventory = list_dataset(root, settings), Inventory(root)
    entries = [entry for listing in listings for entry in listing.entries]
    validate_split_separation(entry.sample for entry in entries)
    skipped = [row for listing in listings for row in listing.skipped]
    notes = [f"Read as {', '.join(listing.name for listing in listings)}."]
    notes += [note for listing in listings for note in listing.notes]
    if uncovered := inventory.list_uncovered(_get_input_paths(entries) | {path for path, _ in skipped}):
        # Printed before the cropping too, which can take hours.
        notes.append(describe_uncovered(uncovered))
        messages.print(escape_control_characters(notes[-1]), soft_wrap=True)
    build = DatasetBuild(output_directory, settings.model_dump_json() + repr(entries))
    jobs = [_create_job(entry, root, build.directory) for entry in entries]
    results = list(zip(entries, _run_jobs(jobs, build, PrepareTask(settings), worker_count, ray_address), strict=True))
    samples = [sample for _, result in results for sample in result.samples]
    skipped += uncovered + [(entry.sample.path, result.problem) for entry, result in results if result.problem]
    crop, crop_notes = (None, []) if settings.cropped else measure_applied_crop(samples, settings.crop)
    build.finish(samples, skipped, crop)
    if inventory.files:
        used_count = inventory.count_covered(_get_input_paths([entry for entry, result in results if result.samples]))
        notes.append(f"Used {used_count:,} of {format_count(len(inventory.files), 'media file')} under {root}.")
    if all(sample.label == FAKE for sample in samples):
        notes.append("There are no real faces; add them with --reals.")
    return BuildSummary(output_directory, samples, skipped, notes + crop_notes)
