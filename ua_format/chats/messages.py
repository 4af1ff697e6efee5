"""Chat messages: from messages to a document, and from spans back to offsets."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from threading import Lock
from typing import Literal, NamedTuple

import msgspec
from cachetools import LRUCache, cached

from dialcoref.ua_format.document import Document, Place, Sentence, Span
from dialcoref.ua_format.errors import TooLongError
from dialcoref.ua_format.words import Offsets, find_words

_SILENT_ROLES = frozenset({"system", "developer", "tool", "function"})
_TEXT_PARTS = frozenset({"text", "input_text", "output_text"})
_MARK = re.compile(r"[*_~`]+|!?\[|</?\w+>")
_PIECES_A_WORD = 3
_SHORT_TEXT, _WORD_BYTES, _REMEMBERED_BYTES = 4000, 200, 8 * 2**20
_DETERMINERS = frozenset({"the", "a", "an"})
_ASSISTANTS = frozenset({"assistant", "agent", "ai", "bot", "chatbot", "gpt", "model"})

Whose = Literal["last", "user"]


class ContentPart(msgspec.Struct, frozen=True):
    """One part of a message. Those that are not text are skipped."""

    type: str = "text"
    text: str | None = None


class Message(msgspec.Struct, frozen=True):
    """One chat message. Its speaker is `name`, else `role`."""

    role: str | None = None
    name: str | None = None
    content: str | list[ContentPart] | None = None
    time: str | None = None

    @classmethod
    def from_texts(cls, name: str | None, texts: Mapping[int | None, str]) -> Message:
        """The message whose `texts` these are."""
        if None in texts:
            return cls(name=name, content=texts[None])
        parts = range(max(part or 0 for part in texts) + 1)
        return cls(name=name, content=[ContentPart(text=texts.get(part)) for part in parts])

    @property
    def is_spoken(self) -> bool:
        """A user's turn is, even if empty. An assistant's bare call of a tool is not."""
        if self.role in _SILENT_ROLES:
            return False
        return self.role != "assistant" or any(text for _, text in self.texts())

    @property
    def speaker(self) -> str | None:
        return self.name or self.role or None

    @property
    def is_assistants(self) -> bool:
        """A transcript has no roles, so there the speaker's name tells."""
        return (self.role or self.name or "").lower() in _ASSISTANTS

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.texts())

    @property
    def has_attachment(self) -> bool:
        parts = self.content if isinstance(self.content, list) else ()
        return any(part.type not in _TEXT_PARTS for part in parts)

    def texts(self) -> Iterator[tuple[int | None, str]]:
        """What was said, by part."""
        if self.role in _SILENT_ROLES or self.content is None:
            return
        if isinstance(self.content, str):
            yield None, self.content
            return
        for index, part in enumerate(self.content):
            if part.type in _TEXT_PARTS and part.text:
                yield index, part.text


def last_spoken(messages: Sequence[Message], of: Whose = "last") -> int | None:
    """Its index. Where no role is `user`, the user is anyone but the assistant."""
    if of not in ("last", "user"):
        raise ValueError('`of` is "last" or "user"')
    spoken = [index for index, message in enumerate(messages) if message.is_spoken]
    if of == "user":
        users = [index for index in spoken if messages[index].role == "user"]
        spoken = users or [index for index in spoken if not messages[index].is_assistants]
    return spoken[-1] if spoken else None


class _Split(NamedTuple):
    """One text of a message, as words."""

    words: tuple[str, ...]
    places: tuple[Place, ...]
    sentences: tuple[Sentence, ...]
    typed_words: int
    """As people count them: a clitic or a stop continues the word before it."""
    approximate_bytes: int


_Text = tuple[int, int | None, str, int, int, str | None, str | None]
"""Message, part, content, first word in the document, turn, speaker and time."""


def _split(said: _Text, found: Iterable[tuple[Offsets, bool]]) -> _Split:
    index, part, text, first_word, turn, speaker, time = said
    places: list[Place] = []
    starts, typed_words = [], 0
    for (start, end), starts_sentence in found:
        typed_words += starts_sentence or start > places[-1].end
        if starts_sentence:
            starts.append(first_word + len(places))
        places.append(Place(index, part, start, end, text))
    words = [text[place.start : place.end] for place in places]
    sentences = [
        Sentence(start, end, turn, speaker, time=time)
        for start, end in pairwise([*starts, first_word + len(words)])
    ]
    characters = len(text) + len(speaker or "") + len(time or "")
    size = _WORD_BYTES * (3 + len(words) + len(sentences)) + 4 * characters
    return _Split(tuple(words), tuple(places), tuple(sentences), typed_words, size)


# Chat clients resend their history on every turn.
@cached(
    LRUCache(_REMEMBERED_BYTES, lambda split: split.approximate_bytes), lambda said: said, Lock()
)
def _split_short_text(said: _Text) -> _Split:
    return _split(said, find_words(said[2]))


