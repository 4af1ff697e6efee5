"""Correcting in a real browser, over several sittings."""

import csv

from playwright.sync_api import expect

from dialcoref import read_documents, write_documents
from dialcoref.ua_format.writing import EXTENSIONS
from tests.service.playground.steps import (
    EXAMPLE,
    correct,
    download,
    labels,
    open_file,
    press,
    resolve,
    settle,
    show,
)
from tests.support import MAP

FENCE = "A: 🎉 The van hit the fence. It fell.\nB: Paint it red."


def chains(path):
    return [[[d.text(span) for span in e.spans] for e in d.entities] for d in read_documents(path)]


def corrected_fence(page):
    show(page, "Salience rules")
    resolve(page, FENCE)
    assert labels(page) == "1211"
    correct(page, 2, "Move there", "2 the fence")
    assert labels(page) == "1221"


def pick(page, title):
    option = page.locator("#example option", has_text=title).first
    page.select_option("#example", option.get_attribute("value"))
    settle(page)


def test_corrections_can_be_undone_and_downloaded_in_every_format(live, tmp_path):
    corrected_fence(live)
    for mention, action, entity, expected in [
        (1, "Merge with it", "1 The van", "1111"),
        (2, "Split from here", None, "1122"),
        (0, "Delete", None, "122"),
        (None, "Undo", None, "1122"),
    ]:
        correct(live, mention, action, entity)
        assert labels(live) == expected
    live.fill("#search", "PAIN")
    correct(live, None, "Add selected words")
    expect(live.locator(".selected")).to_have_text("Paint")
    correct(live, None, "Add selected words")
    expect(live.locator("#correct-error")).to_have_text("those words are a mention already")
    live.locator(".bubble").last.evaluate(
        "bubble => getSelection().setBaseAndExtent(bubble.lastChild, 1, bubble.lastChild, 4)"
    )
    correct(live, None, "Add selected words")
    assert labels(live) == "112324"
    for format in EXTENSIONS:
        saved = download(live, tmp_path, format)
        if format in ("csv", "tsv", "brat"):
            assert "the fence" in saved.read_text()
        else:
            assert chains(saved) == [[["The van", "the fence"], ["It", "it"], ["Paint"], ["red"]]]


def test_a_download_opens_as_it_was_and_the_model_is_a_choice(live, tmp_path):
    open_file(live, EXAMPLE)
    expect(live.locator("#scores")).to_have_text("The file's annotation")
    correct(live, 0, "Refers to nothing")
    page_labels = labels(live)
    first = download(live, tmp_path)
    before, after = read_documents(EXAMPLE), read_documents(first)
    assert [a.source.lines == b.source.lines for a, b in zip(before, after, strict=True)] == [
        False,
        True,
    ]
    open_file(live, first)
    assert labels(live) == page_labels and page_labels.startswith("∅")
    second = download(live, tmp_path / "again")
    assert (second.name, second.read_bytes()) == (first.name, first.read_bytes())
    show(live, "Salience rules")
    expect(live.locator("#scores")).to_contain_text("against the file's annotation · CoNLL F1")
    show(live, "The file's annotation")
    assert labels(live) == page_labels


def test_brats_two_files_open_together(live, tmp_path):
    write_documents(read_documents(EXAMPLE), tmp_path / "a.ann")
    open_file(live, tmp_path / "a.ann")
    expect(live.get_by_role("alert")).to_contain_text("needs its text")
    open_file(live, tmp_path / "a.txt", tmp_path / "a.ann")
    expect(live.locator("#scores")).to_have_text("The file's annotation")
    assert chains(download(live, tmp_path, "conll-ua")) == chains(EXAMPLE)


def test_a_table_numbers_and_names_entities_as_the_page_does(live, tmp_path):
    show(live, "Salience rules")
    resolve(live, "A: A cat saw the boys. They ran from a dog.")
    correct(live, 0, "Refers to nothing")
    correct(live, None, "Undo")
    rows = list(csv.DictReader(download(live, tmp_path, "csv").open(encoding="utf-8-sig")))
    assert "".join(row["entity"] for row in rows) == labels(live) == "1223"
    listed = live.locator(".entity").evaluate_all(
        "all => all.map((e) => [e.children[0].textContent, e.children[1].textContent])"
    )
    assert {(row["entity"], row["name"]) for row in rows} == set(map(tuple, listed))


