import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from facetell import ScanOptions, ScanResult, Verdict
from facetell.batch.outputs import OutputPaths
from facetell.batch.runner import BatchRunner
from facetell.pipeline.results import ModelSummary, ScanOutput


@dataclass
class StubExecutor:
    """Scores a file by its content: b"fake" is forged, and b"error:CODE" fails. Records the names that it scans."""

    model: str = "stub@1"
    scanned_names: list[str] = field(default_factory=list)

    def wait_until_ready(self):
        return ModelSummary(self.model, "terms", "rates", 0.2, 0.8, face_detector="mtcnn")

    def map(self, requests, on_progress=None):
        for request in requests:
            self.scanned_names.append(request.name)
            yield ScanOutput(replace(self.scan_request(request), model=self.model, face_detector="mtcnn"))

    def scan_request(self, request):
        if not request.path.is_file():
            return ScanOutput.from_error(request.name, "no such file", "io_error", request.options).result
        data = request.path.read_bytes()
        if data.startswith(b"error:"):
            result = ScanOutput.from_error(request.name, "failed", data[6:].decode()).result
        elif data == b"fake":
            result = ScanResult(request.name, "photo", Verdict.LIKELY_FAKE, 0.9)
        else:
            result = ScanResult(request.name, "photo", Verdict.LIKELY_REAL, 0.1)
        return replace(result, sha256=hashlib.sha256(data).hexdigest(), options=request.options, version="1.0.0")


@pytest.fixture
def create_stub_executor():
    return StubExecutor


@pytest.fixture
def run_batch(tmp_path, monkeypatch):
    """Return a function that resumes a batch, in `tmp_path` by default, and returns the names that were scanned."""
    monkeypatch.chdir(tmp_path)

    def run(paths, output, model="stub@1", evidence=None, **options):
        executor, outputs = StubExecutor(model), OutputPaths(Path(output), evidence=evidence, resume=True)
        with BatchRunner(list(map(str, paths)), ScanOptions(**options), outputs) as runner:
            run.messages = runner.prepare_outputs(executor.wait_until_ready())
            list(runner.scan_inputs(executor))
        assert runner.verdict_counts.total() == len(paths)
        return executor.scanned_names

    return run


@pytest.fixture
def create_files(tmp_path):
    def create(*names, content=b"real"):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return list(names)

    return create


@pytest.fixture(params=["results.jsonl", "results.csv"])
def output(request, tmp_path):
    return tmp_path / request.param
