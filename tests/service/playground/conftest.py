import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


# While Playwright runs, no other test can start an event loop, so it ends with the module.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda fault: faults.append(fault.error))
    local = ("http://127.0.0.1:", "file:", "data:")
    context.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield context.new_page()
    context.close()
    assert not faults


@pytest.fixture
def live(page, server):
    page.goto(server.url)
    expect(page.locator("#verdict")).to_be_visible()
    return page
