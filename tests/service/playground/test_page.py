"""The page in a real browser, against a real server."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from dialcoref import read_documents
from dialcoref.ua_format.chats.answer import describe_entities
from dialcoref.ua_format.chats.messages import as_messages
from tests.service.playground.steps import (
    EXAMPLE,
    correct,
    download,
    open_file,
    press,
    resolve,
    show,
)
from tests.support import (
    MAP,
    Server,
    chat,
    environment,
    program,
    run,
)

HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
RELATED = """# newdoc id = a
1 Houses @ (EntityID=1|MarkableID=m1) _ (EntityID=1-DD|MarkableID=d1
2 creak @ _ _ )

3 Doors @ (EntityID=2|MarkableID=m2) (MarkableID=m2|Rel=poss|MentionAnchor=m1|EntityAnchor=1) _
4 stick @ _ _ _

5 That @ (EntityID=3|MarkableID=m3) _ (EntityID=1-DD|MarkableID=m3)
6 hurts @ _ _ _
""".replace("@", "_ _ _ _ _ _ _ _")


def test_resolving_shows_mentions_arcs_and_chains(live):
    resolve(live, MAP)
    expect(live.locator(".mention")).to_have_text(["I", "you", "the map", "I", "it", "you", "it"])
    live.locator(".mention").nth(4).click()
    expect(live.locator("#arcs path")).to_have_count(4)
    expect(live.locator("#why .winner")).to_contain_text("★ 3 · the map")
    expect(live.locator("#why")).to_contain_text("4 candidates · the winner leads by")
    widths = [
        float(path.get_attribute("stroke-width")) for path in live.locator("#arcs path").all()
    ]
    assert widths == sorted(widths) and widths[0] < widths[-1]
    live.locator(".entity", has_text="A (speaker)").click()
    expect(live.locator(".in-chain")).to_have_text(["I", "you"])
    expect(live.locator("#scores")).not_to_contain_text("CoNLL")


def test_the_page_opens_on_the_apis_rewrite_with_its_source_and_no_score(live, server):
    expect(live.locator("#scores")).to_have_text(server.http.get("/v1/info").json()["model"])
    resolve(live, "A: The lamp broke.\nB: Fix it.")
    rewrite = server.post("rewrite", chat("The lamp broke.", "Fix it."))
    expect(live.locator("#rewrite")).to_have_text(rewrite["text"])
    expect(live.locator("#verdict")).to_have_text(rewrite["verdict"])
    show(live, "Salience rules")
    expect(live.locator("#before del")).to_have_text("it")
    expect(live.locator("#edits")).to_contain_text("from “The lamp” in turn 1")


def test_a_rewrites_kind_is_shown_if_it_has_one(live):
    for kind in ("about_answer", None):

        def with_kind(route, _, kind=kind):
            answer = route.fetch().json()
            answer["view"]["rewrite"]["kind"] = kind
            route.fulfill(json=answer)

        live.route("**/playground/view", with_kind, times=1)
        resolve(live, MAP)
        expect(live.locator("#kind", has_text="Kind about_answer: it")).to_be_visible(
            visible=bool(kind)
        )


@pytest.mark.parametrize("route", ["rewrite", "resolve"])
@pytest.mark.parametrize("language", ["curl", "Python"])
def test_the_copied_call_works_as_shown(live, route, language):
    live.context.grant_permissions(["clipboard-read", "clipboard-write"])
    resolve(live, "B: Hello $HOME `id`\nA: The van's lid broke.\nB: Fix it.")
    live.click("#snippet-box summary")
    live.select_option("#route", route), live.select_option("#language", language)
    press(live, "Copy")
    expect(live.locator("#copy")).to_have_text("Copied")
    code = live.evaluate("navigator.clipboard.readText()")
    command = [sys.executable, "-c", code]
    if language == "curl":
        command = ["sh", "-c", code.replace("curl", program("curl"), 1)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(no_proxy="*"))
    shown = live.inner_text("#rewrite") if route == "rewrite" else "The van's lid"
    assert shown in done.stdout


def test_the_copied_python_answers_as_the_sliders_do(live):
    show(live, "Salience rules")
    live.select_option("#example", label="Sliders flip the winner")
    live.locator("#w").fill("0.9")
    expect(live.locator("#why .winner")).to_contain_text("the fence")
    live.click("#snippet-box summary")
    live.select_option("#route", "resolve"), live.select_option("#language", "Python")
    command = [sys.executable, "-c", live.inner_text("#snippet")]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(no_proxy="*"))
    assert "['the fence', 'it']" in done.stdout


def test_it_says_what_it_read_or_why_not(live, tmp_path):
    resolve(live, "You said:\nHi\nChatGPT said:\nHello.\nTip: wave.")
    expect(live.locator("#read-as")).to_have_text(
        "Read as web-chat: 2 turns, 2 speakers ('You', 'ChatGPT')."
    )
    resolve(live, "The van broke.")
    expect(live.locator("#status")).to_contain_text("No speakers were found")
    (tmp_path / "a.txt").touch()
    live.set_input_files("#file", tmp_path / "a.txt")
    expect(live.get_by_role("alert")).to_have_text("a.txt is empty.")
    dropped = live.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'a.csv')); return d }",
        "Orator,Remark\nAl,The van broke.\n",
    )
    live.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(live.get_by_role("alert")).to_contain_text("--speaker-column")
    live.fill("#speaker-column", "Orator"), live.fill("#text-column", "Remark")
    live.press("#text-column", "Enter")
    expect(live.locator(".speaker")).to_have_text(["Al"])


def test_why_names_the_entity_links_to_turns_and_shows_the_lead_in_its_rows(live):
    resolve(live, MAP + "A: I left the bag and the map at home. I will fetch it.")
    live.locator(".mention").nth(5).click()
    expect(live.locator("#why p").first).to_have_text("“you” in turn 2 is A (speaker), entity 1")
    live.locator(".mention").last.click()
    choices = live.locator("#why li").evaluate_all(
        "all => all.map((li) => [...li.querySelectorAll('.score')].map((s) => s.textContent))"
    )
    scores = [[float(score.replace("−", "-")) for score in rows] for rows in choices]
    assert all(total == pytest.approx(sum(rows), abs=0.03) for total, *rows in scores if rows)
    expect(live.locator("#why")).to_contain_text(f"leads by {scores[0][0] - scores[1][0]:.2f}")
    expect(live.get_by_role("link", name="“the map” in turn 3")).to_be_visible()


def test_an_errors_verdict_and_its_mention_are_in_view_and_the_keys_link_leads_on(live, tmp_path):
    filler = "A: Okay.\nB: Yes.\n" * 15
    (tmp_path / "a.txt").write_text(
        f"# entities = inline\nA: {{The van|1}} left.\n{filler}A: {{A dog|2}} saw {{it|1}}.\n"
    )
    open_file(live, tmp_path / "a.txt")
    show(live, "Salience rules")
    live.locator("#copy").evaluate("button => button.closest('details').open = true")
    for follow in (live.locator("#why .key").click, lambda: click_arc(live, "#arcs path.key")):
        live.locator("#copy").scroll_into_view_if_needed()
        live.keyboard.press("e")
        for part in (".selected", "#why .error"):
            expect(live.locator(part)).to_be_in_viewport(ratio=1)
        expect(live.locator(".mention").first).not_to_be_in_viewport()
        follow()
        expect(live.locator(".mention").first).to_be_in_viewport(ratio=1)


def click_arc(page, selector):
    page.mouse.click(
        *page.locator(selector).evaluate(
            """(path) => {
                const point = path.getPointAtLength(30).matrixTransform(path.getScreenCTM());
                return [point.x, point.y];
            }"""
        )
    )


def test_a_match_deep_in_a_long_turn_comes_into_view(live):
    show(live, "Salience rules")
    resolve(live, "A: " + ("so on and so forth " * 200 + "needle ") * 2 + "so on " * 400)
    live.fill("#search", "needle")
    for count in ("1 of 2", "2 of 2"):
        expect(live.locator("#matches")).to_have_text(count)
        assert live.evaluate(
            """() => {
                const [range] = CSS.highlights.get("match");
                const { left, top, height } = range.getBoundingClientRect();
                return document.elementFromPoint(left + 2, top + height / 2)?.matches(".bubble");
            }"""
        )
        live.press("#search", "Enter")


def test_on_a_phone_the_sheet_leaves_its_mention_in_view_and_closes_on_an_edit(live):
    live.set_viewport_size({"width": 380, "height": 700})
    show(live, "Salience rules")
    live.locator(".mention").last.click()
    expect(live.locator("#sheet")).to_have_css("position", "fixed")
    mention, sheet = (live.locator(part).bounding_box() for part in (".selected", "#sheet"))
    assert 0 <= mention["y"] < sheet["y"] - mention["height"]
    live.press("#text", "x")
    expect(live.locator("#sheet")).to_have_css("position", "static")


def test_each_mark_judges_the_arc_that_is_drawn_and_keys_find_the_errors(live):
    open_file(live, EXAMPLE)
    show(live, "Salience rules")
    expect(live.locator("#scores")).to_contain_text("missed")
    arcs = live.evaluate(
        """() => boxesInOrder().map((box) => {
            select(box.dataset.key);
            const arc = document.querySelector("#arcs .winner");
            return [box.dataset.key, box.matches(".wrong"), arc?.dataset.to];
        })"""
    )
    gold, _ = describe_entities(as_messages(next(read_documents(EXAMPLE)))[1])
    entity = {f"{m.message}.:{m.start}-{m.end}": e.id for e in gold for m in e.mentions}
    marks = [(wrong, entity.get(key, 0) != entity.get(to, 1)) for key, wrong, to in arcs if to]
    assert set(marks) == {(True, True), (False, False)}
    press(live, "Next error")
    errors = live.locator(".mention.wrong, .mention.missed")
    live.keyboard.press("e")
    expect(errors.nth(1)).to_be_focused()
    live.locator(".mention.missed").first.press("Enter")
    expect(live.locator("#why")).to_contain_text("Missed. The key's entity")
    chain = live.locator('.mention[data-label="1"]')
    chain.first.press("Enter"), live.keyboard.press("n")
    expect(chain.nth(1)).to_be_focused()


def test_a_files_bridging_and_deixis_are_drawn_apart_from_identity(live, tmp_path):
    (tmp_path / "a.conllua").write_text(RELATED)
    open_file(live, tmp_path / "a.conllua")
    expect(live.locator(".related")).to_have_text(["Doors", "That"])
    for index, (kind, said) in enumerate(
        [("bridges-to", "“Houses”"), ("stands-for", "“Houses creak”")]
    ):
        live.locator(".related").nth(index).click()
        expect(live.locator(f"#arcs path.{kind}")).to_have_count(1)
        expect(live.locator(f"#why .{kind}")).to_contain_text(said)


def test_the_models_layers_are_drawn_and_outlast_a_correction(live, tmp_path):
    resolve(live, "A: I walked up to an old house in Leeds.\nB: The door was open.")
    live.locator(".related").click()
    expect(live.locator("#why .bridges-to")).to_contain_text(
        "It bridges to “an old house in Leeds”"
    )
    correct(live, 0, "Delete")
    expect(live.locator(".mention")).to_have_count(3)
    (saved,) = read_documents(download(live, tmp_path))
    ((anaphor, anchor, _),) = saved.bridges
    assert [saved.words[saved.heads[span]] for span in (anaphor, anchor)] == ["door", "house"]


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
    resolve(live, MAP)
    live.focus("#singletons")
    live.keyboard.press("Tab")
    for key, text in (("Home", "I"), ("ArrowRight", "you"), ("ArrowRight", "the map")):
        live.keyboard.press(key)
        expect(live.locator(".selected:focus")).to_have_text(text)
    live.keyboard.press("Escape")
    expect(live.locator("#arcs path")).to_have_count(0)


def test_an_opened_file_is_scored_and_a_bad_one_is_explained(live, tmp_path):
    open_file(live, EXAMPLE)
    expect(live.locator("#document option")).to_have_count(2)
    show(live, "Model")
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
    live.fill("#text", transcript)
    live.click("#reading summary")
    for load in (
        lambda: live.select_option("#layout", "transcript"),
        lambda: live.goto((tmp_path / "t.html").as_uri()),
    ):
        load()
        expect(live.locator(".speaker").first).to_have_text("<img src=x onerror=hacked=1>")
        expect(live.locator("#dialogue")).to_contain_text(HOSTILE)
        assert live.evaluate("window.hacked") is None and live.locator("img").count() == 0


def test_a_meeting_of_1000_turns(live):
    show(live, "Salience rules")
    live.context.grant_permissions(["clipboard-write"])
    meeting = "A: Okay.\nB: Yes.\n" * 499 + "A: The lamp broke.\nB: Fix it."
    live.evaluate("text => navigator.clipboard.writeText(text)", meeting)
    for keys in ("ControlOrMeta+a", "ControlOrMeta+v", "ControlOrMeta+Enter"):
        live.press("#text", keys)
    expect(live.locator(".turn")).to_have_count(1000)
    live.locator(".mention").last.click()
    expect(live.locator("#why .winner")).to_contain_text("The lamp")
    expect(live.locator("#arcs .winner")).to_be_in_viewport()


def test_a_server_with_a_key_and_no_rewriter_that_goes_away(page, tmp_path):
    with Server(tmp_path, "--model", "salience", "--api-key", "k", "--no-rewriter") as server:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
        for key, message in (("ключ", "That API key is not valid."), ("k", "")):
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect(page.locator("#error")).to_have_text(message)
        expect(page.locator(".turn")).to_have_count(3)
        expect(page.locator("#no-rewriter")).to_be_visible()
        expect(page.locator("#snippet")).to_contain_text("/v1/resolve")
    resolve(page, MAP)
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
