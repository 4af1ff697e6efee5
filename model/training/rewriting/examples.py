"""From labelled chats to the steps of a stage. They follow from the seed alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.english.terms import terms
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.windows import Integers, WindowCutter
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.cues import Cues
from dialcoref.model.rewriting.decoding import filled_up
from dialcoref.model.rewriting.entities import Entities
from dialcoref.model.rewriting.excerpt import excerpt, stretches
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.rewriting.alignment import Step, Target, align, without_asides
from dialcoref.model.training.rewriting.checkpoints import OnStep
from dialcoref.model.training.rewriting.options import RewriteCorpus
from dialcoref.model.training.rewriting.pairs import UNKNOWN, LabelledChat
from dialcoref.ua_format.chats.messages import Message
from dialcoref.ua_format.document import Document

IGNORED = -100
_SHORTEST_WINDOW_SHARE = 0.45
_FIRST_TURN_SHARE = 0.3
_ABOUT_THE_SOURCE = re.compile(r"\b(?:article|interesting aspects?|section)\b", re.IGNORECASE)

Resolve = Callable[[Sequence[Document]], Iterator[Document]]


@dataclass(frozen=True)
class Example:
    ids: Integers
    given: script.ReaderInput
    """Without `hidden`."""
    is_needy: bool
    is_exact: bool
    actions: Integers  # [gaps]
    terms: list[list[int]]
    """For each term of the history that the turn lacks, the words that have it."""
    restored: Floats  # [terms]
    steps: list[Step]
    rows: tuple[Integers, ...]
    """For each step: gap, action, earlier choices, its own choice and pair cues."""


def _example(cues: Cues, target: Target) -> Example:
    actions = np.full(len(cues.allowed), script.KEEP if target.is_exact else IGNORED)
    rows, steps = [], []
    for site in target.sites:
        start = cues.excerpt.turn.start + site.gap
        is_pronoun = (
            form_of(cues.chat.document.words[start : start + site.replaced]) != Form.NOMINAL
        )
        # In a paraphrase only a pronoun's place is sure, but the words to copy still are.
        if target.is_exact or is_pronoun:
            actions[site.gap] = site.action
        earlier: list[int] = []
        for step in site.steps:
            pairs = cues.pairs(site.gap, site.action, earlier).astype(np.int8)
            rows.append((site.gap, site.action, filled_up(earlier), step.choices[-1], pairs))
            steps.append(step)
            earlier.append(step.choices[-1])
    by_term: dict[str, list[int]] = {}
    for index, word in enumerate(cues.excerpt.words):
        if (term := cues.terms[word]) and term not in cues.asked:
            by_term.setdefault(term, []).append(index)
    given = cues.reader_input(None)
    return Example(
        ids=cues.excerpt.ids,
        given=given._replace(span_cues=given.span_cues.astype(np.int8)),
        is_needy=target.is_needy,
        is_exact=target.is_exact,
        actions=actions,
        terms=list(by_term.values()),
        restored=np.array([term in target.terms for term in by_term], dtype=np.float32),
        steps=steps,
        rows=tuple(map(np.array, zip(*rows, strict=True))),
    )


def _casual(chat: LabelledChat) -> LabelledChat:
    """As typed in a hurry."""

    def hurried(text: str) -> str:
        return text.lower().rstrip("?.!")

    messages = tuple(
        Message(role=m.role, name=m.name, content=hurried(chat.text(index)))
        if index in chat.rewrites
        else m
        for index, m in enumerate(chat.messages)
    )
    return replace(
        chat, messages=messages, rewrites={n: hurried(r) for n, r in chat.rewrites.items()}
    )


def _spelt_out(chat: LabelledChat, share: float, random: Random) -> LabelledChat:
    """A turn on the same topic that needs nothing is the hardest kind to leave alone."""
    messages = list(chat.messages)
    for index, rewrite in chat.rewrites.items():
        if UNKNOWN not in rewrite and random.random() < share:
            messages[index] = Message(messages[index].role, messages[index].name, rewrite)
    return replace(chat, messages=tuple(messages))


def _after_another(chat: LabelledChat, other: LabelledChat, random: Random) -> LabelledChat:
    """With some other talk before it, so that its first turn changes the subject."""
    if chat.context or any(UNKNOWN in rewrite for rewrite in chat.rewrites.values()):
        return chat
    before = other.messages[: random.choice((2, 2, 4))]
    if not {m.role for m in (*before, *chat.messages)} <= {"user", "assistant"}:
        return chat
    rewrites = {index + len(before): rewrite for index, rewrite in chat.rewrites.items()}
    return replace(chat, messages=before + chat.messages, rewrites=rewrites)


def _drawn(
    stage: Stage,
    chats: Mapping[str, Sequence[LabelledChat]],
    corpora: Mapping[str, RewriteCorpus],
    random: Random,
) -> Iterator[tuple[RewriteCorpus, LabelledChat]]:
    for name, times in stage.train.items():
        deck: list[LabelledChat] = []
        for _ in range(max(1, round(stage.epochs * times * len(chats[name])))):
            deck = deck or random.sample(chats[name], len(chats[name]))
            chat = deck.pop()
            if share := corpora[name].spelt_out_share:
                chat = _spelt_out(chat, share, random)
            if random.random() < corpora[name].digression_share:
                other = random.choice(chats[corpora[name].digression_from or name])
                chat = chat if other.id == chat.id else _after_another(chat, other, random)
            yield corpora[name], _casual(chat) if random.random() < stage.casual_share else chat


def _is_usable(corpus: RewriteCorpus, chat: LabelledChat, index: int, rewrite: str) -> bool:
    turn = chat.text(index)
    if not rewrite:
        return False
    if corpus.layout.startswith(("canard", "qrecc")) and _ABOUT_THE_SOURCE.search(turn + rewrite):
        return False
    return not corpus.restorable or terms(rewrite) <= terms(f"{turn} {chat.history(index)}")


def _examples(
    corpus: RewriteCorpus,
    labelled: LabelledChat,
    whole: Chat,
    cutter: WindowCutter,
    window: int,
    random: Random,
) -> Iterator[Example]:
    for index, rewrite in labelled.rewrites.items():
        is_first = not (index or labelled.context) and UNKNOWN not in rewrite
        if is_first and len(labelled.rewrites) > 1 and random.random() > _FIRST_TURN_SHARE:
            continue
        rewrite = without_asides(labelled.text(index), rewrite)
        chat = replace(whole, index=index, message=labelled.messages[index])
        if (
            not _is_usable(corpus, labelled, index, rewrite)
            or len(stretches(chat, cutter, window)) != 1
        ):
            continue
        entities = Entities(chat)
        in_reach = terms(rewrite) & terms(labelled.history(index)) - terms(labelled.text(index))
        # Shorter windows train faster. The whole one is for what they would leave out.
        for size in (round(window * random.uniform(_SHORTEST_WINDOW_SHARE, 0.85)), window):
            cues = Cues(chat, entities, excerpt(chat, entities, chat.words, cutter, size))
            if in_reach <= terms(" ".join(chat.document.words[w] for w in cues.excerpt.words)):
                break
        target = align(cues, rewrite)
        if target.is_exact or target.is_needy:
            yield _example(cues, target)


def plan(
    stage: Stage,
    corpora: Mapping[str, RewriteCorpus],
    chats: Mapping[str, Sequence[LabelledChat]],
    resolve: Resolve,
    cutter: WindowCutter,
    window: int,
    seed: int,
    on_step: OnStep,
) -> list[list[Example]]:
    """A chat is resolved once, whole, for all of its turns."""
    random = Random(f"{seed} {stage.name}")
    drawn = list(_drawn(stage, chats, corpora, random))
    wholes = [Chat.of(chat.messages, chat.context) for _, chat in drawn]
    resolved = resolve([whole.document for whole in wholes])
    examples: list[Example] = []
    for done, ((corpus, chat), whole) in enumerate(zip(drawn, wholes, strict=True), 1):
        examples += _examples(corpus, chat, whole.resolved(next(resolved)), cutter, window, random)
        on_step(f"reading for {stage.name}", done, len(drawn), None)
    random.shuffle(examples)
    steps: list[list[Example]] = []
    subwords = stage.step_subwords
    for example in examples:
        if subwords >= stage.step_subwords:
            steps.append([])
            subwords = 0
        steps[-1].append(example)
        subwords += len(example.ids)
    return steps
