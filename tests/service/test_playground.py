"""The page in a real browser, against a real server."""

import json
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import MAP, ROOT, Server, program, run

EXAMPLE = ROOT / "examples/shop.conllua"
HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def live(page, server):
    page.goto(server.url)
    expect(page.locator("#arcs .winner")).to_have_count(1)
    return page


def resolve(page, text):
    page.fill("#text", text)
    page.get_by_role("button", name="Resolve", exact=True).click()


def test_resolving_shows_mentions_arcs_chains_and_the_rewrite(live):
    resolve(live, MAP)
    expect(live.locator(".mention")).to_have_text(["I", "you", "the map", "I", "it", "you", "it"])
    live.locator(".mention").nth(4).click()
    expect(live.locator("#arcs path")).to_have_count(4)
    expect(live.locator("#why .winner")).to_contain_text("★ the map")
    expect(live.locator("#why")).to_contain_text("4 candidates · margin")
    widths = [
        float(path.get_attribute("stroke-width")) for path in live.locator("#arcs path").all()
    ]
    assert widths == sorted(widths) and widths[0] < widths[-1]
    live.locator(".entity", has_text="A (speaker)").click()
    expect(live.locator(".in-chain")).to_have_text(["I", "you"])
    live.click("#rewrite-box summary")
    expect(live.locator("#rewrite")).to_have_text("I lost the map. Can you resend the map?")
    expect(live.locator("#scores")).not_to_contain_text("CoNLL")


def test_the_curl_call_works_as_shown(live):

    resolve(live, "A: The van's lid broke. $HOME `id`\nB: Fix it.")
    expect(live.locator("#curl")).to_contain_text("lid broke")
    command = (
        live.locator("#curl").text_content().replace("curl", f"{program('curl')} --noproxy '*'", 1)
    )
    answer = json.loads(subprocess.run(["sh", "-c", command], capture_output=True).stdout)
    assert "The van's lid" in [entity["name"] for entity in answer["entities"]]


def test_sliders_flip_the_winner_and_the_error_mark(live):
    live.get_by_label("Salience rules").check()
    live.select_option("#example", label="Sliders flip the winner")
    expect(live.locator("#why .winner")).to_contain_text("The van")
    expect(live.locator(".mention.wrong")).to_have_text(["it"])
    live.locator("#w").fill("0.9")
    expect(live.locator("#why .winner")).to_contain_text("the fence")
    expect(live.locator("#scores")).to_contain_text("CoNLL F1 100.0 · pronouns 1/1")
    resolve(live, "A: The boys saw the van. It left.")
    expect(live.locator("#arcs .ruled-out")).to_have_count(1)


def test_the_keyboard_reaches_every_mention(live):
    live.focus("#singletons")
    live.keyboard.press("Tab")
    for key, text in (("Home", "I"), ("ArrowRight", "you"), ("ArrowRight", "the map")):
        live.keyboard.press(key)
        expect(live.locator(".selected:focus")).to_have_text(text)
    live.keyboard.press("Escape")
    expect(live.locator("#arcs path")).to_have_count(0)


def test_an_opened_file_is_scored_and_a_bad_one_is_explained(live, tmp_path):
    live.set_input_files("#file", EXAMPLE)
    expect(live.locator("#document option")).to_have_count(2)
    expect(live.locator("#scores")).to_contain_text("CoNLL F1")
    live.select_option("#document", index=1)
    expect(live.locator("#dialogue")).to_contain_text("remote")
    (tmp_path / "bad.conllua").write_text(EXAMPLE.read_text().replace(")", "", 1))
    live.set_input_files("#file", tmp_path / "bad.conllua")
    expect(live.get_by_role("alert")).to_contain_text("unbalanced bracket")


def test_markup_stays_text(live, tmp_path):
    transcript = f"<img src=x onerror=hacked=1>: The van broke. {HOSTILE}\nB: Fix it. </script>\n"
    (tmp_path / "t.txt").write_text(transcript)
    run(
        "view",
        tmp_path / "t.txt",
        "--from",
        "transcript",
        "-o",
        tmp_path / "t.html",
        "--model",
        "salience",
    )
    for show in (
        lambda: resolve(live, transcript),
        lambda: live.goto((tmp_path / "t.html").as_uri()),
    ):
        show()
        expect(live.locator(".speaker").first).to_have_text("<img src=x onerror=hacked=1>")
        expect(live.locator("#dialogue")).to_contain_text(HOSTILE)
        assert live.evaluate("window.hacked") is None and live.locator("img").count() == 0


def test_a_meeting_of_1000_turns(live):
    resolve(live, "A: Okay.\nB: Yes.\n" * 499 + "A: The lamp broke.\nB: Fix it.")
    expect(live.locator(".turn")).to_have_count(1000)
    live.locator(".mention").last.click()
    expect(live.locator("#why .winner")).to_contain_text("The lamp")
    expect(live.locator("#arcs .winner")).to_be_in_viewport()


def test_an_api_key_and_a_server_that_goes_away(page, tmp_path):
    with Server(tmp_path, "--model", "salience", "--api-key", "k") as server:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
        for key, message in (("wrong", "That API key is not valid."), ("k", "")):
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect(page.locator("#error")).to_have_text(message)
        expect(page.locator(".turn")).to_have_count(4)
    resolve(page, MAP)
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")


def test_a_saved_view_marks_errors_without_a_server(page, tmp_path):
    run("annotate", EXAMPLE, "-o", tmp_path / "rules.conllua", "--model", "salience")
    run("view", tmp_path / "rules.conllua", "--gold", EXAMPLE, "-o", tmp_path / "view.html")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((tmp_path / "view.html").as_uri())
    page.locator(".mention.wrong").first.click()
    expect(page.locator("#why")).to_contain_text("Wrong: the gold annotation")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_api_docs_render_offline(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.locator(".opblock-summary-path", has_text="/v1/rewrite")).to_be_visible()
