"""The system's Chromium under Playwright, configured to resolve no host names."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=60_000)


@contextmanager
def launch_chromium():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def open_page(browser, **context_options):
    """Yield a page, and then assert that it had no script error, dialog or request to another host."""
    problems = []
    local_prefixes = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:", "file:")
    with browser.new_context(**context_options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type != "alert" else problems.append(dialog))
        page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(local_prefixes) or problems.append(request.url))
        yield page
    assert problems == []


def find_accessibility_violations(page):
    """Return axe-core's findings of any impact, in both colour schemes."""
    if not os.environ.get("FACETELL_AXE"):
        pytest.skip("needs axe-core: set FACETELL_AXE to the path of axe.min.js")
    page.evaluate(Path(os.environ["FACETELL_AXE"]).read_text(encoding="utf-8"))
    violations = []
    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        for violation in page.evaluate("axe.run({preload: false}).then((results) => results.violations)"):
            targets = [node["target"] for node in violation["nodes"]]
            violations.append((color_scheme, violation["impact"], violation["id"], targets))
    return violations


def has_horizontal_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
