"""Entities as JSON, with offsets into the messages. The API and JSON files share this shape."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Mapping
from itertools import chain, repeat
from operator import itemgetter
from typing import Literal

from msgspec import Struct

from dialcoref.ua_format.chats.messages import place_of, plain_text
from dialcoref.ua_format.document import Discontinuous, Document, Entity, Place, Span
from dialcoref.ua_format.layers import bridges_among, deixis_links

Units = Literal["codepoints", "utf16"]
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Candidate(Struct, kw_only=True, omit_defaults=True):
    """An earlier mention that was weighed as the antecedent."""

    message: int
    part: int | None = None
    start: int
    end: int
    text: str
    score: float
    chosen: bool = False
    ruled_out: bool = False


class Explanation(Struct, kw_only=True):
    """A mention's best candidates, out of the number `considered`."""

    candidates: list[Candidate]
    considered: int
    new_entity: float | None
    margin: float | None
    lead: float | None


class Stretch(Struct, gc=False):
    """Words within a mention. Its offsets count as the mention's do."""

    start: int
    end: int
    text: str


class Mention(Struct, kw_only=True, omit_defaults=True):
    """A stretch of a message, end exclusive."""

    message: int
    part: int | None = None
    start: int
    end: int
    text: str
    confidence: float | None = None
    head: Stretch | None = None
    pieces: list[Stretch] | None = None
    explanation: Explanation | None = None


class EntityAnswer(Struct, kw_only=True, omit_defaults=True):
    """One thing that the dialogue talks about."""

    id: str
    name: str
    type: str | None = None
    speaker: str | None
    members: list[str]
    mentions: list[Mention]


class BridgeAnswer(Struct, omit_defaults=True):
    """A mention that is understood through `anchor`, which is a mention of `entity`."""

    anaphor: Mention
    anchor: Mention
    entity: str
    confidence: float | None = None


class DeixisAnswer(Struct, omit_defaults=True):
    """A word such as "that", and the statements that it stands for."""

    anaphor: Mention
    antecedents: list[Mention]
    confidence: float | None = None


class OffsetCounter:
    """Converts code points to the units that a client counts in."""

    def __init__(self, units: Units) -> None:
        self._units = units
        self._wide: dict[tuple[int, int | None], list[int]] = {}

    def __call__(self, place: Place) -> tuple[int, int]:
        if self._units == "codepoints":
            return place.start, place.end
        key = place.message, place.part
        if key not in self._wide:
            self._wide[key] = [match.start() for match in _TWO_UNITS.finditer(place.content)]
        wide = self._wide[key]
        return place.start + bisect_left(wide, place.start), place.end + bisect_left(
            wide, place.end
        )


def mention_at(document: Document, span: Span, count: OffsetCounter) -> Mention:
    place = place_of(document, span)
    start, end = count(place)
    text = place.content[place.start : place.end]
    mention = Mention(message=place.message, part=place.part, start=start, end=end, text=text)
    if isinstance(span, Discontinuous) and _is_in_one_text(document, span):
        mention.pieces = [_stretch(place_of(document, part), count) for part in span.parts]
    return mention


def described_mention(
    document: Document, span: Span, confidence: float | None, head: int | None, count: OffsetCounter
) -> Mention:
    mention = mention_at(document, span, count)
    mention.confidence = confidence and round(confidence, 3)
    mention.head = None if head is None else _stretch(document.places[head], count)
    return mention


def _stretch(place: Place, count: OffsetCounter) -> Stretch:
    return Stretch(*count(place), place.content[place.start : place.end])


def _counts_code_points(document: Document, units: Units) -> bool:
    if units == "codepoints":
        return True
    texts = {document.places[sentence.start].content for sentence in document.sentences}
    return not any(not text.isascii() and _TWO_UNITS.search(text) for text in texts)


def _is_in_one_text(document: Document, span: Span) -> bool:
    return document.places[span[0]][:2] == document.places[span[1] - 1][:2]


def describe_links(
    document: Document, units: Units = "codepoints", ready: Mapping[Span, Mention] | None = None
) -> tuple[list[BridgeAnswer], list[DeixisAnswer]]:
    """The bridging and the discourse deixis of a document that has places.

    `ready` has some of their ends in code points, to be used as they are.
    """
    count = OffsetCounter(units)
    known = ready if ready and _counts_code_points(document, units) else {}

    def at(span: Span) -> Mention:
        return known.get(span) or mention_at(document, span, count)

    bridging = [
        BridgeAnswer(at(anaphor), at(anchor), entity.id, confidence and round(confidence, 3))
        for (anaphor, anchor, confidence), entity in bridges_among(document, document.entities)
    ]
    deixis = [
        DeixisAnswer(at(anaphor), list(map(at, said)), confidence and round(confidence, 3))
        for anaphor, said, confidence in sorted(deixis_links(document), key=itemgetter(0))
        if all(_is_in_one_text(document, statement) for statement in said)
    ]
    return bridging, deixis


def describe_entities(
    document: Document,
    *,
    units: Units = "codepoints",
    singletons: bool = True,
    explanations: dict[Span, Explanation] | None = None,
    ready: Mapping[Span, Mention] | None = None,
) -> tuple[list[EntityAnswer], list[Mention]]:
    """The entities and the non-referring mentions of a document that has places.

    `ready` has all its mentions in code points, to be used as they are.
    """
    count = OffsetCounter(units)
    is_ready = not explanations and _counts_code_points(document, units)

    def mentions(entity: Entity) -> list[Mention]:
        if ready and is_ready:
            return list(map(ready.__getitem__, entity.spans))
        found = []
        for span, confidence in zip(
            entity.spans, chain(entity.confidences, repeat(None)), strict=False
        ):
            found.append(
                described_mention(document, span, confidence, document.heads.get(span), count)
            )
            found[-1].explanation = explanations.get(span) if explanations else None
        return found

    referring = {entity.id: entity for entity in document.entities if entity.referring}
    shown = [e for e in referring.values() if singletons or len(e.spans) > 1 or e.members]
    wanted = {entity.id for entity in shown}
    for entity in () if singletons else shown:  # It grows, to take in the members of members.
        new = [id for id in entity.members if id in referring and id not in wanted]
        wanted.update(new)
        shown += [referring[id] for id in new]
    entities = [
        EntityAnswer(
            id=entity.id,
            name=entity.name or plain_text(document, entity.spans[0]),
            type=entity.type,
            speaker=entity.speaker,
            members=list(filter(referring.__contains__, entity.members)),
            mentions=mentions(entity),
        )
        for entity in referring.values()
        if entity.id in wanted
    ]
    return entities, [m for e in document.entities if not e.referring for m in mentions(e)]
