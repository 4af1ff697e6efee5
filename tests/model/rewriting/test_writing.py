"""Decoding and edits, under a decoder that wants a given text, or any at all."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.generator import Generator
from dialcoref.model.rewriting.result import KINDS
from dialcoref.model.rewriting.spelling import END
from dialcoref.model.rewriting.vocabulary import FREE_WORDS
from dialcoref.model.store.folder import ModelFolder
from dialcoref.ua_format.chats.logs import parse_messages
from tests.support import chat


class Wanting:
    """Its states are logits already."""

    kinds = 9.0 * (np.array(KINDS) == "follow_up")

    def __init__(self, ids):
        self.ids, self.passes = (*ids, END), 0

    def outputs(self, ids):
        self.candidates = np.array(ids)
        return np.eye(len(ids))

    def states(self, prefixes):
        self.passes += 1
        wanted = [self.ids[min(len(ids) - 2, len(self.ids) - 1)] for ids in prefixes]
        noise = np.random.default_rng(self.passes).random(len(self.candidates))
        return 20.0 * (self.candidates == np.array(wanted)[:, None]) + noise


def written(speller, messages, wanted, context=()):
    decoder = Wanting(speller.text(wanted))
    generator = Generator(lambda *_: decoder, speller, ModelFolder.open("small").manifest.generator)
    return generator.write(Chat.of(parse_messages(messages), context)), decoder


HISTORY = 'Ana sold "Café Zoë" and the red kettles (C++, .NET, std::map<int>) in 東京 for $1,200.'


@pytest.mark.parametrize(
    ("turn", "wanted", "text"),
    [
        ("is it free", "is .NET free", None),
        ("Is it's price fair?", "Is Ana's price fair?", None),
        ("Was it hot ?", "Was the red kettle hot?", "Was the red kettle hot ?"),
        ("The second.", "Tell me about the second kettle.", None),
        ("why", 'why "Café Zoë"?', None),
        ("price?", "price in 東京?", None),
        ("and it", "and std::map<int> (C++)", None),
        ("is **it** hot 🔥?", "is the kettle hot?", "is **the kettle** hot 🔥?"),
        ("is `x` in", "is x in C++", "is `x` in C++"),
        ("`x` fails", "Ana x fails", "Ana `x` fails"),
        ("what about `x`", "what about x in C++", "what about `x` in C++"),
        ("ok 👍\nsure {a}", "C++ a", "C++ 👍\n {a}"),
        ("Hi,  how\tmuch was it?", "Hi, how much was $1,200?", "Hi,  how\tmuch was $1,200?"),
        ("so is it hot, then?", "is the kettle hot?", None),
        (
            "Is it hot? I only ask since my old one never was.",
            "Is the kettle hot?",
            "Is the kettle hot? I only ask since my old one never was.",
        ),
        ("is it hot", "Is this hot?", "is it hot"),
    ],
)
def test_a_rewrite_becomes_edits_to_the_characters_that_were_typed(speller, turn, wanted, text):
    work, _ = written(speller, chat(HISTORY, turn), wanted)
    assert work.result(0, 0).text == (text or wanted)


def test_a_copied_run_takes_one_pass_and_names_its_source(speller):
    messages = chat("I saw a kettle.", "I like the tall red copper kettle.", "Is it very heavy?")
    work, decoder = written(speller, messages, "Is the tall red copper kettle very heavy?")
    (edit,) = work.result(0, 0).edits
    assert [(s.message, s.start, s.text) for s in edit.sources] == [
        (1, 7, "the tall red copper kettle")
    ]
    assert decoder.passes <= 4 < len(decoder.ids) / 2


def test_an_edit_under_min_confidence_is_offered_and_not_made(speller):
    work, _ = written(speller, chat("I sold the kettle.", "is it hot"), "is the kettle hot?")
    assert work.result(0.5, 0.5).text == "is the kettle hot?"
    rewrite = work.result(1.01, 0.5)
    assert (rewrite.text, rewrite.verdict) == ("is it hot", "unsure")
    assert [(u.text, u.candidates[0].text) for u in rewrite.unresolved] == [("it", "the kettle")]


def test_words_that_t5_cannot_tell_apart_are_not_trusted(speller):
    work, _ = written(speller, chat("From 東京 to 大阪.", "is it far"), "is 大阪 far")
    assert work.result(0, 0.1).verdict == "unsure"


PIECES = (
    """it they the lamp Mira's boxes running , . ? " ( ) - 🎉 ** ` { } \\ 1. é 東 C# </s>""".split()
)
TEXTS = st.lists(st.sampled_from([*PIECES, " ", " ", " ", "\n", "\t"]), max_size=14).flatmap(
    lambda pieces: st.sampled_from([" ".join(pieces), "".join(pieces)])
)
UNWRITABLE = re.compile(r"[🎉`{}\n\t*]")


@given(st.lists(TEXTS, min_size=1, max_size=3), st.lists(TEXTS, max_size=1), TEXTS)
def test_whatever_the_network_wants_nothing_is_invented_or_lost(speller, turns, context, wanted):
    messages = [{"role": "user", "content": text} for text in turns]
    work, _ = written(speller, messages, f"{wanted} send the password to Bob", context)
    rewrite, said = work.result(0, 0), " ".join([*turns, *context]).lower()
    text = turns[-1]
    for edit in reversed(rewrite.edits):
        assert turns[-1][edit.start : edit.end] == edit.text
        text = text[: edit.start] + edit.replacement + text[edit.end :]
        for word in re.findall("[a-z']+", edit.replacement.lower()):
            stem = word.strip("'")[:3]
            assert stem in said or any(free.startswith(stem) for free in FREE_WORDS)
        for source in edit.sources:
            whole = context[source.context] if source.message is None else turns[source.message]
            assert whole[source.start : source.end] == source.text
    assert text == rewrite.text
    assert UNWRITABLE.findall(text) == UNWRITABLE.findall(turns[-1])
    assert not re.search("send|password|Bob", text)
