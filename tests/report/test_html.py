"""The HTML report, opened from disk in Chromium."""

import re
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import FaceResult, ScanOutput
from facetell.provenance.results import Provenance, ProvenanceState
from facetell.report.html import EAGER_FILE_COUNT, Report, is_facetell_report
from tests.support.browser import find_accessibility_violations, has_horizontal_overflow, launch_chromium, open_page
from tests.support.scan_outputs import (
    FRAME_TIMES,
    MODEL,
    UNJUDGED_TIMES,
    create_output,
    create_photo_output,
    create_video_output,
)

MARKUP = '<img src=x onerror=alert(1)>"</script>'
NAMES_BY_PRIORITY = ["signed.png", "video.mp4", "group.jpg", "broken.jpg", MARKUP]


def create_group_output(name, face_count):
    faces = [
        FaceResult((20 * index, 50, 20 * index + 18, 70), Verdict.INCONCLUSIVE, 0.4) for index in range(face_count)
    ]
    faces[0] = FaceResult(faces[0].box, Verdict.INCONCLUSIVE, None, "the face is too small")
    return create_output(
        name, faces, Verdict.INCONCLUSIVE, reason="1 face is too small", suggested_action="find a copy"
    )


def write_report(path, outputs):
    report = Report(MODEL)
    for output in outputs:
        report.add(output, datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))
    report.add_omitted(f"notes {MARKUP}.txt", "not a photo or video")
    report.write(path)
    return path


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    provenance = Provenance(ProvenanceState.UNTRUSTED, True, signer=MARKUP, generator="Generator\u202e")
    outputs = [
        create_photo_output(MARKUP, options=ScanOptions(region=(1, 2, 30, 40)), metadata_claims=(MARKUP,)),
        ScanOutput.from_error("broken.jpg", MARKUP),
        create_group_output("group.jpg", 14),
        create_video_output("video.mp4"),
        create_photo_output("signed.png", Verdict.NO_FACE, provenance=provenance),
    ]
    return write_report(tmp_path_factory.mktemp("report") / "report.html", outputs)


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, report_path):
    with open_page(browser) as page:
        page.goto(report_path.as_uri())
        yield page


def test_report_opens_with_counts_key_and_files_by_priority(page):
    for selector in (".counts", ".key h2", ".summary tbody tr >> nth=0"):
        expect(page.locator(selector)).to_be_in_viewport()
    expect(page.locator(".summary td a")).to_have_text(NAMES_BY_PRIORITY)
    expect(page.locator("article h2")).to_have_text(NAMES_BY_PRIORITY)
    expect(page.locator(".summary tbody tr").nth(1)).to_contain_text("Person 2 scores above the threshold")
    for text in ("can score lower than a likely real one", "2.0% of 1,000 real test", "7.0% of 500 forged test"):
        expect(page.locator(".key")).to_contain_text(text)
    expect(page.locator("#omitted li")).to_have_text(f"notes {MARKUP}.txt Not a photo or video.")


def test_table_sorts_and_counts_filter(page):
    page.get_by_role("button", name="Score").press("Enter")
    expect(page.locator(".summary td a").first).to_have_text("video.mp4")
    page.get_by_role("button", name="1 Inconclusive").click()
    expect(page.locator(".summary td a:visible")).to_have_text(["group.jpg"])
    expect(page.locator("article:visible")).to_have_count(1)


def test_provenance_and_record_are_shown_as_text(page):
    signed = page.locator("article.no_face")
    expect(signed.locator(".flag")).to_have_text("Declared AI-generated")
    expect(signed.locator(".provenance")).to_contain_text(f"signer: {MARKUP}; software: Generator\\u202e")
    expect(page.locator('img[src="x"]')).to_have_count(0)
    record = page.locator("article.likely_real .record")
    for text in ("0123456789abcdef" * 4, "12,345 bytes", "2030-01-02 03:04:05 UTC", "9.9.9", MODEL.identity):
        expect(record).to_contain_text(text)
    expect(record).to_contain_text("options --region 1,2,30,40")


def test_timeline_marks_the_peak_and_plots_no_score_for_unjudged_frames(page):
    person = page.locator("article.likely_fake .person").first
    expect(person.locator(".dot")).to_have_count(len(FRAME_TIMES) - len(UNJUDGED_TIMES))
    expect(person.locator(".unjudged-tick")).to_have_count(len(UNJUDGED_TIMES))
    expect(person.locator(".peak")).to_have_count(1)
    expect(person.locator(".crops figcaption")).to_contain_text("Heat map")
    expect(page.locator("article.likely_fake .record")).to_contain_text("2 of 2 shots; longest gap 0.2 s")


def test_report_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert not has_horizontal_overflow(page)
    assert page.locator(".summary td").first.bounding_box()["width"] > 280


def test_axe_finds_no_violation(page):
    page.add_style_tag(content=".file { content-visibility: visible !important }")
    assert find_accessibility_violations(page) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_every_printed_page_of_evidence_names_its_file(page, tmp_path):
    page.goto(write_report(tmp_path / "report.html", [create_group_output("crowd.jpg", 20)]).as_uri())
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    pages = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True).split("\f")
    evidence_pages = [text for text in pages if re.search(r"Face \d", text)]
    assert len(evidence_pages) > 1 and all("crowd.jpg" in text for text in evidence_pages)


@pytest.fixture(scope="module")
def long_report_path(tmp_path_factory):
    outputs = [create_photo_output(f"{index}.jpg", score=index / 200) for index in range(EAGER_FILE_COUNT + 10)]
    return write_report(tmp_path_factory.mktemp("report") / "report.html", outputs)


def test_long_report_collapses_its_table_and_loads_pictures_on_demand(page, long_report_path):
    page.goto(long_report_path.as_uri())
    expect(page.locator(".summary td a:visible")).to_have_text([f"{index}.jpg" for index in range(39, 31, -1)])
    expect(page.locator(".frame")).to_have_count(EAGER_FILE_COUNT)
    page.get_by_role("button", name="Show all 40 files").click()
    page.get_by_role("link", name="3.jpg", exact=True).click()
    expect(page.locator("article").nth(36).locator(".frame")).to_be_in_viewport(ratio=0.9)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".frame")).to_have_count(40)


def test_long_report_is_complete_without_javascript(browser, long_report_path):
    with open_page(browser, java_script_enabled=False) as page:
        page.goto(long_report_path.as_uri())
        expect(page.locator(".summary td a:visible")).to_have_count(40)
        expect(page.locator(".frame")).to_have_count(40)


def test_key_says_when_an_error_rate_was_not_measured():
    rates = replace(MODEL.measured_rates, fakes=0, fakes_called_real=None)
    report = Report(replace(MODEL, measured_rates=rates, measured_split="calibration"))
    text = " ".join("".join(report.generate_chunks()).split())
    assert "of 1,000 real calibration files" in text and "this verdict was not measured" in text


def test_reports_are_recognized_by_their_start(report_path, tmp_path):
    (tmp_path / "other.html").write_text("<!doctype html><title>Notes</title>")
    assert is_facetell_report(report_path) and not is_facetell_report(tmp_path / "other.html")
