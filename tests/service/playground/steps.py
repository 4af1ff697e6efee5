"""What a user does on the page. Each step waits for its answer."""

from playwright.sync_api import expect

from tests.support import ROOT

EXAMPLE = ROOT / "examples/shop.conllua"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def settle(page):
    expect(page.locator("#status")).not_to_have_text("Resolving…")


def resolve(page, text):
    page.fill("#text", text)
    press(page, "Resolve")
    settle(page)


def show(page, source):
    page.get_by_label(source, exact=True).check()
    settle(page)


def open_file(page, *paths):
    with page.expect_response("**/playground/view"):
        page.set_input_files("#file", paths)
    settle(page)


def correct(page, mention, action, entity=None):
    """`mention` is its index on the page."""
    if mention is not None:
        page.locator(".mention").nth(mention).press("Enter")
    if entity:
        page.select_option("#target", label=entity)
    press(page, action)
    expect(page.locator("#correct")).to_have_js_property("inert", False)


def download(page, folder, format=None):
    if format:
        page.select_option("#format", format)
    with page.expect_download() as started:
        press(page, "Download")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def labels(page):
    boxes = page.locator(".mention")
    return boxes.evaluate_all("boxes => boxes.map((box) => box.dataset.label).join('')")
