"""The upload page's states in Firefox, through Selenium: Playwright needs commands that Firefox ESR lacks."""

import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from tests.support.commands import wait_until
from tests.support.media import write_video

PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Page:
    def __init__(self, driver, directory):
        self.driver, self.directory = driver, directory

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def choose_files(self, *names):
        paths = [self.directory / name for name in names]
        for path in paths:
            path.touch()
        self.find_element("#files").send_keys("\n".join(map(str, paths)))

    def wait_for_labels(self, *labels):
        wait_until(lambda: self.get_texts(".row .badge") == list(labels), timeout_seconds=60)

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in "".join(self.get_texts(selector)), timeout_seconds=60)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    binary_path, driver_path = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (binary_path and driver_path):
        pytest.skip("needs Firefox and geckodriver on the PATH")
    directory = tmp_path_factory.mktemp("firefox")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary_path
    options.add_argument("--headless")
    for name, value in (PREFERENCES | {"browser.download.dir": str(directory)}).items():
        options.set_preference(name, value)
    # With an explicit driver path, Selenium does not start its manager, which downloads drivers and sends statistics.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        yield Page(driver, directory)


@pytest.fixture
def page(firefox, server):
    firefox.driver.switch_to.new_window("tab")
    firefox.driver.get(server.url)
    yield firefox
    firefox.driver.close()
    firefox.driver.switch_to.window(firefox.driver.window_handles[0])


def test_reload_during_and_after_scans_and_cancel(page):
    page.choose_files("blocked", "b", "c", "fake beyond the capacity")
    page.wait_for_labels("Scanning", "Queued", "Queued", "Waiting")
    page.driver.refresh()
    page.wait_for_labels("Scanning", "Queued", "Queued", "Waiting")
    page.find_element("[aria-label='Cancel blocked']").click()
    page.wait_for_labels("Likely fake", "Likely real", "Likely real", "Cancelled")
    page.driver.refresh()
    page.wait_for_text("article h2", "fake beyond the capacity")


def test_full_queue_restart_and_expired_job(page, server):
    page.choose_files("expired")
    page.wait_for_labels("Likely real")
    for _ in range(3):
        server.create_job("blocked")
    page.choose_files("fake")
    page.wait_for_text("#connection-notice", "queue is full")
    server.stop()
    try:
        page.wait_for_text("#connection-notice", "not responding")
    finally:
        server.start()
    page.wait_for_labels("Likely fake", "Likely real")
    page.wait_for_text("#expiry-notice", "evidence for 1 file")
    page.find_element("#download").click()
    report_path = page.directory / "facetell-report.html"
    wait_until(lambda: report_path.exists() and report_path.stat().st_size, timeout_seconds=60)
    page.driver.get(report_path.as_uri())
    assert page.get_texts("article h2, #omitted li b") == ["expired", "fake"]
    page.find_element("[data-filter=likely_fake]").click()
    assert page.find_element("[data-filter=likely_fake]").get_attribute("aria-pressed") == "true"


def test_viewer_steps_through_frames_and_offers_playback(page):
    write_video(page.directory / "video.webm", np.zeros((24, 48, 64, 3), np.uint8), codec="libvpx-vp9", rate=10)
    page.choose_files("video.webm")
    page.wait_for_text(".frame:not([hidden])", "Frame at 0:01.4")
    wait_until(page.find_element(".play").is_displayed, timeout_seconds=60)
    page.find_element("body").send_keys(Keys.ARROW_RIGHT)
    page.wait_for_text(".frame:not([hidden])", "Frame at 0:01.6")
