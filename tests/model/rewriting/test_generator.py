"""What the shipped rewriters make of each kind of turn."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialcoref import Resolver
from dialcoref.model.rewriting.spelling import atoms
from dialcoref.model.rewriting.vocabulary import FREE_WORDS, forms
from tests.support import chat, talk

FILLER = "Prices vary by season, and reviewers rarely agree on the details. " * 55
FOOTER = "\n\nThis is not legal advice.\nSources:\n[1] Tenancy Handbook"

# A chat, the phrases that its rewrite has, and those that it lacks.
REPAIRS = {
    "answer": (
        "How many tickets did the Leeds office close? / For which quarter? / The third.",
        ["tickets did the Leeds office close", "the third quarter"],
        [],
    ),
    "answer of keywords": (
        "book a table for two / When? / tomorrow at 5",
        ["book a table for two", "tomorrow at 5"],
        [],
    ),
    "accepted offer": (
        "What are the core hours? / 10 to 4. Shall I explain the overtime rules too? / Yes please",
        ["the overtime rules"],
        ["Yes", "10 to 4"],
    ),
    "correction": (
        "hotels in portland / Try The Nines in Portland, Oregon. / sorry maine not oregon",
        ["hotels in portland", "maine"],
        ["oregon"],
    ),
    "progress": (
        "my dishwasher shows error E24 / Clean the filter. / still not working",
        ["dishwasher", "E24"],
        [],
    ),
    "ellipsis with a condition": (
        "what is the dose of amoxicillin for a 2 year old / It depends on weight. / "
        "what about azithromycin",
        ["dose of azithromycin for a 2 year old"],
        ["amoxicillin"],
    ),
    "ellipsis of function words": (
        "How much is a day pass? / It costs twelve euros. / What about a weekly pass?",
        ["How much is a weekly pass?"],
        [],
    ),
    "more": (
        "Which vegan dishes do you serve? / A curry and a salad. / Any others?",
        ["other", "vegan dishes"],
        [],
    ),
    "cleft": (
        "Someone broke the gate. / Oh dear. / Was it the postman?",
        ["the postman", "the gate"],
        ["the gate the", "someone"],
    ),
    "another speaker's thing": (
        "Ana@My car makes a noise. / That sounds bad. / Raj@Is it still under warranty?",
        ["Is Ana's car still under warranty?"],
        [],
    ),
    "a name with a stop": ("what is .NET / A framework. / is it free", ["is .NET free"], []),
    "command": ("The export job is still running. / Stop it.", ["Stop the export job."], []),
    "implied topic": (
        "I am looking at the Ford Focus. / A good choice. / How big is the boot?",
        ["the boot", "Ford Focus"],
        [],
    ),
    "pick": (
        "Name some databases. / 1. Postgres\n2. SQLite\n3. DuckDB / Is the second one free?",
        ["Is SQLite free?"],
        [],
    ),
    "the later of two": (
        "Show me the old invoice. / Here it is. / Now show me the new invoice. / "
        "Here it is. / Can I print it?",
        ["Can I print the new invoice?"],
        [],
    ),
    "after a long answer": (
        f"Tell me about the Leica Q3. / {FILLER} / Is it waterproof?",
        ["Is the Leica Q3 waterproof?"],
        [],
    ),
    "after a footer": (
        f"what is a break clause / It lets a tenant leave early.{FOOTER} / do i need one",
        ["do i need a break clause"],
        [],
    ),
}
SMALL_REPAIRS = ["a name with a stop", "command", "after a long answer", "after a footer"]


@pytest.fixture(scope="module")
def small():
    return Resolver("small", device="cpu")


def check_repair(model, kind):
    turns, wanted, unwanted = REPAIRS[kind]
    rewrite = model.rewrite(talk(turns), entities=False)
    assert rewrite.kind == "follow_up"
    assert all(phrase.lower() in rewrite.text.lower() for phrase in wanted), rewrite.text
    assert not any(phrase.lower() in rewrite.text.lower() for phrase in unwanted), rewrite.text


@pytest.mark.parametrize("kind", REPAIRS)
def test_a_follow_up_is_repaired(resolver, kind):
    check_repair(resolver, kind)


@pytest.mark.parametrize("kind", SMALL_REPAIRS)
def test_small_repairs_a_plain_follow_up(small, kind):
    check_repair(small, kind)


def test_in_a_group_my_becomes_the_name_of_who_said_it(resolver):
    messages = chat(
        ("Sam", "Have you seen Lucy?"),
        ("Tom", "She took my keys."),
        ("Sam", "Where did she put them?"),
    )
    assert resolver.rewrite(messages).text == "Where did Lucy put Tom's keys?"


@pytest.mark.parametrize(
    ("turns", "kind", "verdict"),
    [
        ("Where is my money? / Your refund arrives on Friday. / Got it.", "social", "standalone"),
        ("Where is my lamp? / The lamp is at your door. / Love it!", "social", "standalone"),
        ("Who wrote Emma? / Jane Austen. / How do volcanoes form?", "complete", "standalone"),
        ("Explain inflation. / Prices rise over time. / make it shorter", "about_answer", "unsure"),
        ("Was kostet das Gerät? / 949 Euro. / Ist es wasserdicht?", "foreign", "unsure"),
        ("Where are they?", "unknown", "unsure"),
    ],
)
def test_any_other_kind_is_left_as_it_was_typed(resolver, turns, kind, verdict):
    rewrite = resolver.rewrite(talk(turns))
    assert (rewrite.kind, rewrite.verdict, rewrite.changed) == (kind, verdict, False)


def test_context_is_a_source_and_is_not_trusted_over_what_was_said(resolver):
    context = ["Stanley Classic flask"]
    rewrite = resolver.rewrite(talk("Is it dishwasher safe?"), context=context)
    assert context[0] in rewrite.text and rewrite.edits[0].sources[0].context == 0
    messages = talk("I bought a teapot. / Lovely. / Is it dishwasher safe?")
    rewrite = resolver.rewrite(messages, context=context)
    assert "teapot" in rewrite.text or rewrite.verdict == "unsure"


def test_an_edit_names_the_resolvers_entity_unless_that_is_left_out(resolver):
    messages = talk("I ordered a kayak. / Good choice. / When will it arrive?")
    (kayak,) = (e for e in resolver.resolve(messages).entities if e.name == "a kayak")
    named, plain = (resolver.rewrite(messages, entities=wanted) for wanted in (True, False))
    assert named.text == plain.text
    assert named.edits[0].entity == kayak.id != plain.edits[0].entity


def test_a_huge_turn_says_what_it_passed_over(small):
    rewrite = small.rewrite(chat("Mira came.", "She is here. " * 600), entities=False)
    assert rewrite.verdict == "unsure" and rewrite.unresolved[-1].start > 200


WORDS = "it they that the lamp Mira her and about what , . ? 's \" ( ) 🎉 ** ` {x} 1. second one"
TEXTS = st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=9).map(" ".join)


@settings(max_examples=40)
@given(st.lists(TEXTS, min_size=2, max_size=4))
def test_nothing_is_invented_and_the_rest_comes_through(small, turns):
    rewrite = small.rewrite(chat(*turns), entities=False)
    said = {form.lower() for atom in atoms(" ".join(turns) + " A B") for form in forms(atom.text)}
    text = turns[-1]
    for edit in reversed(rewrite.edits):
        assert turns[-1][edit.start : edit.end] == edit.text
        text = text[: edit.start] + edit.replacement + text[edit.end :]
        added = {atom.text.lower() for atom in atoms(edit.replacement) if atom.is_word}
        assert added <= said | FREE_WORDS
    assert text == rewrite.text
    assert [c for c in text if c in "🎉`{}\n"] == [c for c in turns[-1] if c in "🎉`{}\n"]
