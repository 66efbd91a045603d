"""The files that a batch writes, and the checks that keep it from overwriting others."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from facetell.batch.inputs import get_file_uri
from facetell.errors import SettingsError


@dataclass(frozen=True)
class OutputPaths:
    """The values of `--output`, `--report`, `--evidence-dir` and `--resume`. Invalid ones raise `SettingsError`."""

    results: Path | None = None
    report: Path | None = None
    evidence: Path | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        if self.resume and not self.results:
            raise SettingsError("--resume needs --output, the file to continue")
        if self.results and self.results.suffix.lower() not in (".jsonl", ".csv"):
            raise SettingsError(f"--output must end in .jsonl or .csv, not '{self.results.name}'")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise SettingsError(f"--report must end in .html, not '{self.report.name}'")

    def exclude_evidence(self, paths: Iterable[str]) -> list[str]:
        """Return `paths` without the images that the resumed run wrote, if it wrote them among its inputs."""
        if not (self.evidence and self.resume):
            return list(paths)
        prefix = self.evidence.resolve().as_uri() + "/"
        return [path for path in paths if not get_file_uri(path).startswith(prefix)]

    def validate_existing_files(self) -> None:
        """Raise `SettingsError` if writing the results or the report would replace a file that must be kept."""
        if self.results and self.results.exists() and not self.resume:
            raise SettingsError(f"{self.results} already exists. Add --resume to continue it, or choose another name.")
        if self.report and self.report.exists():
            from facetell.report.html import is_facetell_report

            if not (self.resume and is_facetell_report(self.report)):
                raise SettingsError(f"{self.report} already exists. Choose another name, or remove it.")
