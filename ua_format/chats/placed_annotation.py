"""Annotation by offsets, as JSON files and the API have it, put back on a document's words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from dialcoref.ua_format.chats.messages import span_at
from dialcoref.ua_format.document import Bridge, Document, Entity, Span, joined, words_of
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.layers import Deixis, deixis_entities


class _Offsets(Struct):
    start: int
    end: int


class PlacedMention(Struct):
    message: int
    start: int
    end: int
    part: int | None = None
    pieces: list[_Offsets] = []
    confidence: Any = None
    head: Any = None
    """Other tools' files may use these two names for something else, which is then passed over."""

    def span(self, document: Document) -> Span:
        parts = []
        pieces: Sequence[_Offsets | PlacedMention] = self.pieces or [self]
        for piece in pieces:
            if not (found := span_at(document, self.message, self.part, (piece.start, piece.end))):
                raise FormatError(
                    f"the mention at {piece.start}–{piece.end} of message {self.message} "
                    "covers no word"
                )
            parts.append(found)
        return joined(parts)

    def heads(self, document: Document, span: Span) -> Iterator[tuple[Span, int]]:
        """Its span with its head word, if it has one."""
        match self.head:
            case {"start": int(start), "end": int(end)}:
                found = span_at(document, self.message, self.part, (start, end))
                if found and found[1] - 1 in words_of(span):
                    yield span, found[1] - 1


class _Bridge(Struct):
    anaphor: PlacedMention
    anchor: PlacedMention
    confidence: float | None = None


class _Deixis(Struct):
    anaphor: PlacedMention
    antecedents: list[PlacedMention]
    confidence: float | None = None


class PlacedLinks(Struct):
    bridging: list[_Bridge] = []
    deixis: list[_Deixis] = []

    def bridges(self, document: Document) -> tuple[Bridge, ...]:
        return tuple(
            Bridge(link.anaphor.span(document), link.anchor.span(document), link.confidence)
            for link in self.bridging
        )

    def statements(self, document: Document) -> tuple[Entity, ...]:
        links = (
            Deixis(
                link.anaphor.span(document),
                tuple(dict.fromkeys(said.span(document) for said in link.antecedents)),
                link.confidence,
            )
            for link in self.deixis
        )
        return tuple(deixis_entities(link for link in links if link.antecedents))
