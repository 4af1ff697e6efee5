"""The page that `dialcoref view` writes, which needs no server."""

from playwright.sync_api import expect

from tests.service.playground.steps import (
    EXAMPLE,
)
from tests.support import (
    MAP,
    run,
)


def test_a_saved_view_marks_errors_without_a_server(page, tmp_path):
    run("annotate", EXAMPLE, "-o", tmp_path / "rules.conllua", "--model", "salience")
    run("view", tmp_path / "rules.conllua", "--gold", EXAMPLE, "-o", tmp_path / "view.html")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((tmp_path / "view.html").as_uri())
    page.locator(".mention.wrong").first.click()
    expect(page.locator("#why .error")).to_contain_text("✗ Wrong")
    expect(page.locator("#why .error")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_view_refuses_a_key_with_other_words(tmp_path):
    (tmp_path / "a.txt").write_text(MAP)
    (tmp_path / "b.txt").write_text(MAP.replace("map", "cap"))
    failed = run(
        "view",
        tmp_path / "a.txt",
        "--gold",
        tmp_path / "b.txt",
        "-o",
        tmp_path / "a.html",
        status=1,
    )
    assert "'cap' in the key" in failed.stderr
