"""facetell scan"""

import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facetell.batch.inputs import parse_path_list
from facetell.batch.outputs import OutputPaths
from facetell.cli.options import Model, Ray, RetinaFace, Timeout, TrustList, Workers
from facetell.errors import SettingsError
from facetell.execution.task import DEFAULT_TIMEOUT_SECONDS
from facetell.inference.verdict import Verdict
from facetell.media.limits import MAX_FRAMES
from facetell.pipeline.options import DEFAULT_DENSE_FPS, ScanOptions
from facetell.report.formatting import parse_timestamp
from facetell.text import format_count

STANDARD_INPUT = "-"
FAIL_ON_EXIT_STATUS = 3


class FailOn(StrEnum):
    FAKE = "fake"
    INCONCLUSIVE = "inconclusive"


def _parse_region(text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    try:
        x0, y0, x1, y1 = (round(float(number)) for number in text.strip("()[] ").split(","))
    except ValueError, OverflowError:
        raise SettingsError(f"--region must be four numbers of pixels, x0,y0,x1,y1, not {text!r}") from None
    return x0, y0, x1, y1


def _read_input_paths(arguments: list[str], list_path: str | None) -> list[str]:
    def read_list(name: str) -> list[str]:
        if name == STANDARD_INPUT:
            return parse_path_list(sys.stdin.buffer.read(), "standard input")
        try:
            return parse_path_list(Path(name).read_bytes(), name)
        except OSError as error:
            raise SettingsError(f"cannot read --files-from {name}: {error.strerror}") from error

    if not arguments and list_path is None:
        raise SettingsError("Missing argument: give PATH..., or a list of paths with --files-from")
    paths = [path for name in arguments for path in (read_list(name) if name == STANDARD_INPUT else [name])]
    return paths if list_path is None else paths + read_list(list_path)


def _get_exit_status(verdict_counts: Counter[Verdict], fail_on: FailOn | None) -> int:
    if verdict_counts[Verdict.ERROR]:
        return 1
    has_inconclusive = fail_on is FailOn.INCONCLUSIVE and verdict_counts[Verdict.INCONCLUSIVE]
    return FAIL_ON_EXIT_STATUS if has_inconclusive or (fail_on and verdict_counts[Verdict.LIKELY_FAKE]) else 0


def scan(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Photos, videos or directories. - reads paths from standard input."),
    ] = None,
    files_from: Annotated[str | None, typer.Option(metavar="FILE", help="Also scan the paths listed in FILE.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per file.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report with evidence.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write results to .jsonl or .csv.")] = None,
    evidence_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write full-resolution frames, heat maps and checksums.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the results in --output that still hold.")] = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(help=f"Exit with status {FAIL_ON_EXIT_STATUS} at this verdict or a worse one.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Only faces whose centre is in this box, in pixels.")
    ] = None,
    time_range: Annotated[
        tuple[str, str] | None, typer.Option(metavar="START END", help="Only this part of a video: seconds or MM:SS.")
    ] = None,
    frames: Annotated[
        int | None, typer.Option(min=1, max=MAX_FRAMES, help="Frames per video. Default: as its shots and length need.")
    ] = None,
    dense: Annotated[bool, typer.Option("--dense", help="Examine videos at a fixed, high rate.")] = False,
    fps: Annotated[
        float | None, typer.Option(help=f"That rate; implies --dense. Default: {DEFAULT_DENSE_FPS:g}.")
    ] = None,
    cropped: Annotated[bool, typer.Option("--cropped", help="Each image is already a face crop.")] = False,
    model: Model = None,
    retinaface: RetinaFace = None,
    trust_list: TrustList = None,
    workers: Workers = None,
    ray: Ray = None,
    timeout: Timeout = DEFAULT_TIMEOUT_SECONDS,
) -> None:
    """Judge each face in photos and videos."""
    from facetell.batch.runner import BatchRunner
    from facetell.batch.scan_task import ScanTask
    from facetell.execution.executors import create_executor
    from facetell.media.formats import PHOTO_SUFFIXES
    from facetell.media.listing import MediaListing

    seconds = time_range and (parse_timestamp(time_range[0]), parse_timestamp(time_range[1]))
    options = ScanOptions(frames, dense, fps, cropped, _parse_region(region), seconds)
    outputs = OutputPaths(output, report, evidence_dir, resume)
    listing = MediaListing(_read_input_paths(paths or [], files_from))
    input_paths = outputs.exclude_evidence(listing)
    if not input_paths:
        skipped_files = format_count(len(listing.skipped_paths), "other file")
        raise SettingsError(f"found no photos or videos, and {skipped_files}")

    task = ScanTask(model, retinaface, trust_list)
    has_videos = any(Path(path).suffix.lower() not in PHOTO_SUFFIXES for path in input_paths)
    with (
        BatchRunner(input_paths, options, outputs) as runner,
        create_executor(task.pin_model(), len(input_paths), workers, ray, timeout, has_videos) as executor,
    ):
        # These imports overlap with the workers' initialization.
        from facetell.progress import get_results_console, messages, print_json_line
        from facetell.report import terminal

        model_summary, console = executor.wait_until_ready(), get_results_console()
        for message in runner.prepare_outputs(model_summary, listing.skipped_paths):
            messages.print(message, soft_wrap=True)
        for index, result in enumerate(runner.scan_inputs(executor)):
            if as_json:
                print_json_line(console, result.to_json())
            else:
                terminal.print_result(console, result, with_heading=index == 0)
    if runner.backup_path:
        messages.print(f"The replaced results are in {runner.backup_path}.", soft_wrap=True)
    terminal.print_summary(
        messages if as_json else console, runner.verdict_counts, listing.skipped_paths, model_summary
    )
    sys.exit(_get_exit_status(runner.verdict_counts, fail_on))