def build_document(
    id: str,
    messages: Sequence[Message],
    max_words: int | None = None,
    given_words: Mapping[int, Iterable[tuple[Offsets, bool]]] | None = None,
) -> Document:
    """`given_words` replaces `find_words` for the messages that it holds."""
    words: list[str] = []
    places: list[Place] = []
    sentences: list[Sentence] = []
    turn = typed_words = 0
    most_pieces = max_words and max_words * _PIECES_A_WORD + 1
    for index, message in enumerate(messages):
        speaker, first_word = message.speaker, len(words)
        for part, text in message.texts():
            said = index, part, text, len(words), turn, speaker, message.time
            if given_words and index in given_words:
                split = _split(said, given_words[index])
            elif len(text) <= _SHORT_TEXT:
                split = _split_short_text(said)
            else:
                split = _split(said, islice(find_words(text), most_pieces))
            sentences += split.sentences
            words += split.words
            places += split.places
            typed_words += split.typed_words
            if max_words and max(typed_words, len(words) / _PIECES_A_WORD) > max_words:
                raise TooLongError(f"the dialogue has more than {max_words} words")
        turn += len(words) > first_word
    return Document(id, tuple(words), tuple(sentences), places=tuple(places))


def turns_as_messages(document: Document) -> tuple[list[Message], Document]:
    """For a document that came as words: one message a turn, and the document placed in them."""
    turns: dict[int, list[Sentence]] = {}
    for sentence in document.sentences:
        turns.setdefault(sentence.turn, []).append(sentence)
    messages: list[Message] = []
    places: list[Place] = []
    for sentences in turns.values():
        span = sentences[0].start, sentences[-1].end
        content, start = document.text(span), 0
        for word in document.words[span[0] : span[1]]:
            places.append(Place(len(messages), None, start, start + len(word), content))
            start += len(word) + 1
        messages.append(Message(name=sentences[0].speaker, content=content, time=sentences[0].time))
    return messages, replace(document, places=tuple(places), source=None)


def as_messages(document: Document) -> tuple[list[Message], Document]:
    """The messages of any document, and the document placed in them."""
    if not document.places:
        return turns_as_messages(document)
    said: dict[int, tuple[Sentence, dict[int | None, str]]] = {}
    for sentence in document.sentences:
        place = document.places[sentence.start]
        said.setdefault(place.message, (sentence, {}))[1][place.part] = place.content
    messages = [Message(content="")] * (max(said) + 1)
    for index, (first, texts) in said.items():
        spoken = Message.from_texts(first.speaker, texts)
        messages[index] = msgspec.structs.replace(spoken, time=first.time)
    return messages, document


def span_at(document: Document, message: int, part: int | None, offsets: Offsets) -> Span | None:
    """The words that overlap these offsets, if there are any."""
    text = (message, part or 0)
    places = document.places
    start = bisect_right(places, (*text, offsets[0]), key=lambda p: (p.message, p.part or 0, p.end))
    end = bisect_left(places, (*text, offsets[1]), key=lambda p: (p.message, p.part or 0, p.start))
    return (start, end) if start < end else None


def place_of(document: Document, span: Span) -> Place:
    """Where a span stands. It never holds just one half of a pair of Markdown marks."""
    if span[1] - span[0] == 1:
        return document.places[span[0]]
    places = document.places[span[0] : span[1]]
    first, last = places[0], places[-1]
    start, end, content = first.start, last.end, first.content
    if not _MARK.search(content, start, end):
        return Place(first.message, first.part, start, end, content)
    unpaired: list[tuple[str, Place]] = []
    for before, after in pairwise(places):
        for mark in _MARK.findall(content, before.end, after.start):
            if unpaired and unpaired[-1][0] == mark.replace("/", ""):
                unpaired.pop()
            else:
                unpaired.append((mark, after))
    for mark, after in reversed(unpaired):
        if after is places[1] and content[start : first.end].lower() in _DETERMINERS:
            start = after.start
        elif content.startswith(mark, end):
            end += len(mark)
        elif content.endswith(mark, 0, start):
            start -= len(mark)
    return Place(first.message, first.part, start, end, content)


def plain_text(document: Document, span: Span) -> str:
    """A span as it was typed, without Markdown marks and with single spaces."""
    if not document.places:
        return document.text(span)
    places = document.places[span[0] : span[1]]
    spaced = document.text(span)
    if places[0].content[places[0].start : places[-1].end] == spaced:
        return spaced
    text = document.words[span[0]]
    for before, after in pairwise(places):
        gap = before.content[before.end : after.start]
        text += " " * any(map(str.isspace, gap)) + after.content[after.start : after.end]
    return text
