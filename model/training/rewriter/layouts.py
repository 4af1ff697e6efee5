"""Readers for the project's own layouts of labelled turns, and for users' pairs."""

from __future__ import annotations

import gzip
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Annotated

import msgspec

from dialcoref.model.english.terms import terms
from dialcoref.model.errors import ModelError
from dialcoref.model.rewriting.result import NEEDING_NOTHING
from dialcoref.model.training.files import is_chosen, matching_files
from dialcoref.model.training.rewriter import drills, public_sets
from dialcoref.model.training.rewriter.labels import (
    CONTEXT,
    KIND_OF_LABEL,
    Key,
    LabelledTurn,
    Said,
    Situation,
    situations,
)
from dialcoref.model.training.rewriter.options import RewriteCorpus
from dialcoref.ua_format.chats.logs import parse_messages
from dialcoref.ua_format.chats.messages import Message
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.reading import read_json_lines

_SHORT_NAMES = {"U": "user", "A": "assistant", "C": CONTEXT}
_MARKED = re.compile(r"([\w ]+): (.*)")
_EDIT = re.compile(r"\[([^\[\]>]*)>([^\[\]]*)\]")
_BRANCHING = re.compile(r"([UAC+])(?:\((.+?)\))?(?:: (.*)| (\w+) \| (.*))")


def _blocks(path: Path) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """Each chat's id and numbered lines. An empty line ends a chat."""
    lines = enumerate(map(str.strip, path.read_text(encoding="utf-8-sig").split("\n")), 1)
    kept = (line for line in lines if not line[1].startswith("#"))
    blocks = (list(block) for is_said, block in groupby(kept, lambda n: bool(n[1])) if is_said)
    for count, block in enumerate(blocks, 1):
        yield f"{path.stem}-{count}", block


def marked_turn(speaker: str, text: str) -> Said:
    """From `Is [it>the lamp] on?`. Every turn has a rewrite, but for an unmarked assistant's."""
    speaker, text = _SHORT_NAMES.get(speaker, speaker), text.replace("\\n", "\n")
    is_labelled = speaker not in ("assistant", CONTEXT) or _EDIT.search(text)
    return speaker, _EDIT.sub(r"\1", text), _EDIT.sub(r"\2", text) if is_labelled else None


def _without_bare_answers(found: Iterator[Situation]) -> Iterator[Situation]:
    """Some sets call an answer to a question standalone, and so cannot teach those."""
    for situation in found:
        is_asked = any("?" in message.text for message in situation.history[-1:])
        if not is_asked or situation.turns[0].kinds != NEEDING_NOTHING:
            yield situation


def _marked(path: Path) -> Iterator[Situation]:
    for chat, lines in _blocks(path):
        turns = []
        for number, line in lines:
            if not (match := _MARKED.fullmatch(line)):
                raise FormatError(f"expected `Name: text`, found {quoted(line)}", number, str(path))
            turns.append(marked_turn(*match.groups()))
        yield from _without_bare_answers(situations(chat, turns))
        if len(turns) == 1:
            _, text, rewrite = turns[0]
            yield Situation(chat, (), (LabelledTurn(Message("user", None, text), rewrite or text),))


def _drills(path: Path) -> Iterator[Situation]:
    for chat, lines in drills.generate(path):
        yield from _without_bare_answers(situations(chat, (marked_turn(*line) for line in lines)))


def _labelled(name: str | None, label: str, fields: str) -> LabelledTurn:
    if label not in KIND_OF_LABEL:
        raise ValueError(f"{quoted(label)} is none of {', '.join(KIND_OF_LABEL)}")
    texts = fields.replace("\\n", "\n").split(" | ")
    if len(texts) != 1 + (KIND_OF_LABEL[label] == "follow_up"):
        raise ValueError("a follow-up has one rewrite, and no other kind has any")
    return LabelledTurn(Message("user", name, texts[0]), texts[-1], label)


def _branching(path: Path) -> Iterator[Situation]:
    for chat, lines in _blocks(path):
        history: tuple[Message, ...] = ()
        context: tuple[str, ...] = ()
        turns: list[tuple[tuple[Message, ...], LabelledTurn]] = []
        for number, line in lines:
            if not (match := _BRANCHING.fullmatch(line)):
                problem = f"expected `U: text`, `A: text` or `+ kind | turn`, found {quoted(line)}"
                raise FormatError(problem, number, str(path))
            mark, name, said, label, fields = match.groups()
            if label:
                try:
                    turns.append((history, _labelled(name, label, fields)))
                except ValueError as error:
                    raise FormatError(str(error), number, str(path)) from None
                history += (turns[-1][1].message,) * (mark != "+")
            elif mark == "C":
                context += (said,)
            else:
                role = "assistant" if mark == "A" else "user"
                history += (Message(role, name, said.replace("\\n", "\n")),)
        for before, own in groupby(turns, lambda turn: turn[0]):
            yield Situation(chat, before, tuple(turn for _, turn in own), context)