def test_corrections_can_always_be_saved_and_outlast_a_reload(live, tmp_path):
    corrected_fence(live)
    expected = [[["The van", "it"], ["the fence", "It"]]]
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n")
    live.set_input_files("#file", tmp_path / "a.png")
    expect(live.get_by_role("alert")).to_have_text("a.png is not UTF-8 text.")
    assert chains(download(live, tmp_path / "image")) == expected
    live.reload()
    expect(live.locator("#scores")).to_have_text("Your corrections")
    assert labels(live) == "1221"
    live.press("#text", "x")
    assert chains(download(live, tmp_path / "typing")) == expected
    live.route("**/playground/*", lambda route: route.abort())
    rescued = download(live, tmp_path)
    expect(live.locator("#saving-note")).to_contain_text("The server cannot be reached. Only what")
    live.unroute("**/playground/*")
    press(live, "Resolve")
    expect(live.locator("#status")).to_contain_text("are kept in the list above")
    pick(live, "corrected")
    assert labels(live) == "1221"
    open_file(live, rescued)
    assert labels(live) == "1221" and chains(rescued) == expected


def test_a_typed_chat_outlasts_an_example_a_reload_and_another_tab(live, server):
    live.fill("#text", MAP)
    expect(live.locator("body")).to_have_class("stale")
    pick(live, "An ordinal")
    live.press("#text", "x")
    pick(live, "I sent you the map")
    expect(live.locator("#text")).to_have_value(MAP)
    other = live.context.new_page()
    other.goto(server.url)
    pick(other, "I sent you the map")
    other.fill("#text", FENCE)
    live.reload()
    expect(live.locator(".number")).to_have_text(["1", "2"])
    expect(live.locator("#text")).to_have_value(MAP)
    pick(live, "The van hit")
    expect(live.locator("#text")).to_have_value(FENCE)
    press(live, "Forget")
    live.reload()
    expect(live.locator("optgroup[label='Your work'] option")).to_have_count(2)


def test_two_tabs_that_correct_one_text_both_keep_their_work(live, server):
    corrected_fence(live)
    other = live.context.new_page()
    other.goto(server.url)
    expect(other.locator("#scores")).to_have_text("Your corrections")
    correct(live, 0, "Refers to nothing")
    correct(other, 3, "Delete")
    for tab, expected in ((live, "∅112"), (other, "122")):
        tab.reload()
        expect(tab.locator("#scores")).to_have_text("Your corrections")
        assert labels(tab) == expected


def test_the_text_that_an_earlier_release_kept_is_still_there(live):
    live.evaluate("text => localStorage.setItem('dialcoref draft', text)", MAP)
    live.reload()
    pick(live, "I sent you the map")
    expect(live.locator("#text")).to_have_value(MAP)


def test_controls_agree_with_the_results_after_a_cancel_a_failure_and_back(live, server):
    corrected_fence(live)
    show(live, "Salience rules")
    live.locator("#w").fill("0.9")
    expect(live.locator("#scores")).to_contain_text("against your corrections")
    settle(live)
    compared, questions = labels(live), []
    live.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    correct(live, 0, "Delete")
    assert questions[0].startswith("Drop the corrections") and labels(live) == compared
    live.route("**/playground/*", lambda route: route.abort(), times=1)
    live.get_by_label("Model", exact=True).click()
    expect(live.get_by_role("alert")).to_have_text("The server cannot be reached.")
    expect(live.get_by_label("Salience rules")).to_be_checked()
    live.goto(server.url + "/health/live")
    live.go_back()
    expect(live.locator("#scores b").first).to_have_text("salience")
    expect(live.get_by_label("Salience rules")).to_be_checked()
    expect(live.locator("#w")).to_have_value("0.9")
    assert labels(live) == compared != "1211"
    show(live, "Your corrections")
    assert labels(live) == "1221"


def test_bridges_and_deixis_can_be_corrected(live, tmp_path):
    show(live, "Salience rules")
    resolve(live, "A: I saw a house. The door fell.\nB: Fix it.")
    correct(live, 2, "Bridge to it", "2 a house")
    expect(live.locator("#why .bridges-to")).to_have_text("It bridges to “a house” in turn 1.")
    download(live, tmp_path, "transcript")
    expect(live.locator("#saving-note")).to_have_text("Saved without: bridging links.")
    for undoing in ("Remove bridge", "Merge with it"):
        correct(live, 2, undoing, "2 a house")
        expect(live.locator(".related")).to_have_count(0)
        correct(live, None, "Undo")
    live.fill("#search", "The door fell")
    correct(live, 3, "Stands for selected words")
    expect(live.locator("#why .stands-for")).to_contain_text("“The door fell”")
    (saved,) = read_documents(download(live, tmp_path, "conll-ua"))
    assert len(saved.bridges) == len(saved.deixis) == 1
    correct(live, 3, "Remove “stands for”")
    expect(live.locator(".related")).to_have_text(["The door"])
