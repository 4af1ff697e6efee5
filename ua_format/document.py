"""The one document type that every format is read into and written from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

Span = tuple[int, int]
"""Word indices into a document, end exclusive."""

UNTITLED = "untitled"


def reading_order(span: Span) -> tuple[int, int]:
    """Sort key: left to right, an outer span before those it holds."""
    return span[0], -span[1]


def crossing_spans(spans: Iterable[Span], tolerance: int = 0) -> set[Span]:
    """Those that start inside another and end after it, sharing over `tolerance` words."""
    crossing: set[Span] = set()
    open_ends: list[int] = []
    for start, end in sorted(set(spans), key=reading_order):
        while open_ends and open_ends[-1] <= start + tolerance:
            open_ends.pop()
        if open_ends and end > open_ends[-1]:
            crossing.add((start, end))
        else:
            open_ends.append(end)
    return crossing


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    end: int
    turn: int = 0
    speaker: str | None = None
    label_words: int = 0
    """Leading words that only spell the speaker, as in TRAINS' `M : okay`."""
    time: str | None = field(default=None, compare=False, kw_only=True)
    """When its turn began, as the file spells it."""


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    spans: tuple[Span, ...]
    members: tuple[str, ...] = ()
    """Ids of the entities that make up this plural."""
    referring: bool = True
    name: str | None = field(default=None, compare=False)
    """Its most informative mention. This and the next two are set by a resolver."""
    speaker: str | None = field(default=None, compare=False)
    confidences: tuple[float, ...] = field(default=(), compare=False)


class Relation(NamedTuple):
    """A link other than identity, read as `mention`, `kind`, `target`."""

    kind: Literal["member-of", "bridges-to", "stands-for"]
    mention: Span
    target: Span


class Place(NamedTuple):
    """Where a word stands in a chat log, in code points."""

    message: int
    part: int | None
    start: int
    end: int
    content: str
    """The whole text of the message or part."""


@dataclass(frozen=True, slots=True)
class Source:
    """The lines that a document was read from, so that writing changes only what it must."""

    format: str
    first_line: int
    lines: tuple[str, ...]
    document: Document
    """What the lines say."""
    outdated: bool = False
    """The annotation in `lines` has been replaced, be it by an equal one."""
    has_id: bool = True
    """False if the document is named after its file."""
    imported_from: str | None = None
    """The file's layout, if `lines` are what an importer made of it."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    words: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    entities: tuple[Entity, ...] = ()
    places: tuple[Place, ...] = field(default=(), repr=False, compare=False)
    """One for each word if the document was made from raw text, else empty."""
    source: Source | None = field(default=None, repr=False, compare=False)
    relations: tuple[Relation, ...] = field(default=(), compare=False, kw_only=True)
    """As a resolver found them or a file has them. Only `Entity.members` is written to files."""

    def with_entities(
        self, entities: Iterable[Entity], relations: Iterable[Relation] = ()
    ) -> Document:
        source = self.source and replace(self.source, outdated=True)
        return replace(self, entities=tuple(entities), source=source, relations=tuple(relations))

    def read_from(self, format: str, lines: Iterable[str], first_line: int) -> Document:
        return replace(self, source=Source(format, first_line, tuple(lines), self))

    def text(self, span: Span) -> str:
        return " ".join(self.words[span[0] : span[1]])
