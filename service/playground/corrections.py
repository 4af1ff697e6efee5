"""The changes that a person can make to a document's annotation."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal

from msgspec import Struct

from dialcoref.service.playground.annotation import Marked, entities_of, marks_of
from dialcoref.ua_format.chats.answer import OffsetCounter
from dialcoref.ua_format.chats.messages import as_messages, place_of, span_at
from dialcoref.ua_format.document import Bridge, Document, Entity, Span, crossing_spans
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.layers import Deixis, deixis_entities, deixis_links


class Stretch(Struct):
    """Of a message, in UTF-16 units."""

    message: int
    start: int
    end: int
    part: int | None = None


class Edit(Struct):
    action: Literal["add", "delete", "move", "merge", "split", "unrefer", "bridge", "stand-for"]
    at: Stretch
    """A mention; for `add`, the words to make one of."""
    entity: str | None = None
    """Without it, `add` and `move` start an entity, and `bridge` removes the bridge."""
    statement: Stretch | None = None
    """Without it, `stand-for` removes the link."""


class _Draft:
    def __init__(self, document: Document) -> None:
        self._document, self._placed = document, as_messages(document)[1]
        self._marks = marks_of(document.entities)
        self._traits = {entity.id: entity for entity in document.entities}
        self._bridges, self._deixis = list(document.bridges), list(document.deixis)
        self._certain = 1.0 if any(e.confidences for e in document.entities) else None

    def apply(self, edit: Edit) -> None:
        if edit.entity and not (
            edit.entity in self._traits and self._traits[edit.entity].referring
        ):
            raise FormatError("there is no such entity")
        if edit.action == "add":
            self._add(self._words(edit.at), edit.entity or self._new_entity())
            return
        mark = self._mention(edit.at)
        chain = [other for other in self._marks if other.entity == mark.entity]
        match edit.action:
            case "delete":
                self._marks.remove(mark)
                self._unlink(mark.span)
            case "unrefer":
                self._move([mark], self._new_entity(referring=False))
                self._unlink(mark.span)
            case "bridge":
                self._bridge(mark, edit.entity)
            case "stand-for":
                self._stand_for(mark.span, self._words(edit.statement) if edit.statement else None)
            case _:
                moved = {"move": [mark], "merge": chain, "split": chain[chain.index(mark) :]}
                target = edit.entity or self._new_entity(type=self._traits[mark.entity].type)
                self._move(moved[edit.action], target)
                if moved[edit.action] == chain:
                    self._succeed(mark.entity, target)

    def result(self) -> Document:
        spans = {mark.span for mark in self._marks}
        return self._document.with_entities(
            entities_of(self._marks, self._traits),
            bridges=self._bridges,
            deixis=self._deixis,
            heads={span: head for span, head in self._document.heads.items() if span in spans},
        )

    def _mention(self, at: Stretch) -> Marked:
        units = OffsetCounter("utf16")
        for mark in reversed(self._marks):  # Of two on the same words, the page shows the later.
            place = place_of(self._placed, mark.span)
            if place[:2] == (at.message, at.part) and units(place) == (at.start, at.end):
                return mark
        raise FormatError("there is no such mention")

    def _words(self, at: Stretch) -> Span:
        """Widened to whole words."""
        text = next((p.content for p in self._placed.places if p[:2] == (at.message, at.part)), "")
        units = text.encode("utf-16-le", "surrogatepass")
        start, end = (
            len(units[: 2 * max(0, offset)].decode("utf-16-le", "surrogatepass"))
            for offset in (at.start, at.end)
        )
        if not (span := span_at(self._placed, at.message, at.part, (start, end))):
            raise FormatError("select at least one word")
        return span

    def _new_entity(self, referring: bool = True, type: str | None = None) -> str:
        id = next(id for number in count(1) if (id := f"new-{number}") not in self._traits)
        self._traits[id] = Entity(id, (), referring=referring, type=type)
        return id

    def _add(self, span: Span, entity: str) -> None:
        spans = [mark.span for mark in self._marks]
        if span in spans:
            raise FormatError("those words are a mention already")
        if any(span[0] < sentence.start < span[1] for sentence in self._document.sentences):
            raise FormatError("a mention must stay in one sentence")
        if any(crossing_spans([span, other], tolerance=1) for other in spans):
            raise FormatError("a mention may hold another, but not cross it")
        self._marks.append(Marked(span, entity, self._certain))

    def _move(self, marks: Collection[Marked], entity: str) -> None:
        moved = set(marks)
        arrived = {mark.span for mark in marks}
        there = {mark.span for mark in self._marks if mark.entity == entity}
        self._marks = [
            Marked(mark.span, entity, self._certain) if mark in moved else mark
            for mark in self._marks
        ]
        # Nothing is understood through itself.
        self._bridges = [
            bridge
            for bridge in self._bridges
            if arrived.isdisjoint(bridge[:2]) or there.isdisjoint(bridge[:2])
        ]

    def _succeed(self, gone: str, heir: str) -> None:
        """The heir takes over the members of an entity, and its place in plurals."""
        for id, entity in self._traits.items():
            members = entity.members + self._traits[gone].members * (id == heir)
            kept = {heir if member == gone else member for member in members} - {id}
            self._traits[id] = replace(entity, members=tuple(sorted(kept)))

    def _unlink(self, span: Span) -> None:
        self._bridges = [bridge for bridge in self._bridges if span not in bridge[:2]]
        self._stand_for(span, None)

    def _bridge(self, mark: Marked, entity: str | None) -> None:
        self._bridges = [bridge for bridge in self._bridges if bridge.anaphor != mark.span]
        if entity == mark.entity:
            raise FormatError("a mention cannot bridge to its own entity")
        if entity:
            anchor = _latest_before(self._traits[entity].spans, mark.span)
            self._bridges.append(Bridge(mark.span, anchor, self._certain))

    def _stand_for(self, anaphor: Span, statement: Span | None) -> None:
        if statement and statement[0] < anaphor[1] and anaphor[0] < statement[1]:
            raise FormatError("a mention cannot stand for words that include it")
        links = list(deixis_links(self._document))
        changed = [link for link in links if link.anaphor != anaphor]
        changed += [Deixis(anaphor, (statement,), self._certain)] if statement else []
        if changed != links:
            self._deixis = deixis_entities(changed)


def _latest_before(spans: Sequence[Span], span: Span) -> Span:
    """The first, if none is before it."""
    return next((other for other in reversed(spans) if other[0] < span[0]), spans[0])


def corrected(document: Document, edit: Edit) -> Document:
    draft = _Draft(document)
    draft.apply(edit)
    return draft.result()