class _Pair(msgspec.Struct):
    messages: list[object]
    rewrite: Annotated[str, msgspec.Meta(min_length=1)]
    context: tuple[str, ...] = ()
    id: str | int | None = None


def _pairs(path: Path) -> Iterator[Situation]:
    for line, value in read_json_lines(path):
        try:
            pair = msgspec.convert(value, _Pair)
            spoken = [message for message in parse_messages(pair.messages) if message.is_spoken]
        except (msgspec.ValidationError, FormatError) as error:
            raise FormatError(str(error).replace("`$.", "`"), line, str(path)) from None
        if not spoken:
            raise FormatError("`messages` has no spoken message", line, str(path))
        chat = str(line if pair.id is None else pair.id)
        turn = LabelledTurn(spoken[-1], pair.rewrite, is_free=True)
        situation = Situation(chat, (*spoken[:-1],), (turn,), pair.context)
        is_reworded = not terms(pair.rewrite) & terms(situation.said) - terms(turn.text)
        if is_reworded and turn.kinds == ("follow_up",):
            situation = replace(situation, turns=(LabelledTurn(turn.message, turn.text),))
        yield situation


class _Keyed(msgspec.Struct):
    chat: str
    messages: list[Message]
    kind: str
    reference: str | None = None


def _keyed(path: Path) -> Iterator[Situation]:
    for _, value in read_json_lines(path):
        row, key = msgspec.convert(value, _Keyed), msgspec.convert(value, Key)
        *history, last = row.messages
        turn = LabelledTurn(last, row.reference or last.text, row.kind, key=key)
        yield Situation(row.chat, tuple(history), (turn,))


class _Chat(msgspec.Struct):
    id: str
    messages: list[Message]


class _Labels(msgspec.Struct):
    id: str
    turns: dict[int, tuple[str, list[tuple[int, int, str]]]]
    """By message: its label, and the edits that make its rewrite."""


REAL_LABELS = Path(__file__).with_name("real-labels.jsonl")


def _chats(path: Path) -> list[_Chat]:
    packed = path.read_bytes()
    lines = gzip.decompress(packed) if path.suffix == ".gz" else packed
    return msgspec.json.Decoder(_Chat).decode_lines(lines)


def _real(path: Path) -> Iterator[Situation]:
    """People's chats, with the project's labels."""
    labels = msgspec.json.Decoder(_Labels).decode_lines(REAL_LABELS.read_bytes())
    by_chat = {own.id: own.turns for own in labels}
    for chat in _chats(path):
        for index, (label, edits) in by_chat.get(chat.id, {}).items():
            rewrite = chat.messages[index].text
            for start, end, replacement in reversed(edits):
                rewrite = rewrite[:start] + replacement + rewrite[end:]
            turn = LabelledTurn(chat.messages[index], rewrite, label)
            yield Situation(chat.id, tuple(chat.messages[:index]), (turn,))


def _unlabelled(path: Path) -> Iterator[Situation]:
    """For a teacher to label."""
    for chat in _chats(path):
        for index, message in enumerate(chat.messages):
            if index and message.role != "assistant":
                turn = LabelledTurn(message, message.text)
                yield Situation(chat.id, tuple(chat.messages[:index]), (turn,))


_READERS: dict[str, Callable[[Path], Iterator[Situation]]] = {
    "pairs": _pairs,
    "branching": _branching,
    "marked": _marked,
    "drills": _drills,
    "keyed": _keyed,
    "real": _real,
    "unlabelled": _unlabelled,
}


def read_file(path: Path, layout: str) -> Iterator[Situation]:
    if layout in _READERS:
        return _READERS[layout](path)
    if layout in public_sets.READERS:
        return (s for chat in public_sets.READERS[layout](path) for s in situations(*chat))
    known = ", ".join([*_READERS, *public_sets.READERS])
    raise ModelError(f"the layout {layout!r} is none of {known}")


def _is_taken(situation: Situation, corpus: RewriteCorpus) -> bool:
    # A marked chat of one turn is written to follow the opening of another.
    is_lone = corpus.layout == "marked" and not (situation.history or situation.context)
    if not is_chosen(situation.chat, corpus) or (is_lone and not corpus.digression_share):
        return False
    return not corpus.restorable or all(
        terms(turn.rewrite) <= terms(f"{situation.said} {turn.text}") for turn in situation.turns
    )


def read_corpus(name: str, corpus: RewriteCorpus, data: Path) -> list[Situation]:
    found = [
        situation
        for path in matching_files(name, corpus.files, data)
        for situation in read_file(path, corpus.layout)
        if _is_taken(situation, corpus)
    ]
    if not found:
        raise ModelError(f"corpus {name!r} has no rewritten turn")
    if corpus.max_turns:
        turns = sum(len(situation.turns) for situation in found)
        return Random(0).sample(found, min(len(found), 1 + len(found) * corpus.max_turns // turns))
    return found
