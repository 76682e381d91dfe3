import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium on the PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@pytest.fixture
def page(browser):
    """No script of a page may fail, break the content security policy, or ask another host for anything."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
    )
    opened, faults = context.new_page(), []
    opened.on("pageerror", lambda error: faults.append(error.stack))
    opened.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    opened.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def api(threaded, database, database_url):
    return threaded("api", database=database_url)
