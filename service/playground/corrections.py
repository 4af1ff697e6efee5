"""The entities that the page sends back, as a document's own and as files."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from msgspec import Struct

from dialcoref.model.english.naming import best_mention, entity_name
from dialcoref.ua_format.chats.messages import as_messages, span_at
from dialcoref.ua_format.corpora.base import EntityBuilder
from dialcoref.ua_format.document import Bridge, Document, Entity, Span, crossing_spans
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.exports import brat
from dialcoref.ua_format.layers import Deixis, deixis_entities
from dialcoref.ua_format.writing import EXTENSIONS, write_stream


class _Head(Struct):
    start: int
    end: int


class Marked(Struct):
    """In UTF-16 units. It is widened to whole words."""

    message: int
    start: int
    end: int
    part: int | None = None
    confidence: float = 1.0
    head: _Head | None = None
    anchor: Marked | None = None
    antecedents: list[Marked] = []


class Corrected(Struct):
    id: str
    mentions: list[Marked]
    members: list[str] = []
    referring: bool = True
    speaker: str | None = None
    type: str | None = None


class SavedFile(Struct):
    name: str
    text: str


def _span(placed: Document, texts: dict[tuple[int, int | None], str], mark: Marked) -> Span:
    units = texts.get((mark.message, mark.part), "").encode("utf-16-le", "surrogatepass")
    start, end = (
        len(units[: 2 * max(0, at)].decode("utf-16-le", "surrogatepass"))
        for at in (mark.start, mark.end)
    )
    if not (span := span_at(placed, mark.message, mark.part, (start, end))):
        raise FormatError("a mention needs at least one word")
    return span


def corrected(document: Document, given: Sequence[Corrected]) -> Document:
    placed, builder, confidences = as_messages(document)[1], EntityBuilder(), dict[Span, float]()
    texts = {(place.message, place.part): place.content for place in placed.places}
    starts = {sentence.start for sentence in document.sentences}
    for entity in given:
        for mark in entity.mentions:
            span = _span(placed, texts, mark)
            if span in confidences:
                raise FormatError("those words are a mention already")
            if not starts.isdisjoint(range(span[0] + 1, span[1])):
                raise FormatError("a mention must stay in one sentence")
            confidences[span] = mark.confidence
            builder.add(entity.id, span)
        for member in entity.members:
            builder.add_member(entity.id, member, 1)
        builder.non_referring |= set() if entity.referring else {entity.id}
    if crossing_spans(confidences, tolerance=1):
        raise FormatError("a mention may hold another, but not cross it")
    by_id = {entity.id: entity for entity in given}

    def described(entity: Entity) -> Entity:
        return replace(
            entity,
            name=entity_name(placed, best_mention(placed, entity.spans) or entity.spans[0]),
            speaker=by_id[entity.id].speaker,
            type=by_id[entity.id].type,
            confidences=tuple(confidences[span] for span in entity.spans),
        )

    at = partial(_span, placed, texts)
    marks = {at(mark): mark for entity in given for mark in entity.mentions}
    heads = {
        span: at(Marked(mark.message, mark.head.start, mark.head.end, mark.part))[0]
        for span, mark in marks.items()
        if mark.head
    }
    statements = {span: {at(said): 0 for said in mark.antecedents} for span, mark in marks.items()}
    return document.with_entities(
        map(described, builder.build()),
        bridges=(Bridge(span, at(mark.anchor)) for span, mark in marks.items() if mark.anchor),
        deixis=deixis_entities(Deixis(span, (*said,)) for span, said in statements.items() if said),
        heads={span: head for span, head in heads.items() if span[0] <= head < span[1]},
    )


def saved_files(documents: Sequence[Document], name: str, format: str) -> list[SavedFile]:
    stem = f"{PurePath(name).stem or 'dialogue'}.annotated"
    if format == brat.NAME:
        text, annotation = brat.render(documents)
        return [SavedFile(f"{stem}.ann", annotation), SavedFile(f"{stem}.txt", text)]
    stream = io.BytesIO()
    write_stream(documents, stream, format)
    return [SavedFile(stem + EXTENSIONS[format][0], stream.getvalue().decode())]
