"""What brat and WebAnno TSV have in common: labelled spans of a text, and arcs between them."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from statistics import mode
from typing import Literal, NamedTuple

from dialcoref.ua_format.corpora.base import EntityBuilder
from dialcoref.ua_format.document import Bridge, Document, Span, joined, words_of
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.layers import ENTITY_TYPES, Deixis, deixis_entities
from dialcoref.ua_format.transcripts.standoff_text import Cover, Dialogue, Divider, Text
from dialcoref.ua_format.words import Offsets

Relation = Literal["identity", "member-of", "has-member", "bridge", "stands-for", "head-of"]
_RELATIONS: dict[Relation, str] = {
    "has-member": "bridgeaggr|splitante.*",  # GUM's, and CorefUD's.
    "bridge": "bridg.*",
    "member-of": "memberof|elementof",
    "stands-for": "standsfor|(discourse)?deixis",
    "head-of": "headof",
    "identity": "(coref|ident|anaphor|cataphor|appos|equiv|same).*|ana|cata|antecedent|alias",
}
_NON_REFERRING = frozenset({"nonreferring", "nonreferential", "expletive", "pleonastic"})
_NO_MENTION = frozenset({"head", "statement"})


class Mark(NamedTuple):
    pieces: tuple[Offsets, ...]
    labels: frozenset[str]
    """Each through `plain`."""
    line: int
    type: str | None = None

    @property
    def is_mention(self) -> bool:
        return self.labels.isdisjoint(_NO_MENTION)


class Arc(NamedTuple):
    """From the anaphor, the member or the head."""

    label: str
    source: str
    target: str
    line: int


def plain(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def relation_of(label: str) -> Relation | None:
    name = plain(label)
    return next((kind for kind, known in _RELATIONS.items() if re.fullmatch(known, name)), None)


def _chains(ids: Sequence[str], arcs: Sequence[Arc]) -> dict[str, str]:
    """For each mark, the one that stands for all that corefer with it."""
    leaders = {id: id for id in ids}

    def leader(id: str) -> str:
        while leaders[id] != id:
            leaders[id] = leaders[leaders[id]]
            id = leaders[id]
        return id

    for arc in arcs:
        leaders[leader(arc.source)] = leader(arc.target)
    return {id: leader(id) for id in ids}


def _span(mark: Mark, dialogue: Dialogue) -> Span:
    parts = []
    for start, end in mark.pieces:
        first = bisect_right(dialogue.offsets, start, key=itemgetter(1))
        parts.append((first, bisect_left(dialogue.offsets, end, key=itemgetter(0))))
        if start == end or parts[-1][0] >= parts[-1][1]:
            raise FormatError("this annotation covers no word", mark.line)
    span, places = joined(parts), dialogue.document.places
    if mark.is_mention and places[span[0]].message != places[span[1] - 1].message:
        raise FormatError("this mention has parts in two turns", mark.line)
    return span


def _annotated(dialogue: Dialogue, marks: Mapping[str, Mark], arcs: Sequence[Arc]) -> Document:
    spans = {id: _span(mark, dialogue) for id, mark in marks.items()}
    by_kind: dict[Relation | None, list[Arc]] = {kind: [] for kind in (*_RELATIONS, None)}
    for arc in arcs:
        by_kind[relation_of(arc.label)].append(arc)
    parts = [*by_kind["member-of"]]
    parts += (
        Arc(label, target, source, line) for label, source, target, line in by_kind["has-member"]
    )
    linked = {id for arc in (*by_kind["identity"], *by_kind["bridge"], *parts) for id in arc[1:3]}
    chains = _chains(
        [id for id in marks if marks[id].is_mention or id in linked], by_kind["identity"]
    )
    builder, types = EntityBuilder(), dict[str, list[str]]()
    builder.non_referring = set(chains.values())
    for id, chain in chains.items():
        labels, type = marks[id].labels, marks[id].type
        builder.add(chain, spans[id])
        types.setdefault(chain, []).extend([type] if type else sorted(labels & {*ENTITY_TYPES}))
        if labels.isdisjoint(_NON_REFERRING):
            builder.non_referring.discard(chain)
    for arc in parts:
        builder.add_member(chains[arc.target], chains[arc.source], arc.line)
    statements: dict[Span, dict[Span, None]] = {}
    for arc in by_kind["stands-for"]:
        statements.setdefault(spans[arc.source], {})[spans[arc.target]] = None
    heads = ((spans[arc.target], spans[arc.source][1] - 1) for arc in by_kind["head-of"])
    document = dialogue.document.with_entities(
        (replace(e, type=mode(types[e.id]) if types[e.id] else None) for e in builder.build()),
        bridges=dict.fromkeys(Bridge(spans[a.source], spans[a.target]) for a in by_kind["bridge"]),
        deixis=deixis_entities(Deixis(anaphor, (*said,)) for anaphor, said in statements.items()),
        heads={span: head for span, head in heads if head in words_of(span)},
    )
    unknown = dict.fromkeys(arc.label for arc in by_kind[None])
    doubts = [f"has the relation {quoted(label)}, which is not read" for label in unknown]
    return document.read_from("", (), 1, doubts) if doubts else document


def read(
    text: Text, marks: Mapping[str, Mark], arcs: Sequence[Arc], max_words: int | None
) -> Iterator[Document]:
    for arc in arcs:
        for id in arc[1:3]:
            if id not in marks:
                raise FormatError(f"a relation leads to {quoted(id)}, which is no span", arc.line)
    extents = {id: (min(m.pieces)[0], max(m.pieces)[1]) for id, m in marks.items()}
    ends = ([extents[arc.source], extents[arc.target]] for arc in arcs)
    divider = Divider(
        text,
        marked=Cover(piece for mark in marks.values() for piece in mark.pieces),
        mentions=Cover(extents[id] for id, mark in marks.items() if mark.is_mention),
        linked=Cover([*extents.values(), *((min(both)[0], max(both)[1]) for both in ends)]),
    )
    unplaced = sorted(marks, key=extents.__getitem__, reverse=True)
    arcs_from: dict[str, list[Arc]] = {}
    for arc in arcs:
        arcs_from.setdefault(arc.source, []).append(arc)
    for dialogue in divider.dialogues(max_words):
        own: dict[str, Mark] = {}
        while unplaced and dialogue.offsets and extents[unplaced[-1]][0] < dialogue.offsets[-1][1]:
            id = unplaced.pop()
            own[id] = marks[id]
        yield _annotated(dialogue, own, [arc for id in own for arc in arcs_from.get(id, ())])
    if unplaced:
        raise FormatError("this annotation covers no word", marks[unplaced[-1]].line)
