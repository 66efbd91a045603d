"""Writes docs/report.webp, the top of the report on examples/. Run it as `python -m scripts.make_screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.browser import launch_chromium, open_page
from tests.support.commands import run_command

ROOT = Path(__file__).parents[1]
VIEWPORT = {"width": 1200, "height": 2000}


def main() -> None:
    names = sorted(path.name for path in (ROOT / "examples").iterdir() if path.suffix != ".md")
    with tempfile.TemporaryDirectory() as directory:
        report_path = Path(directory, "report.html")
        run_command("scan", *names, "--report", report_path, cwd=ROOT / "examples")
        with launch_chromium() as browser, open_page(browser, viewport=VIEWPORT) as page:
            page.goto(report_path.as_uri())
            page.get_by_text("Scores, error rates and model").click()
            page.mouse.move(0, 0)
            first_file = page.locator("article").first.bounding_box()
            height = first_file["y"] + first_file["height"] + 12
            screenshot = page.screenshot(clip={"x": 0, "y": 0, "width": VIEWPORT["width"], "height": height})
    Image.open(io.BytesIO(screenshot)).save(ROOT / "docs" / "report.webp", quality=82, method=6)


if __name__ == "__main__":
    main()
