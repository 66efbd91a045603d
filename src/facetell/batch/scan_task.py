"""Scanning as a task for a pool or a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from facetell.errors import ErrorCode
from facetell.execution.task import ProgressCallback
from facetell.pipeline.options import EvidenceLevel, ScanOptions
from facetell.pipeline.results import ModelSummary, ScanOutput


@dataclass(frozen=True)
class ScanRequest:
    """`path` is the file to read, and `name` the `path` of its result."""

    path: Path
    name: str
    options: ScanOptions = field(default_factory=ScanOptions)
    evidence: EvidenceLevel = EvidenceLevel.NONE
    keep_scores: bool = False


@dataclass(frozen=True)
class ScanTask:
    """The arguments of each worker's `Scanner`. The workers' metadata is its `ModelSummary`."""

    model: str | None = None
    retinaface: Path | None = None
    trust_list: Path | None = None

    def pin_model(self) -> Self:
        """Return a copy in which a hub model names the commit that it resolves to now."""
        if not (self.model and self.model.startswith("hf:")):
            return self
        from facetell.inference.bundle import open_bundle

        # The hub's cache names each snapshot's directory after its commit.
        return replace(self, model=f"{self.model.partition('@')[0]}@{open_bundle(self.model).directory.name}")

    def initialize_worker(
        self, thread_count: int
    ) -> tuple[Callable[[ScanRequest, ProgressCallback], ScanOutput], ModelSummary]:
        from facetell.pipeline.scanner import Scanner

        scanner = Scanner(self.model, retinaface=self.retinaface, trust_list=self.trust_list, threads=thread_count)

        def scan_request(request: ScanRequest, on_progress: ProgressCallback) -> ScanOutput:
            return scanner.scan_source(
                request.path,
                request.options,
                evidence=request.evidence,
                keep_scores=request.keep_scores,
                progress=on_progress,
            ).copy_with_path(request.name)

        return scan_request, scanner.model_summary

    def create_error_result(self, item: ScanRequest, message: str, error_code: ErrorCode) -> ScanOutput:
        return ScanOutput.from_error(item.name, message, error_code, item.options)
