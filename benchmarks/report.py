"""The time that Chromium takes to open a report on 1,000 files. Writes the table in docs/report.md."""

import io
import statistics
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.measure import ROOT, write_rows
from facetell import Scanner
from facetell.pipeline.options import EvidenceLevel, ScanOptions
from facetell.pipeline.results import ScanOutput
from facetell.report.html import Report
from tests.support.browser import launch_chromium

FILE_COUNT, RUN_COUNT = 1000, 3
GET_TIMINGS = """() => [
  performance.getEntriesByName("first-contentful-paint")[0].startTime,
  performance.getEntriesByType("navigation")[0].loadEventStart,
]"""


def create_unique_copy(output: ScanOutput, index: int) -> ScanOutput:
    """Mark each picture with `index`, so that the browser cannot share one cached image between files."""

    def mark_jpeg(jpeg: bytes) -> bytes:
        image, buffer = Image.open(io.BytesIO(jpeg)), io.BytesIO()
        ImageDraw.Draw(image).text((0, 0), str(index), font_size=20)
        image.save(buffer, "JPEG", quality="keep")
        return buffer.getvalue()

    face_images = tuple(
        replace(
            images,
            frame=mark_jpeg(images.frame),
            crop=mark_jpeg(images.crop),
            heat_map=images.heat_map and mark_jpeg(images.heat_map),
        )
        for images in output.face_images
    )
    return replace(output, face_images=face_images).copy_with_path(f"{index}/{Path(output.result.path).name}")


def write_report(path: Path) -> None:
    scanner = Scanner()
    examples = sorted(path for path in (ROOT / "examples").iterdir() if path.suffix != ".md")
    outputs = [scanner.scan_source(example, ScanOptions(), evidence=EvidenceLevel.REPORT) for example in examples]
    report = Report(scanner.model_summary)
    for index, output in enumerate(islice(cycle(outputs), FILE_COUNT)):
        report.add(create_unique_copy(output, index))
    report.write(path)


def main() -> None:
    timings = []
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        write_report(path := Path(directory, "report.html"))
        megabytes = path.stat().st_size / 1e6
        for _ in range(RUN_COUNT):
            with browser.new_page() as page:
                page.goto(path.as_uri(), timeout=300_000)
                timings.append(page.evaluate(GET_TIMINGS))
    paint_seconds, load_seconds = (statistics.median(column) / 1000 for column in zip(*timings, strict=True))
    rows = [
        ["Size", f"{megabytes:.0f} MB"],
        ["Counts, key and table on screen", f"{paint_seconds:.1f} s"],
        ["All evidence loaded", f"{load_seconds:.1f} s"],
    ]
    write_rows("report.md", "report", ["Figure", "Measured"], rows)


if __name__ == "__main__":
    main()
