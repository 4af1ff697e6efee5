"""The one document type that every format is read into and written from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

Span = tuple[int, int]
"""Word indices into a document, end exclusive."""

UNTITLED = "untitled"


def reading_order(span: Span) -> tuple[int, int]:
    """Sort key: left to right, an outer span before those it holds."""
    return span[0], -span[1]


def crosses(one: Span, other: Span) -> bool:
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    end: int
    turn: int = 0
    speaker: str | None = None
    label_words: int = 0
    """Leading words that only spell the speaker, as in TRAINS' `M : okay`."""


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    spans: tuple[Span, ...]
    members: tuple[str, ...] = ()
    """Ids of the entities that make up this plural."""
    referring: bool = True


@dataclass(frozen=True, slots=True)
class Place:
    """Where a word stands in a chat log, in code points."""

    message: int
    part: int | None
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Source:
    """The lines that a document was read from, so that writing changes only what it must."""

    format: str
    first_line: int
    lines: tuple[str, ...]
    entities: tuple[Entity, ...]


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    words: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    entities: tuple[Entity, ...] = ()
    places: tuple[Place, ...] = field(default=(), repr=False, compare=False)
    """One for each word if the document was made from raw text, else empty."""
    source: Source | None = field(default=None, repr=False, compare=False)

    def with_entities(self, entities: Iterable[Entity]) -> Document:
        return replace(self, entities=tuple(entities))

    def text(self, span: Span) -> str:
        return " ".join(self.words[span[0] : span[1]])
