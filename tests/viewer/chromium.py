"""Starts the Chromium on the PATH, for the viewer's tests and benchmarks."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

_OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server")


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "This needs Chromium on the PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)
