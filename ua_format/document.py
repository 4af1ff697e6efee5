"""The one document type that every format is read into and written from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

Span = tuple[int, int]
"""Word indices into a document, end exclusive."""

UNTITLED = "untitled"


class Discontinuous(tuple[int, int]):
    """A span with gaps. It unpacks as the span that covers it, and equals only its like."""

    parts: tuple[Span, ...]

    def __new__(cls, parts: Sequence[Span]) -> Self:
        span = super().__new__(cls, (parts[0][0], parts[-1][1]))
        span.parts = tuple(parts)
        return span

    def __getnewargs__(self) -> tuple[tuple[Span, ...]]:
        return (self.parts,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Discontinuous) and self.parts == other.parts

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"Discontinuous({self.parts})"


def joined(parts: Sequence[Span]) -> Span:
    """One span of all these words."""
    if len(parts) == 1:
        return parts[0]
    merged: list[Span] = []
    for start, end in sorted(parts):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return Discontinuous(merged) if len(merged) > 1 else merged[0]


def parts_of(span: Span) -> tuple[Span, ...]:
    return span.parts if isinstance(span, Discontinuous) else (span,)


def words_of(span: Span) -> Sequence[int]:
    if isinstance(span, Discontinuous):
        return [word for part in span.parts for word in range(*part)]
    return range(*span)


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
    type: str | None = field(default=None, compare=False, kw_only=True)


class Bridge(NamedTuple):
    """A mention that is understood through another thing, as "the door" through "the house"."""

    anaphor: Span
    anchor: Span
    confidence: float | None = None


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
    """The file's layout, if that is only read, and `lines` are how the document is saved."""
    doubts: tuple[str, ...] = ()
    """What was odd in the annotation, but did not stop it being read."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    words: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    entities: tuple[Entity, ...] = ()
    places: tuple[Place, ...] = field(default=(), repr=False, compare=False)
    """One for each word if the document was made from raw text, else empty."""
    source: Source | None = field(default=None, repr=False, compare=False)
    bridges: tuple[Bridge, ...] = field(default=(), compare=False, kw_only=True)
    deixis: tuple[Entity, ...] = field(default=(), compare=False, kw_only=True)
    """Each is a statement and then the words that stand for it, or a plural of statements."""
    heads: Mapping[Span, int] = field(default_factory=dict, repr=False, compare=False, kw_only=True)
    """The head word of each mention that is known to have one."""

    def with_entities(
        self,
        entities: Iterable[Entity],
        *,
        bridges: Iterable[Bridge] = (),
        deixis: Iterable[Entity] = (),
        heads: Mapping[Span, int] | None = None,
    ) -> Document:
        """All annotation is replaced."""
        return replace(
            self,
            entities=tuple(entities),
            source=self.source and replace(self.source, outdated=True),
            bridges=tuple(bridges),
            deixis=tuple(deixis),
            heads=heads or {},
        )

    def read_from(
        self, format: str, lines: Iterable[str], first_line: int, doubts: Iterable[str] = ()
    ) -> Document:
        source = Source(format, first_line, tuple(lines), self, doubts=tuple(doubts))
        return replace(self, source=source)

    def text(self, span: Span) -> str:
        return " ".join([word for start, end in parts_of(span) for word in self.words[start:end]])
