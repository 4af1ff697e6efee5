"""What the formats share of the layers beyond identity: deixis, heads and entity types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dialcoref.ua_format.document import Bridge, Document, Entity, Span, reading_order, words_of

ENTITY_TYPES = tuple(
    "person place organization object event time substance animal plant abstract".split()
)
"""GUM's, which CorefUD has too. Trained models depend on the order."""
_AFTER_THE_HEAD = frozenset(
    """of in on at to for with from by about like that which who whom whose where when and or
    , ( : 's ’s""".split()
)


class Deixis(NamedTuple):
    anaphor: Span
    antecedents: tuple[Span, ...]
    confidence: float | None = None


def deixis_links(document: Document) -> Iterator[Deixis]:
    """Each word such as "that", with the statements that it stands for."""
    by_id = {entity.id: entity for entity in document.deixis}
    for entity in document.deixis:
        said = tuple(by_id[member].spans[0] for member in entity.members)
        for rank in range(not said, len(entity.spans)):
            confidence = entity.confidences[rank] if entity.confidences else None
            yield Deixis(entity.spans[rank], said or entity.spans[:1], confidence)


def deixis_entities(links: Iterable[Deixis]) -> list[Entity]:
    """As the task has them: a statement with its anaphors, or a plural of several statements."""
    groups: dict[tuple[Span, ...], list[Deixis]] = {}
    for link in sorted(links, key=lambda link: reading_order(link.anaphor)):
        for statement in link.antecedents:
            groups.setdefault((statement,), [])
        groups.setdefault(link.antecedents, []).append(link)
    ids = {said: f"deixis-{number}" for number, said in enumerate(groups, 1)}
    entities = []
    for said, anaphors in groups.items():
        own = said if len(said) == 1 else ()
        known = [link.confidence for link in anaphors if link.confidence is not None]
        entities.append(
            Entity(
                ids[said],
                (*own, *(link.anaphor for link in anaphors)),
                () if own else tuple(ids[statement,] for statement in said),
                confidences=(*[1.0] * len(own), *known) if len(known) == len(anaphors) else (),
            )
        )
    return entities


def bridges_among(document: Document, entities: Iterable[Entity]) -> list[tuple[Bridge, Entity]]:
    """Those whose two ends are mentions of these entities, each with its anchor's entity."""
    owners = {span: e for e in entities for span in e.spans} if document.bridges else {}
    return [
        (bridge, owners[bridge.anchor])
        for bridge in document.bridges
        if bridge.anaphor in owners and bridge.anchor in owners
    ]


def head_or_guess(document: Document, span: Span) -> int:
    """The guess is the last word before a preposition, a conjunction or a relative clause."""
    if span in document.heads:
        return document.heads[span]
    head, *rest = words_of(span)
    for word in rest:
        if document.words[word].lower() in _AFTER_THE_HEAD:
            break
        head = word if document.words[word][0].isalnum() else head
    return head
