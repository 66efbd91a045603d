"""One batch, from its input paths to its result file, report and evidence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from facetell.batch.inputs import get_file_uri
from facetell.batch.locks import lock_output
from facetell.batch.outputs import OutputPaths
from facetell.batch.scan_task import ScanRequest
from facetell.execution.task import Executor
from facetell.inference.verdict import Verdict
from facetell.pipeline.options import EvidenceLevel, ScanOptions
from facetell.pipeline.results import ModelSummary, ScanOutput, ScanResult
from facetell.text import format_count

if TYPE_CHECKING:
    from facetell.batch.evidence import EvidenceWriter
    from facetell.batch.result_file import ResultFile
    from facetell.batch.resume import ResumePlan
    from facetell.report.html import Report


def _describe_plan(plan: ResumePlan) -> Iterator[str]:
    yield f"Resuming: kept {format_count(len(plan.current_results), 'result')}."
    for cause, count in plan.rescan_counts.items():
        yield f"Scanning again: {format_count(count, 'file')} that {cause}."
    if count := plan.unmatched_outdated_count:
        yield f"Left as stored: {format_count(count, 'result')} of another model, for files outside this scan."


class BatchRunner:
    """Use as a context manager, which locks and validates the outputs. Then call `prepare_outputs` and `scan_inputs`.

    Each writer is imported only if its output is requested, so that a plain scan starts quickly.
    """

    def __init__(self, paths: Sequence[str], options: ScanOptions, outputs: OutputPaths) -> None:
        self._paths, self._options, self._outputs = paths, options, outputs
        self._exit_stack = ExitStack()
        self._result_file: ResultFile | None = None
        self._evidence_writer: EvidenceWriter | None = None
        self._report: Report | None = None
        self._current_results: dict[str, ScanResult] = {}
        self._file_uri_by_key: dict[str, str] = {}
        self.verdict_counts: Counter[Verdict] = Counter()
        self.backup_path: Path | None = None

    def __enter__(self) -> Self:
        outputs = self._outputs
        with ExitStack() as stack:
            # The evidence directory is validated first, because it may contain the other outputs and their locks.
            if outputs.evidence:
                from facetell.batch.evidence import EvidenceWriter

                stack.enter_context(lock_output(outputs.evidence))
                self._evidence_writer = EvidenceWriter(outputs.evidence, outputs.resume)
            for path in filter(None, (outputs.results, outputs.report)):
                stack.enter_context(lock_output(path))
            outputs.validate_existing_files()
            if outputs.results:
                from facetell.batch.result_file import ResultFile

                self._result_file = ResultFile(outputs.results)
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self._exit_stack:
            if self._result_file and self._file_uri_by_key:
                self.backup_path = self._result_file.remove_superseded_rows(self._file_uri_by_key)

    def prepare_outputs(self, model: ModelSummary, skipped_paths: Sequence[str] = ()) -> list[str]:
        """Open the outputs for results of `model`, and return the messages on what is resumed."""
        messages: list[str] = []
        if self._evidence_writer:
            self._evidence_writer.open_for_appending()
        if self._outputs.report:
            from facetell.report.html import Report

            self._report = Report(model)
            for path in skipped_paths:
                self._report.add_omitted(path, "Not a photo or video")
        if self._result_file:
            self._result_file.open_for_appending()
        if self._result_file and self._result_file.rows:
            from facetell.batch.resume import plan_resume

            path_by_uri = {get_file_uri(path): path for path in self._paths}
            rows, modification_time = self._result_file.rows, self._result_file.modification_time
            plan = plan_resume(rows, path_by_uri, self._options, model, modification_time)
            self._current_results, self._file_uri_by_key = plan.current_results, plan.file_uri_by_key
            messages += _describe_plan(plan)
        return messages

    def _is_complete(self, file_uri: str) -> bool:
        """A report needs the images of every file, and the evidence directory those that it lacks."""
        if not (result := self._current_results.get(file_uri)) or self._report:
            return False
        return not self._evidence_writer or self._evidence_writer.has_entry(result, file_uri)

    def _get_evidence_level(self) -> EvidenceLevel:
        if self._evidence_writer:
            return EvidenceLevel.FULL
        return EvidenceLevel.REPORT if self._report else EvidenceLevel.NONE

    def scan_inputs(self, executor: Executor[ScanRequest, ScanOutput]) -> Iterator[ScanResult]:
        """Yield each new result once it is stored. `verdict_counts` also counts the resumed ones."""
        from facetell.batch.scanning import scan_files

        requests, file_uris = [], []
        for path in self._paths:
            file_uri = get_file_uri(path)
            if result := self._current_results.get(file_uri):
                self.verdict_counts[result.verdict] += 1
            if not self._is_complete(file_uri):
                requests.append(ScanRequest(Path(path), path, self._options, self._get_evidence_level()))
                file_uris.append(file_uri)
        written_uris = set()
        for file_uri, output in zip(file_uris, scan_files(executor, requests), strict=True):
            if self._report:
                self._report.add(output)
            if self._evidence_writer:
                self._evidence_writer.add_entry(output, file_uri)
            if file_uri in self._current_results:
                continue
            if self._result_file and file_uri not in written_uris:
                self._result_file.append_result(output.result, file_uri)
                written_uris.add(file_uri)
            self.verdict_counts[output.result.verdict] += 1
            yield output.result
        if self._report and self._outputs.report:
            self._report.write(self._outputs.report)
