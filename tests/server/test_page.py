"""The upload page in Chromium, against a server with a stub scanner."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import find_accessibility_violations, has_horizontal_overflow, launch_chromium, open_page
from tests.support.commands import wait_until
from tests.support.media import write_video
from tests.support.scan_outputs import FRAME_TIMES, PEAK_TIME
from tests.support.server import TOKEN, Server

HOSTILE_NAME = '=1+1 "<img src=x onerror=alert(1)>" %22.jpg'
DISPATCH_FILE_EVENT = """(type) => {
  const data = new DataTransfer();
  data.items.add(new File(["content"], `${type}.jpg`));
  const EventClass = type === "drop" ? DragEvent : ClipboardEvent;
  document.dispatchEvent(new EventClass(type, {dataTransfer: data, clipboardData: data}));
}"""
COUNT_PERSISTED_FILES = """() => new Promise((resolve) => {
  indexedDB.open("facetell").onsuccess = ({target}) => {
    const store = target.result.transaction("pending-files").objectStore("pending-files");
    store.count().onsuccess = (event) => resolve(event.target.result);
  };
})"""
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {
    listen 127.0.0.1:%d ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    location /facetell/ {
      proxy_pass %s;
      proxy_set_header Host $http_host;
      proxy_http_version 1.1;
      proxy_request_buffering off;
      proxy_max_temp_file_size 0;
      client_max_body_size 0;
    }
  }
}"""


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def blank_page(browser):
    with open_page(browser, ignore_https_errors=True) as page:
        yield page


@pytest.fixture
def page(blank_page, server):
    blank_page.goto(server.url)
    return blank_page


def choose_files(page, *names, content=b"content"):
    page.set_input_files("#files", [{"name": name, "mimeType": "", "buffer": content} for name in names])


def expect_labels(page, *labels):
    expect(page.locator(".row .badge")).to_have_text(list(labels))


def expect_frame(page, time):
    expect(page.locator(".frame:not([hidden])")).to_have_attribute("data-time", f"{time:g}")


