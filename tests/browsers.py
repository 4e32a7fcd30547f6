"""Chromium and Firefox, for local files only, with their own networking switched off."""

import html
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
DESK, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 760}
# Sets the controls that have these labels, and reads each card's probabilities.
ASK = """typed => {
    document.getElementById("forget").click();
    for (const [label, text] of typed) {
        const control = document.querySelector(`#columns [aria-label="${label}"]`);
        control.value = [...control.options ?? []].find(o => o.text === text)?.value ?? text;
        for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
    }
    return Object.fromEntries([...document.querySelectorAll("#columns article")].map(card => [
        card.querySelector("h3").textContent, [...card.querySelectorAll("data")].map(d => +d.value)
    ]));
}"""
# The page unpacks its model after it has loaded.
UNTIL_READY = """async () => {
    while (document.querySelector("[aria-busy]")) await new Promise(go => setTimeout(go, 5));
}"""


def open_page(page, address, size=DESK):
    page.set_viewport_size(size)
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

    def __init__(self, driver, folder):
        self.driver, self.keyboard, self.size = driver, self, DESK
        self.frame = folder / "frame.html"

    def set_viewport_size(self, size):
        self.size = size

    def goto(self, address):
        if self.size == DESK or address == "about:blank":
            self.driver.navigate(address)
            return
        # Firefox has no window as narrow as a phone.
        size = "width={width} height={height}".format(**self.size)
        self.frame.write_text(f'<iframe src="{html.escape(address)}" {size}></iframe>')
        self.driver.navigate(self.frame.as_uri())
        self.driver.switch_to_frame(0)

    def reload(self):
        self.driver.refresh()

    def go_back(self):
        self.driver.go_back()

    def press(self, key):
        self.type({"Tab": "\ue004", "Enter": "\ue006"}[key])

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text).perform()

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
        yield FirefoxPage(driver, folder)
    finally:
        driver.cleanup()
