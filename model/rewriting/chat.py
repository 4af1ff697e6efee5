"""A chat log whose last spoken message is to be rewritten."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from dialcoref.ua_format.chats.answer import Units
from dialcoref.ua_format.chats.logs import MessageError
from dialcoref.ua_format.chats.messages import (
    Message,
    Whose,
    as_messages,
    build_document,
    last_spoken,
)
from dialcoref.ua_format.document import UNTITLED, Document, Sentence


def context_strings(context: str | Iterable[str]) -> list[str]:
    is_list = isinstance(context, Iterable) and not isinstance(context, str | Mapping)
    strings = list(context) if is_list else [context]
    if not all(isinstance(text, str) for text in strings):
        raise MessageError("context", "expected strings")
    return list(map(str, strings))


@dataclass(frozen=True)
class Chat:
    document: Document
    """Its first messages are the context, which so comes before all that was said."""
    context: int
    """How many of those there are."""
    index: int | None
    """Of the message to rewrite, in the caller's list. None if nothing was said."""
    messages: tuple[Message, ...]
    """The document's. The last is the one to rewrite, and is empty if nothing was said."""
    units: Units = "codepoints"

    @classmethod
    def of(
        cls,
        messages: Sequence[Message],
        context: Sequence[str] = (),
        units: Units = "codepoints",
        max_words: int | None = None,
        whose: Whose = "last",
    ) -> Chat:
        """What follows the message to rewrite is left out."""
        index = last_spoken(messages, whose)
        history = () if index is None else messages[: index + 1]
        seen = [Message(content=text) for text in context]
        document = build_document(UNTITLED, [*seen, *history], max_words)
        return cls(document, len(seen), index, (*seen, *(history or [Message(content="")])), units)

    @classmethod
    def ending(cls, document: Document, units: Units = "codepoints") -> Chat:
        """For a document with places, up to its last word."""
        messages = as_messages(document)[0] or [Message(content="")]
        return cls(document, 0, len(messages) - 1 if document.places else None, (*messages,), units)

    def resolved(self, document: Document) -> Chat:
        return replace(self, document=document)

    @property
    def message(self) -> Message:
        return self.messages[-1]

    @property
    def speaker(self) -> str | None:
        return self.message.speaker

    @property
    def words(self) -> range:
        """Those of the message to rewrite."""
        if self.index is None:
            return range(0)
        places, message = self.document.places, self.context + self.index
        return range(
            bisect_left(places, message, key=lambda place: place.message),
            bisect_right(places, message, key=lambda place: place.message),
        )

    def sentence_number(self, word: int) -> int:
        return bisect_right(self.document.sentences, word, key=lambda s: s.start) - 1

    def sentence_of(self, word: int) -> Sentence:
        return self.document.sentences[self.sentence_number(word)]