def download_report(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    return download.value.path().read_text(encoding="utf-8")


@contextmanager
def run_tls_proxy(directory, upstream_url):
    """Yield the URL of nginx on loopback, with the `location` block of docs/server.md."""
    if not ((nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")) and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    key_arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
    subprocess.run(["openssl", *key_arguments.split(), "-subj", "/CN=test"], cwd=directory, check=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (directory / "nginx.conf").write_text(NGINX_CONFIGURATION % (port, upstream_url))
    with subprocess.Popen([nginx, "-p", directory, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            wait_until(lambda: (directory / "nginx.pid").exists() or process.poll() is not None)
            yield f"https://127.0.0.1:{port}/facetell/"
        finally:
            process.terminate()


def test_reload_keeps_running_scans_waiting_files_and_results(page, server):
    choose_files(page, "blocked real", "b", "c", "fake beyond the queue's capacity")
    expect_labels(page, "Scanning", "Queued", "Queued", "Waiting")
    page.reload()
    expect_labels(page, "Scanning", "Queued", "Queued", "Waiting")
    server.unblock_scans()
    expect_labels(page, "Likely fake", *["Likely real"] * 3)
    page.reload()
    expect_labels(page, "Likely fake", *["Likely real"] * 3)
    expect(page.locator("article h2")).to_contain_text("fake beyond")
    expect(page.locator(".record")).to_contain_text("(7 bytes)")
    wait_until(lambda: page.evaluate(COUNT_PERSISTED_FILES) == 0)


def test_cancel_stops_the_scan_and_remove_deletes_the_row(page, server):
    choose_files(page, "blocked", "next")
    expect_labels(page, "Scanning", "Queued")
    page.get_by_role("button", name="Cancel blocked").click()
    expect_labels(page, "Likely real", "Cancelled")
    assert server.list_uploads() == []
    page.get_by_role("button", name="Remove blocked").click()
    expect_labels(page, "Likely real")
    job_id = page.locator("article").get_attribute("id").removeprefix("job-")
    page.get_by_role("button", name="Remove all").click()
    expect(page.locator("#results")).to_be_hidden()
    wait_until(lambda: server.client.get(f"/v1/jobs/{job_id}").status_code == 404)


def test_full_queue_is_reported_and_the_upload_resumes(page, server):
    for _ in range(3):
        server.create_job("blocked")
    choose_files(page, "a.jpg")
    expect(page.locator("#connection-notice")).to_contain_text("queue is full")
    expect_labels(page, "Waiting")
    server.unblock_scans()
    expect_labels(page, "Likely real")
    expect(page.locator("#connection-notice")).to_be_hidden()


def test_scans_resume_after_the_server_restarts(page, server):
    choose_files(page, "finished", "blocked fake")
    expect_labels(page, "Likely real", "Scanning")
    server.stop()
    try:
        expect(page.locator("#connection-notice")).to_contain_text("not responding")
        choose_files(page, "added while stopped")
        expect_labels(page, "Likely real", "Paused", "Paused")
    finally:
        server.unblock_scans()
        server.start()
    expect_labels(page, "Likely fake", "Likely real", "Likely real")
    expect(page.locator("#connection-notice")).to_be_hidden()
    page.get_by_role("button", name="Scan them again").click()
    expect(page.locator('.row[data-state="done"]')).to_have_count(3)


def test_expired_refused_and_running_files_are_listed_in_the_report(page, server):
    choose_files(page, "too large", content=bytes(1_100_000))
    expect(page.locator("#detail-status")).to_contain_text("larger than the 1 MB")
    choose_files(page, "expired fake")
    job_id = page.locator("article").get_attribute("id").removeprefix("job-")
    choose_files(page, "included", "blocked")
    expect_labels(page, "Likely fake", "Not scanned", "Likely real", "Scanning")
    server.client.delete(f"/v1/jobs/{job_id}")
    report = download_report(page)
    assert report.count("<article") == 1 and "3 files not included" in report
    assert all(text in report for text in ("verdict was: likely fake", "larger than the 1 MB", "had not finished"))
    page.reload()
    expect(page.locator("#detail-status")).to_contain_text("no longer holds the evidence")


def test_viewer_opens_at_the_peak_frame_and_steps_through_examined_frames(page, tmp_path):
    frames = [np.full((48, 64, 3), 10 * index, np.uint8) for index in range(24)]
    write_video(tmp_path / "video.webm", frames, codec="libvpx-vp9", rate=10)
    page.set_input_files("#files", tmp_path / "video.webm")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect_frame(page, PEAK_TIME)
    expect(page.locator(".frame:not([hidden]) .box.likely_fake")).to_be_in_viewport()
    expect(page.locator(".person").first).to_contain_text("0:01.1 to 0:01.7")
    timeline = page.get_by_role("slider").first
    for key, expected_time in (("ArrowRight", 1.6), ("Home", 0), ("ArrowRight", 0.2), ("End", FRAME_TIMES[-1])):
        timeline.press(key)
        expect_frame(page, expected_time)
    expect(page.locator("video")).to_be_visible()  # The last frame has no stored preview.
    assert page.locator("video").evaluate("(video) => video.currentTime") == pytest.approx(FRAME_TIMES[-1], abs=0.05)
    timeline.press("Enter")
    expect_frame(page, PEAK_TIME)
    timeline.click()
    expect_frame(page, 1.2)
    page.get_by_role("button", name="Most suspicious frame: 0:00.2").click()
    expect_frame(page, 0.2)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.4")


def test_unplayable_video_shows_examined_frames_and_the_cause(page):
    page.set_viewport_size({"width": 360, "height": 740})
    choose_files(page, "video.mxf")
    expect(page.locator(".playback-note")).to_contain_text("cannot play the video's format, so only 11 of the")
    page.get_by_role("slider").last.press("ArrowLeft")
    expect_frame(page, 1.2)
    expect(page.locator(".frame:not([hidden]) svg")).to_be_in_viewport(ratio=0.9)
    assert not has_horizontal_overflow(page)


def test_one_failed_poll_does_not_discard_a_scan(page, server):
    choose_files(page, "blocked")
    expect_labels(page, "Scanning")
    page.route("**/page/status", lambda route: route.abort(), times=1)
    expect_labels(page, "Paused")
    expect_labels(page, "Scanning")
    assert server.get_queue_length() == 1


def test_keyboard_selection_filters_options_and_hostile_names(page):
    page.on("filechooser", lambda _: None)  # Interception starts asynchronously, so it must precede the key press.
    page.get_by_text("Options").click()
    page.get_by_label("Dense scan").check()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": b"x"} for name in (HOSTILE_NAME, "fake")])
    expect(page.locator(".row-name")).to_have_text(["fake", HOSTILE_NAME])
    expect_labels(page, "Likely fake", "Likely real")
    page.locator(".select-row").first.press("ArrowDown")
    expect(page.locator("article h2")).to_have_text(HOSTILE_NAME)
    expect(page.locator(".record")).to_contain_text("options --dense")
    page.get_by_role("button", name="1 Likely fake").click()
    expect_labels(page, "Likely fake")


def test_dropped_and_pasted_files_and_a_dropped_directory(page, tmp_path):
    for event_type in ("drop", "paste"):
        page.evaluate(DISPATCH_FILE_EVENT, event_type)
    (tmp_path / "case" / "inner").mkdir(parents=True)
    for name in ("case/inner/fake.jpg", "case/.DS_Store"):
        (tmp_path / name).write_bytes(b"content")
    session = page.context.new_cdp_session(page)
    drag_data = {"items": [], "files": [str(tmp_path / "case")], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 200, "y": 100, "data": drag_data})
    expect(page.locator(".row-name")).to_have_text(["case/inner/fake.jpg", "drop.jpg", "paste.jpg", "case/.DS_Store"])
    expect_labels(page, "Likely fake", "Likely real", "Likely real", "Passed over")


def test_token_form_and_scan_through_a_tls_proxy(blank_page, tmp_path):
    page = blank_page
    with Server(tmp_path, "--token", TOKEN) as server, run_tls_proxy(tmp_path, server.url) as proxy_url:
        page.goto(proxy_url)
        choose_files(page, "fake.jpg", content=bytes(2_000_000))
        token_field = page.get_by_label("Access token")
        token_field.fill("wröng ✗")
        token_field.press("Enter")
        expect(token_field).to_have_accessible_description("This token is wrong.")
        token_field.fill(TOKEN)
        token_field.press("Enter")
        expect(page.locator(".record")).to_contain_text("2,000,000 bytes")
        assert "fake.jpg" in download_report(page)
        server.stop()
        choose_files(page, "b.jpg")
        expect(page.locator("#connection-notice")).to_contain_text("not responding")


def test_axe_finds_no_violation(page):
    assert find_accessibility_violations(page) == []
    choose_files(page, "video", "real", "blocked", "queued")
    expect_labels(page, "Likely fake", "Likely real", "Scanning", "Queued")
    expect(page.locator(".playback-note")).to_be_visible()
    assert find_accessibility_violations(page) == []
