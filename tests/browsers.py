"""Chromium and Firefox, for local files only, with their own networking switched off."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
# Marionette's profile already turns off updates, telemetry and the checks for a connection.
FIREFOX_PREFERENCES = {"network.dns.disabled": True, "gfx.webrender.all": False}
# The page unpacks its model after it has loaded.
UNTIL_READY = """async () => {
    while (document.querySelector("[aria-busy]")) await new Promise(go => setTimeout(go, 5));
}"""


def open_page(page, address):
    page.goto("about:blank")  # so that a new question in the address loads the page afresh
    page.goto(address)
    page.evaluate(UNTIL_READY)
    return page


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"there is no {names[0]} on PATH")


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = _program("chromium", "chromium-browser")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


class FirefoxPage:
    """As much of Playwright's page as the tests need. Playwright drives only its own Firefox."""

    def __init__(self, driver):
        self.driver = driver

    def goto(self, address):
        self.driver.navigate(address)

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self.driver.execute_script(script, [argument], sandbox=None)


@contextmanager
def firefox_page(folder):
    module = pytest.importorskip("marionette_driver.marionette", reason="no marionette_driver")
    options = {"app": "fxdesktop", "headless": True, "prefs": FIREFOX_PREFERENCES, "port": 0}
    path = _program("firefox-esr", "firefox")
    with mock.patch.dict(os.environ, HOME=str(folder), MOZ_REMOTE_SETTINGS_DEVTOOLS="1"):
        driver = module.Marionette(
            bin=path, gecko_log=str(folder), workspace=str(folder), **options
        )
    try:
        driver.start_session()
        yield FirefoxPage(driver)
    finally:
        driver.cleanup()
