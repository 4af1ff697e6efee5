"""Chats with some of their turns rewritten, from the files that a recipe's corpus names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from dialcoref.model.errors import ModelError
from dialcoref.model.training.files import is_chosen, matching_files
from dialcoref.model.training.rewriting import drills, public_sets
from dialcoref.model.training.rewriting.options import RewriteCorpus
from dialcoref.model.training.rewriting.public_sets import Turn
from dialcoref.ua_format.chats.logs import parse_messages
from dialcoref.ua_format.chats.messages import Message
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.reading import read_json_lines

UNKNOWN = "…"
"""In a rewrite, for words that the turn needs and the history lacks."""
CONTEXT = "context"
_SHORT_NAMES = {"U": "user", "A": "assistant", "C": CONTEXT}
_LINE = re.compile(r"([\w ]+): (.*)")
_EDIT = re.compile(r"\[([^\[\]>]*)>([^\[\]]*)\]")


@dataclass(frozen=True)
class LabelledChat:
    id: str
    messages: tuple[Message, ...]
    rewrites: dict[int, str]
    """By message. A turn that needs nothing is its own rewrite."""
    context: tuple[str, ...] = ()

    @classmethod
    def of(cls, id: str, turns: list[Turn]) -> LabelledChat:
        spoken = [turn for turn in turns if turn[0] != CONTEXT]
        return cls(
            id,
            tuple(Message(role=speaker, content=text) for speaker, text, _ in spoken),
            {index: rewrite for index, (_, _, rewrite) in enumerate(spoken) if rewrite},
            tuple(text for speaker, text, _ in turns if speaker == CONTEXT),
        )

    def text(self, index: int) -> str:
        return "\n".join(text for _, text in self.messages[index].texts())

    def history(self, index: int) -> str:
        return "\n".join([*self.context, *map(self.text, range(index))])


def marked_turn(speaker: str, text: str) -> Turn:
    """From `Is [it>the lamp] on?`. Every turn has a rewrite, but for an unmarked assistant's."""
    speaker, text = _SHORT_NAMES.get(speaker, speaker), text.replace("\\n", "\n")
    is_labelled = speaker not in ("assistant", CONTEXT) or _EDIT.search(text)
    return speaker, _EDIT.sub(r"\1", text), _EDIT.sub(r"\2", text) if is_labelled else None


def _marked(path: Path) -> Iterator[LabelledChat]:
    """A turn a line, and an empty line after each chat."""
    turns: list[Turn] = []
    count = 0
    for number, line in enumerate([*path.read_text(encoding="utf-8-sig").splitlines(), ""], 1):
        if match := _LINE.fullmatch(line.strip()):
            turns.append(marked_turn(*match.groups()))
        elif line.strip() and not line.startswith("#"):
            raise FormatError(f"expected `Name: text`, found {quoted(line)}", number, str(path))
        elif turns and not line.strip():
            count += 1
            yield LabelledChat.of(f"{path.stem}-{count}", turns)
            turns = []


class _Pair(msgspec.Struct):
    messages: list[dict[str, object]]
    rewrite: Annotated[str, msgspec.Meta(min_length=1)]
    context: tuple[str, ...] = ()
    id: str | int | None = None


def _pairs(path: Path) -> Iterator[LabelledChat]:
    for line, value in read_json_lines(path):
        try:
            pair = msgspec.convert(value, _Pair)
            messages = parse_messages(pair.messages)
        except (msgspec.ValidationError, FormatError) as error:
            raise FormatError(str(error).replace("`$.", "`"), line, str(path)) from None
        if not (spoken := [index for index, message in enumerate(messages) if message.is_spoken]):
            raise FormatError("`messages` has no spoken message", line, str(path))
        id = str(line if pair.id is None else pair.id)
        yield LabelledChat(id, tuple(messages), {spoken[-1]: pair.rewrite}, pair.context)


def read_file(path: Path, layout: str) -> Iterator[LabelledChat]:
    if layout == "pairs":
        yield from _pairs(path)
    elif layout == "marked":
        yield from _marked(path)
    elif layout == "drills":
        for id, lines in drills.generate(path):
            yield LabelledChat.of(id, [marked_turn(*line) for line in lines])
    elif layout in public_sets.READERS:
        for id, turns in public_sets.READERS[layout](path):
            yield LabelledChat.of(id, turns)
    else:
        known = ", ".join(["pairs", "marked", "drills", *public_sets.READERS])
        raise ModelError(f"the layout {layout!r} is none of {known}")


def read_chats(name: str, corpus: RewriteCorpus, data: Path) -> list[LabelledChat]:
    found = (
        c
        for path in matching_files(name, corpus.files, data)
        for c in read_file(path, corpus.layout)
    )
    if not (chats := [chat for chat in found if chat.rewrites and is_chosen(chat.id, corpus)]):
        raise ModelError(f"corpus {name!r} has no rewritten turn")
    return chats
