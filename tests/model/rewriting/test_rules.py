"""The rewriting rules alone, on given entities."""

from dataclasses import replace

import pytest

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released.rules import rewrite
from dialcoref.ua_format.reading import parse_document


def rewritten(transcript, confidences=None, threshold=0.5):
    document = parse_document(f"# entities = inline\n{transcript}\n", "transcript")
    if confidences:
        document = document.with_entities([replace(document.entities[0], confidences=confidences)])
    return rewrite(Chat.ending(document), threshold)


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        (
            "A: {The tenants|1} called.\nB: {{Their|1} boiler|2} broke.",
            "The tenants' boiler broke.",
        ),
        ("A: {The men|1} left.\nB: Is {{their|1} car|2} here?", "Is the men's car here?"),
        ("A: {James|1} left.\nB: Is {{his|1} car|2} here?", "Is James's car here?"),
        ("A: {Mira|1} sold {{her|1} bike|2}.\nB: Was {it|2} red?", "Was Mira's bike red?"),
        ("A: {Mira|1} rang.\nB: Give {her|1} {{her|1} keys|2}.", "Give Mira Mira's keys."),
        ("A: {{Mira's|1} bike|2} broke.\nB: Call {her|1}.", "Call Mira."),
        ("A: {Mary|1} met {John|2}.\nB: {They|3=1+2} left.", "Mary and John left."),
        ("A: I got {a lamp|1}.\nB: {It|1}'s been on.", "The lamp has been on."),
        ("A: Buy {the pears|1}.\nB: {They|1}’re ripe.", "The pears are ripe."),
        ("A: I got {an iPad|1}.\nB: Is {that one|1} new?", "Is the iPad new?"),
        ("A: {My dentist|1} is {Dr. Li|1}.\nB: Call {her|1}.", "Call Dr. Li."),
        ("A: {{My|a} van|1} broke.\nB: Sell {it|1}.", "Sell your van."),
        ("A: {{My|a} van|1} broke.\nA: Sell {it|1}.", "Sell my van."),
        ("A: Try {the **Aster 13**|1}.\nB: Is **{it|1}** light?", "Is **the Aster 13** light?"),
    ],
)
def test_replacements(transcript, expected):
    result = rewritten(transcript)
    assert (result.text, result.changed, result.unresolved) == (expected, True, [])


@pytest.mark.parametrize(
    ("transcript", "unresolved"),
    [
        ("A: {We|1} moved.\nA: {{Our|1} sofa|2} didn't fit.", []),
        ("A: {It|-}'s raining", []),
        ("A: {Mira|1} sold {her|1} bike {herself|1}.", []),
        ("A: {It|1} broke.\nB: Fix {it|1} and {the blue one|2}.", ["it", "the blue one"]),
        ("A: {{His|2} van|1} broke.\nB: Sell {it|1}.", ["it"]),
        ("A: Where are they?", ["they"]),
    ],
)
def test_what_is_left_alone(transcript, unresolved):
    result = rewritten(transcript)
    assert not result.changed and [span.text for span in result.unresolved] == unresolved


def test_an_edit_is_no_surer_than_the_pronouns_that_it_rests_on():
    transcript = "A: {The lamp|1} came. {It|1} buzzes.\nB: Return {it|1}."
    assert rewritten(transcript, (1, 0.6, 0.99)).edits[0].confidence == 0.6
    assert rewritten(transcript, (1, 0.6, 0.99), threshold=0.7).unresolved[0].text == "it"
