"""Labelled turns as the generator's subwords, and their order in a stage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.prompt import TURN_SUBWORDS, History, Prompter, Turn
from dialcoref.model.rewriting.result import KINDS
from dialcoref.model.rewriting.spelling import END, Ids, atoms
from dialcoref.model.rewriting.vocabulary import can_spell, subwords, vocabulary_of
from dialcoref.model.training.rewriter.labels import LabelledTurn, Situation
from dialcoref.model.training.rewriter.options import RewriteCorpus
from dialcoref.ua_format.chats.messages import Message

_MOST_TURNS_A_READING = 10
_FOOTER_SHARE, _OPENING_SHARE, _ORPHAN_SHARE = 0.08, 0.12, 0.05
_FOOTERS = (
    "Please check with a qualified adviser before you act on this.",
    "This answer was produced automatically and may be out of date.",
    "For more help, contact our support team or visit the help centre.",
    "Always consult your doctor or pharmacist.",
    "Terms and conditions apply.",
    "Was this answer helpful?",
    "Let me know if you have any other questions!",
    "Based on: Knowledge Base article 2041, Staff Handbook (2023 edition).",
    "Note: I am a virtual assistant, and my information may be incomplete.",
    "Prices and availability are subject to change without notice.",
    "Found in: product-guide.pdf, page 12; FAQ.",
    "Your conversation may be recorded for quality and training purposes.",
)


class Target(NamedTuple):
    turn: Ids
    kinds: tuple[int, ...]
    rewrite: Ids
    """Empty where only the kind is taught."""


class Example(NamedTuple):
    history: Ids
    targets: tuple[Target, ...]
    allowed: Ids
    """The subwords that a rewrite could have."""
    is_shared: bool = False

    @property
    def size(self) -> int:
        return len(self.history) + sum(len(t.turn) + len(t.rewrite) for t in self.targets)


def varied(situation: Situation, spelt_out_share: float, random: Random) -> Iterator[Situation]:
    """It with some noise, and now and then what it teaches of a chat's first turn."""
    history, turns = situation.history, situation.turns
    if history and history[-1].role == "assistant" and random.random() < _FOOTER_SHARE:
        footed = f"{history[-1].text}\n\n{random.choice(_FOOTERS)}"
        history = (*history[:-1], Message("assistant", history[-1].name, footed))
    # A rewrite needs nothing more, and differs from its turn in nothing else.
    spelt_out = [
        LabelledTurn(Message("user", turn.message.name, turn.rewrite), turn.rewrite, "full")
        for turn in turns
        if turn.label in ("pronoun", "implied", "ellipsis") and random.random() < spelt_out_share
    ]
    yield replace(situation, history=history, turns=(*turns, *spelt_out))
    first = [
        replace(turn, label="unknown")
        for turn in turns
        if turn.label in ("pronoun", "pick") and random.random() < _ORPHAN_SHARE
    ]
    if len(history) == 2 and turns[0].label and random.random() < _OPENING_SHARE:
        is_foreign = all(turn.label == "foreign" for turn in turns)
        first += [LabelledTurn(history[0], history[0].text, "new")] * (not is_foreign)
    if first and history:
        yield Situation(situation.chat, (), tuple(first))


def _example(
    prompter: Prompter, history: History, read: Sequence[tuple[LabelledTurn, Turn]]
) -> Example:
    speller = prompter.speller
    words = vocabulary_of(speller, history, [turn for _, turn in read])
    targets = []
    for labelled, turn in read:
        spelt = list(map(speller.of, atoms(labelled.rewrite)))
        is_taught = (
            labelled.kinds == ("follow_up",)
            and len(spelt) <= TURN_SUBWORDS * 2
            and len(turn.words) == len(atoms(labelled.text))
            and (labelled.is_free or all(can_spell(words, ids) for ids in spelt))
        )
        rewrite = (*(id for ids in spelt for id in ids), END) if is_taught else ()
        targets.append(Target(turn.ids, tuple(map(KINDS.index, labelled.kinds)), rewrite))
    needed = any(target.rewrite for target in targets)
    return Example(history.ids, tuple(targets), (END, *sorted(subwords(words))) if needed else ())


def examples(situation: Situation, prompter: Prompter, is_shared: bool) -> Iterator[Example]:
    seen = [*(Message(content=text) for text in situation.context), *situation.history]
    most = _MOST_TURNS_A_READING if is_shared else 1
    for start in range(0, len(situation.turns), most):
        turns = situation.turns[start : start + most]
        speaker = turns[0].message.speaker
        wanted = set().union(*(terms(turn.text) for turn in turns))
        history = prompter.history(seen, len(situation.context), speaker, wanted)
        read = [(turn, prompter.turn(len(seen), turn.message)) for turn in turns]
        yield _example(prompter, history, read)._replace(is_shared=is_shared)


def prepared(
    order: Iterable[tuple[str, Situation]],
    corpora: Mapping[str, RewriteCorpus],
    read: Mapping[str, Sequence[Situation]],
    prompter: Prompter,
    seed: str,
    shares_history: bool,
) -> list[Example]:
    """`order` has each situation with its corpus' name, and `read` all that each corpus has."""
    random, found = Random(seed), list[Example]()
    for name, situation in order:
        corpus = corpora[name]
        if corpus.digression_share and random.random() < corpus.digression_share:
            other = random.choice(read[corpus.digression_from or name])
            situation = replace(situation, history=other.history[:2] + situation.history)
        for own in varied(situation, corpus.spelt_out_share, random):
            found += examples(own, prompter, shares_history)
    if not shares_history:  # Or a step would have the turns of one chat alone.
        random.shuffle(found)
    return found


def in_steps(order: Iterable[Example], step_subwords: int) -> list[list[Example]]:
    steps: list[list[Example]] = []
    size = step_subwords
    for example in order:
        if size >= step_subwords:
            steps.append([])
            size = 0
        steps[-1].append(example)
        size += example.size
    return steps
