"""Labelled turns, grouped by the history that they follow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.result import KINDS, NEEDING_NOTHING, Kind
from dialcoref.ua_format.chats.messages import Message

UNKNOWN = "…"
"""In a rewrite, for words that the turn needs and the history lacks."""
CONTEXT = "context"
_FOLLOW_UPS = "pronoun implied ellipsis pick compare more answer accept correct progress".split()
KIND_OF_LABEL: dict[str, Kind] = {
    "new": "complete",
    "full": "complete",
    "inner": "complete",
    **dict.fromkeys(_FOLLOW_UPS, "follow_up"),
    "redo": "about_answer",
    **{kind: kind for kind in KINDS},
}
Said = tuple[str, str, str | None]
"""The speaker, the text, and its rewrite if it has one."""


@dataclass(frozen=True)
class Key:
    """A right rewrite has a substring of each list in `must`, and adds none of `must_not`."""

    must: list[list[str]]
    must_not: list[str]
    optional: bool = False
    """Leaving the turn alone is right too."""


@dataclass(frozen=True)
class LabelledTurn:
    message: Message
    rewrite: str
    """The turn itself, if it needs nothing or nothing can be written."""
    label: str | None = None
    """A key of `KIND_OF_LABEL`. Without one, the rewrite tells what it can."""
    is_free: bool = False
    """The rewrite may have words from outside the chat. The rest of it is then taught."""
    key: Key | None = None

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Any of these is right."""
        if self.label:
            return (KIND_OF_LABEL[self.label],)
        if UNKNOWN in self.rewrite and UNKNOWN not in self.text:
            return ("unknown",)
        return ("follow_up",) if terms(self.rewrite) - terms(self.text) else NEEDING_NOTHING


@dataclass(frozen=True)
class Situation:
    """A history, and turns that could each come next."""

    chat: str
    history: tuple[Message, ...]
    turns: tuple[LabelledTurn, ...]
    context: tuple[str, ...] = ()

    @property
    def said(self) -> str:
        spoken = [*self.history, *(turn.message for turn in self.turns)]
        names = [message.name for message in spoken if message.name]
        return "\n".join([*self.context, *(message.text for message in self.history), *names])


def situations(chat: str, turns: Iterable[Said]) -> Iterator[Situation]:
    history: tuple[Message, ...] = ()
    context: tuple[str, ...] = ()
    for speaker, text, rewrite in turns:
        if speaker == CONTEXT:
            context += (text,)
            continue
        is_role = speaker in ("user", "assistant")
        message = Message(speaker if is_role else "user", None if is_role else speaker, text)
        if rewrite and (history or context):
            yield Situation(chat, history, (LabelledTurn(message, rewrite),), context)
        history += (message,)
