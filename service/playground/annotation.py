"""A document's whole annotation, as the page keeps it between calls without looking inside."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from dialcoref.ua_format.corpora.base import EntityBuilder
from dialcoref.ua_format.document import Bridge, Document, Entity, Span, joined, parts_of
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.writing import encode

_Parts = tuple[Span, ...]


class _Entity(Struct, array_like=True):
    id: str
    mentions: list[tuple[_Parts, float | None]]
    members: tuple[str, ...]
    referring: bool
    type: str | None


class Annotation(Struct):
    """It counts in words, so it holds all that a file can: gaps, crossings, repeated spans."""

    words: int
    """Their checksum, as a later release may divide the same text otherwise."""
    entities: list[_Entity]
    deixis: list[_Entity]
    bridges: list[tuple[_Parts, _Parts, float | None]]
    heads: list[tuple[_Parts, int]]


class Marked(NamedTuple):
    span: Span
    entity: str
    confidence: float | None


def marks_of(entities: Iterable[Entity]) -> list[Marked]:
    return [
        Marked(span, entity.id, confidence)
        for entity in entities
        for span, confidence in zip_longest(entity.spans, entity.confidences)
    ]


def entities_of(marks: Sequence[Marked], traits: Mapping[str, Entity]) -> list[Entity]:
    """`traits` has each entity but for its mentions. One that has no mark is gone."""
    builder, confidences = EntityBuilder(), {mark[:2]: mark.confidence for mark in marks}
    for mark in marks:
        builder.add(mark.entity, mark.span)
    for id in builder.spans:
        for member in traits[id].members:
            builder.add_member(id, member, 0)
    try:
        built = builder.build()
    except FormatError as error:
        raise FormatError(error.cause) from None  # There is no line to name.

    def described(entity: Entity) -> Entity:
        known = [c for span in entity.spans if (c := confidences[span, entity.id]) is not None]
        return replace(
            entity,
            referring=traits[entity.id].referring,
            type=traits[entity.id].type,
            confidences=tuple(known) if len(known) == len(entity.spans) else (),
        )

    return list(map(described, built))


def _checksum(document: Document) -> int:
    return crc32(encode("\n".join(document.words)))


def packed(document: Document) -> Annotation:
    def entity(e: Entity) -> _Entity:
        mentions = [(parts_of(mark.span), mark.confidence) for mark in marks_of([e])]
        return _Entity(e.id, mentions, e.members, e.referring, e.type)

    return Annotation(
        _checksum(document),
        list(map(entity, document.entities)),
        list(map(entity, document.deixis)),
        [(parts_of(b.anaphor), parts_of(b.anchor), b.confidence) for b in document.bridges],
        [(parts_of(span), head) for span, head in document.heads.items()],
    )


def unpacked(annotation: Annotation, document: Document) -> Document:
    """The document with this annotation in place of its own."""
    misfit = FormatError("the corrections were made on other words than the text now has")
    if annotation.words != _checksum(document):
        raise misfit

    def span(parts: _Parts) -> Span:
        if not parts or not all(0 <= start < end <= len(document.words) for start, end in parts):
            raise misfit
        return joined(parts)

    def entities(layer: Sequence[_Entity]) -> list[Entity]:
        marks = [Marked(span(parts), e.id, sure) for e in layer for parts, sure in e.mentions]
        traits = {e.id: Entity(e.id, (), e.members, e.referring, type=e.type) for e in layer}
        return entities_of(marks, traits)

    heads = {span(parts): head for parts, head in annotation.heads}
    if not all(any(start <= h < end for start, end in parts_of(s)) for s, h in heads.items()):
        raise misfit
    return document.with_entities(
        entities(annotation.entities),
        bridges=[Bridge(span(a), span(b), sure) for a, b, sure in annotation.bridges],
        deixis=entities(annotation.deixis),
        heads=heads,
    )
