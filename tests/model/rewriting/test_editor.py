"""The editor, in the `small` of the last release that had one."""

import io
import subprocess
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import Resolver
from dialcoref.model.english.terms import terms
from tests.support import ROOT, chat, talk, unavailable

FILLER = "Prices vary by season, and reviewers rarely agree on the details. " * 55


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    command = ["git", "archive", "f3a3509:model/shipped/small"]
    archived, folder = (
        subprocess.run(command, cwd=ROOT, capture_output=True),
        tmp_path_factory.mktemp("editor"),
    )
    if archived.returncode:
        unavailable("this clone lacks the history with the released `small`")
    with tarfile.open(fileobj=io.BytesIO(archived.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return Resolver(folder)


@pytest.mark.parametrize(
    ("turns", "wanted"),
    [
        (
            "What is the population of Lisbon? / About 550,000. / What about Porto?",
            "the population of Porto",
        ),
        (
            "I am looking at the Ford Focus. / A good choice. / How big is the boot?",
            "the boot of the Ford Focus",
        ),
        ("I want to visit Kyoto in May. / A good time. / What can I eat there?", "eat in Kyoto"),
        (
            "My order is late. / You could cancel and reorder with express shipping. / "
            "How do I do that?",
            "How do I cancel and reorder with express shipping?",
        ),
        (
            "Name some databases. / 1. Postgres\n2. SQLite\n3. DuckDB / Is the second one free?",
            "Is SQLite free?",
        ),
        (
            "Name some databases. / 1. Postgres 2. SQLite 3. DuckDB / Is the last one free?",
            "Is DuckDB free?",
        ),
        (
            "Show me the old invoice. / Here it is. / Now show me the new invoice. / "
            "Here it is. / Can I print it?",
            "Can I print the new invoice?",
        ),
        (
            f"Tell me about the Leica Q3. / {FILLER} / Is it waterproof?",
            "Is the Leica Q3 waterproof?",
        ),
        (
            "Ana@My car makes a noise. / That sounds bad. / Raj@Is it still under warranty?",
            "Is Ana's car still",
        ),
        (
            "Who was Ada Lovelace? / Daughter of Lord Byron, she was a mathematician. / "
            "How did she die?",
            "How did Ada Lovelace die?",
        ),
        (
            "Doctor Anna Weil (Hanna Maria Weil; born 1950) is the dean. / What did she study?",
            "Anna Weil study?",
        ),
        ("Blankets made of wool are warm. / Are they washable?", "blankets"),
        ("I ate an apple. / Apple makes phones. / Who founded it?", "Who founded Apple?"),
        ("I ate at Burger King. / Nice. / Who owns it?", "Who owns Burger King?"),
        ("I support the Ravens. / Nice. / Who is its owner?", "Who is the Ravens' owner?"),
        ("Any news? / The kettle leaks. / Return it.", "Return the kettle."),
        ("Mira was here. / She's taken the car.", "Mira has taken the car."),
        ("I went to the bank. / They are closed today?", "The bank is closed today?"),
        (
            'Mira sold her "vintage" bike. / Was it expensive?',
            'Was Mira\'s "vintage" bike expensive?',
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_follow_up_is_repaired(model, turns, wanted):
    assert wanted in model.rewrite(talk(turns)).text


@pytest.mark.parametrize(
    "turns",
    [
        "Where is my money? / Your refund arrives on Friday. / Got it.",
        "Where is my money? / Your refund arrives on Friday. / Forget it.",
        'I want a lamp. / The lamp is ordered. / How do you say "I love it" in French?',
        "Check my script. / Your script sorts a list. / What does this print?\n```\nprint(1)\n```",
        "Where is my lamp? / The lamp is at your door. / Love it!",
        "Who wrote Emma? / Jane Austen. / How do volcanoes form?",
    ],
)
def test_a_turn_that_needs_nothing_is_left_alone(model, turns):
    rewrite = model.rewrite(talk(turns))
    assert (rewrite.verdict, rewrite.changed) == ("standalone", False)


def test_context_is_a_source_and_ranks_behind_what_was_said(model):
    rewrite = model.rewrite(talk("Is it dishwasher safe?"), context=["Stanley Classic flask"])
    assert "Stanley Classic flask" in rewrite.text and rewrite.edits[0].sources[0].context == 0
    rewrite = model.rewrite(
        talk("I bought a teapot. / Lovely. / Is it dishwasher safe?"),
        context=["Stanley Classic flask"],
    )
    assert "teapot" in rewrite.text and rewrite.edits[0].sources[0].message == 0


def test_a_pronoun_with_nothing_to_point_at_is_unsure(model):
    rewrite = model.rewrite(talk("Where are they?"))
    assert (rewrite.verdict, rewrite.changed) == ("unsure", False) and rewrite.confidence < 0.5


def test_a_huge_turn_costs_a_few_windows_and_says_what_it_passed_over(model, monkeypatch):
    backend, windows = model._model.rewriter()._backend, []
    encode = backend.encode
    monkeypatch.setattr(backend, "encode", lambda ids: windows.append(ids) or encode(ids))
    rewrite = model.rewrite(chat("Mira came.", "She is here. " * 600))
    assert len(windows) == 6 and rewrite.verdict == "unsure" and rewrite.unresolved[-1].start > 3000


WORDS = [
    *"it they that the lamp Mira her and about what , . ? 's \" ( ) 🎉 ** ` 1. second one".split(),
    "\n",
]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=9).flatmap(
    lambda w: st.sampled_from([" ".join(w), "".join(w)])
)


@given(st.lists(TEXTS, min_size=1, max_size=4), st.lists(TEXTS, max_size=1))
def test_edits_give_the_text_and_invent_nothing(model, turns, context):
    rewrite = model.rewrite(chat(*turns), context=context)
    text = turns[-1]
    for edit in reversed(rewrite.edits):
        assert text[edit.start : edit.end] == edit.text
        text = text[: edit.start] + edit.replacement + text[edit.end :]
        assert all(term in " ".join([*turns, *context]).lower() for term in terms(edit.replacement))
    assert text == rewrite.text and 0 <= rewrite.confidence <= 1
    assert (rewrite.verdict == "unsure") == bool(rewrite.unresolved)
