"""`dialcoref rewrite` and `dialcoref evaluate` on a team's own log."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dialcoref import Rewrite
from dialcoref.service.evaluation.comparison import compare
from dialcoref.service.evaluation.plot import curve_svg
from dialcoref.service.evaluation.report import report
from tests.support import chat, environment, run

RULES = ("--model", "salience")
LAMP = chat("The lamp broke.", "Fix it.")


def as_lines(*values):
    return "".join(f"{v if isinstance(v, str) else json.dumps(v)}\r\n" for v in values)


def test_rewrite_reports_bad_lines_and_keeps_the_fields_of_the_others(tmp_path):
    first = {"id": "a", "messages": LAMP, "tenant": {"id": 7}, "source": "web"}
    chain = {"chat_history": LAMP[:1], "input": "Sell it."}
    text = as_lines('{"messages": [{"ro', first, "", {"messages": [3]}, chain, first)
    log = tmp_path / "log.jsonl"
    log.write_bytes(text.encode("utf-8-sig") + '{"input": "é"}'.encode("latin-1"))
    done = run("rewrite", log, *RULES, status=1)
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert [(line["id"], line["text"]) for line in lines] == [
        ("a", "Fix the lamp."),
        ("log-4", "Sell the lamp."),
        ("a", "Fix the lamp."),
    ]
    kept = {key: lines[0].get(key) for key in ("tenant", "source", "input_source", "messages")}
    assert kept == {"tenant": {"id": 7}, "source": "model", "input_source": "web", "messages": None}
    for cause in ("line 1: not valid JSON", "line 4: `messages[0]`", "line 7: this is not UTF-8"):
        assert f"log.jsonl, {cause}" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        as_lines({"messages": LAMP}),
        json.dumps({"messages": LAMP}, indent=1),
        as_lines(*LAMP),
        "A: The lamp broke.\nB: Fix it.\n",
    ],
    ids=["a line", "indented", "a message a line", "transcript"],
)
def test_jsonl_gives_a_line_for_one_chat(text):
    (line,) = run("rewrite", "--jsonl", *RULES, stdin=text).stdout.splitlines()
    assert json.loads(line)["text"] == "Fix the lamp." and "id" in json.loads(line)


def compared(text, reference, confidence=0.9, kind=None):
    fields = {"changed": True, "message": 1, "verdict": "rewritten", "edits": [], "unresolved": []}
    rewrite = Rewrite(text=text, confidence=confidence, kind=kind, **fields)
    history = "Shipping to Canada is $9. Please ask if you need information."
    return compare(1, history, "and mexico", rewrite, reference)


@pytest.mark.parametrize(
    ("text", "reference", "missing", "extra"),
    [
        ("shipping to mexico", "Please give information on the cost of shipping to Mexico", [], []),
        ("and mexico", "How much is shipping to Mexico?", ["shipping"], []),
        ("shipping to canada and mexico", "Shipping to Mexico?", [], ["canada"]),
        ("shipping", "Shipping to Mexico?", ["mexico"], []),
        ("and mexico", "Versand", ["versand"], []),
    ],
)
def test_only_the_chats_own_terms_make_a_difference(text, reference, missing, extra):
    found = compared(text, reference)
    assert (found.missing, found.extra) == (missing, extra)


def test_the_curve_the_threshold_and_the_worst_cases():
    right, wrong = "shipping to mexico", "and mexico"
    answers = [
        (right, 0.95),
        (wrong, 0.85),
        (right, 0.8),
        (right, 0.73),
        (wrong, 0.6),
        (wrong, 0.2),
    ]
    turns = [compared(text, right, confidence) for text, confidence in answers]
    turns += [compared(wrong, right, 0.99, "about_answer")] * 2
    found = report("<m>", turns, 0, unsure_below=0.5, max_wrong=25, most_worst=5)
    assert (found.turns, found.saved, found.wrong) == (8, 62.5, 40)
    curve = {point.unsure_below: (point.saved, point.wrong) for point in found.curve}
    assert [curve[at] for at in (0, 0.73, 0.8, 1)] == [(75, 50), (50, 25), (37.5, 33.3), (0, 0)]
    assert (found.recommended.unsure_below, found.recommended.wrong_at_most) == (0.73, 80.6)
    assert [case.confidence for case in found.worst] == [0.85, 0.6]
    assert report("m", turns[1:], 0, 0.5, 10, 5).recommended is None
    labels = list(ElementTree.fromstring(curve_svg(found)).itertext())
    assert {"0.73 recommended", "0.5 now"} <= set(labels)


def test_evaluate_agrees_with_the_verdicts_and_needs_no_torch(tmp_path, resolver):
    chats = [LAMP, chat("Hello.", "Where are they?"), chat("Hello.", "Do you sell tents?")]
    rewrites = [resolver.rewrite(messages, unsure_below=0.6) for messages in chats]
    pairs = [{"messages": m, "rewrite": r.text} for m, r in zip(chats, rewrites, strict=True)]
    (tmp_path / "log.jsonl").write_text(as_lines(*pairs))
    program = (
        "import sys; sys.modules['torch'] = None; import dialcoref.service.cli.main as m; m.main()"
    )
    arguments = "evaluate log.jsonl --json --plot curve.svg --unsure-below 0.6 --device cpu".split()
    printed = subprocess.check_output(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, env=environment()
    )
    found, saved = json.loads(printed), sum(rewrite.verdict != "unsure" for rewrite in rewrites)
    assert (found["turns"], found["saved"], found["wrong"]) == (3, round(100 * saved / 3, 1), 0)
    assert ElementTree.parse(tmp_path / "curve.svg").getroot().tag.endswith("svg")


def test_evaluate_prints_the_differences_and_passes_over_a_bad_line():
    pairs = [{"messages": LAMP, "rewrite": text} for text in ("Fix the lamp", None, "Fix \x1b[1m")]
    done = run("evaluate", "-", *RULES, stdin=as_lines(*pairs), status=1)
    assert "saves 100.0% of 2 calls" in done.stdout and "50.0% of the saved" in done.stdout
    assert "Line 3" in done.stdout and "\x1b" not in done.stdout
    assert "line 2: `rewrite`" in done.stderr
