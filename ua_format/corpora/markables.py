"""CoNLL-UA's columns of markables: IDENTITY, BRIDGING, DISCOURSE_DEIXIS and NOM_SEM.

Closing brackets are anonymous and pop a stack. The official scorer wants a cell's closers
before its openers, so a one-word mention that ends a longer one is written `)(…)`. The
specification's `(…))` is read too. The parts of a discontinuous markable repeat its id.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import NamedTuple

from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.document import (
    Bridge,
    Document,
    Entity,
    Span,
    joined,
    parts_of,
    reading_order,
    words_of,
)
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.layers import bridges_among

_NON_REFERRING = "-Pseudo"
_BRACKET = re.compile(r"\(([^()]*)|\)")
_TEXT_AFTER_CLOSER = re.compile(r"\)[^()@]")
_TYPE = re.compile(r"\(MarkableID=([^|()]*)(?=\|)[^()]*?\|Entity_Type=([^|()@]*)")
_MIN = re.compile(r"(?:[0-9]{1,9},)?([0-9]{1,9})")
_ARRAU_TYPES = {
    "person": "person",
    "place": "space",
    "organization": "organization",
    "object": "concrete",
    "event": "plan",
    "time": "time",
    "substance": "substance",
    "animal": "animate",
    "abstract": "abstract",
    "number": "numerical",
    "plant": "concrete",
}
_FROM_ARRAU = {theirs: ours for ours, theirs in reversed(_ARRAU_TYPES.items())} | {
    "medicine": "substance",
    "disease": "abstract",
}


def _attributes(text: str) -> dict[str, str]:
    pairs = [attribute.partition("=") for attribute in text.rstrip("@").split("|")]
    return {key: value for key, _, value in pairs}


def _openers(cell: str) -> Iterator[dict[str, str]]:
    return (_attributes(text) for text in _BRACKET.findall(cell) if text)


@dataclass
class _Markable:
    entity: str
    id: str
    head: int | None
    parts: list[Span] = field(default_factory=list)


class Markables:
    """Reads IDENTITY, or DISCOURSE_DEIXIS, which is written alike."""

    def __init__(self, column: str) -> None:
        self._column, self.builder = column, base.EntityBuilder()
        self._open: list[tuple[_Markable, int, int]] = []  # its first word, and line
        self._all: list[_Markable] = []
        self._by_id: dict[str, _Markable] = {}
        self.spans: dict[str, Span] = {}
        """By markable id. This and `heads` are filled by `finish`."""
        self.heads: dict[Span, int] = {}

    def read(self, cell: str, word: int, row_id: str, line: int) -> None:
        if cell == "_":
            return
        if cell[0] not in "()" or _TEXT_AFTER_CLOSER.search(cell):
            raise FormatError(f"cannot read the {self._column} cell {quoted(cell)}", line)
        for bracket in _BRACKET.finditer(cell):
            if bracket[0] != ")":
                markable = self._opened(bracket[1], word - int(row_id[:9]), line)
                self._open.append((markable, word, line))
            elif self._open:
                markable, start, _ = self._open.pop()
                markable.parts.append((start, word + 1))
            else:
                raise FormatError("unbalanced bracket: ')' closes no markable", line)

    def _opened(self, attributes: str, id_to_word: int, line: int) -> _Markable:
        fields = _attributes(attributes)
        entity, id = fields.get("EntityID"), fields.get("MarkableID", "")
        markable = self._by_id.get(id) if id else None
        if not markable or entity not in (None, markable.entity):
            if not entity:
                raise FormatError(f"the markable {quoted(attributes)} has no EntityID", line)
            least = _MIN.fullmatch(fields.get("Min", ""))
            markable = _Markable(entity, id, int(least[1]) + id_to_word if least else None)
            self._by_id[id] = markable
            self._all.append(markable)
        if markable.entity.endswith(_NON_REFERRING):
            self.builder.non_referring.add(markable.entity)
        for plural in filter(None, fields.get("ElementOf", "").split(",")):
            self.builder.add_member(plural, markable.entity, line)
        return markable

    def finish(self) -> tuple[Entity, ...]:
        if self._open:
            raise FormatError(
                "unbalanced bracket: a markable opens here and never closes", self._open[-1][2]
            )
        for markable in self._all:
            span = self.spans[markable.id] = joined(markable.parts)
            self.builder.add(markable.entity, span)
            # In the corpora, many a `Min` lies outside its markable.
            if markable.head is not None and markable.head in words_of(span):
                self.heads[span] = markable.head
        return self.builder.build()


def read_bridges(cell: str, spans: Mapping[str, Span]) -> Iterator[Bridge | str]:
    """Each link, or the id that is no markable's."""
    for fields in _openers(cell):
        ends = [fields.get(name, "") for name in ("MarkableID", "MentionAnchor")]
        unknown = [id for id in ends if id not in spans]
        yield unknown[0] if unknown else Bridge(spans[ends[0]], spans[ends[1]])


def with_types(
    entities: Iterable[Entity], cells: Iterable[str], spans: Mapping[str, Span]
) -> tuple[Entity, ...]:
    """An entity has the commonest type of its mentions."""
    named = _TYPE.findall("".join(cells))
    types = {spans.get(markable): _FROM_ARRAU.get(type) for markable, type in named}
    known = ((e, [type for span in e.spans if (type := types.get(span))]) for e in entities)
    return tuple(
        replace(e, type=mode(found) if len(found) > 1 else found[0]) if found else e
        for e, found in known
    )


class Cells(NamedTuple):
    """Each column's, by word."""

    identity: dict[int, str]
    bridging: dict[int, str]
    deixis: dict[int, str]
    types: dict[int, str]


def _column(markables: Iterable[tuple[Span, str]]) -> dict[int, str]:
    parts = ((part, attributes) for span, attributes in markables for part in parts_of(span))
    openers: dict[int, str] = defaultdict(str)
    closers: dict[int, str] = defaultdict(str)
    for (start, end), attributes in sorted(parts, key=lambda part: reading_order(part[0])):
        openers[start] += f"({attributes})" if end - start == 1 else f"({attributes}"
        if end - start > 1:
            closers[end - 1] += ")"
    return {word: closers.get(word, "") + openers.get(word, "") for word in openers | closers}


def _in_order(entities: Sequence[Entity]) -> list[tuple[Span, Entity]]:
    mentions = ((span, entity) for entity in entities for span in entity.spans)
    return sorted(mentions, key=lambda mention: reading_order(mention[0]))


def _entity_column(
    mentions: Sequence[tuple[Span, Entity]], names: Mapping[str, str], middles: Iterable[str]
) -> dict[int, str]:
    """`middles` has each mention's attributes between its entity's name and its plurals."""
    plurals: dict[str, list[str]] = {}
    for entity in {entity.id: entity for _, entity in mentions}.values():
        for member in entity.members:
            plurals.setdefault(member, []).append(names[entity.id])
    markables = []
    for (span, entity), middle in zip(mentions, middles, strict=True):
        sets = "|ElementOf=" + ",".join(plurals.pop(entity.id)) if entity.id in plurals else ""
        markables.append((span, f"EntityID={names[entity.id]}|{middle}{sets}"))
    return _column(markables)


def written_cells(document: Document, row_ids: Sequence[object]) -> Cells:
    # A stack of brackets can close spans that share one word, but no other crossing.
    entities, statements = (
        base.without_crossings(layer, tolerance=1) for layer in (document.entities, document.deixis)
    )
    names = {e.id: f"{n}{'' if e.referring else _NON_REFERRING}" for n, e in enumerate(entities, 1)}
    mentions, said = _in_order(entities), _in_order(statements)
    numbered = [(span, f"markable_{n}", e) for n, (span, e) in enumerate(mentions, 1)]
    ids = {span: id for span, id, _ in numbered}

    def least(span: Span) -> str:
        return f"|Min={row_ids[document.heads[span]]}" if span in document.heads else ""

    return Cells(
        _entity_column(mentions, names, (f"MarkableID={id}{least(s)}" for s, id, _ in numbered)),
        _column(
            (
                bridge.anaphor,
                f"MarkableID={ids[bridge.anaphor]}|Rel=undersp-rel"
                f"|MentionAnchor={ids[bridge.anchor]}|EntityAnchor={names[owner.id]}",
            )
            for bridge, owner in bridges_among(document, entities)
        ),
        _entity_column(
            said,
            {entity.id: f"{n}-DD" for n, entity in enumerate(statements, 1)},
            (f"MarkableID={ids.get(s, f'dd_markable_{n}')}" for n, (s, _) in enumerate(said, 1)),
        ),
        _column(
            (span, f"MarkableID={id}|Entity_Type={_ARRAU_TYPES[entity.type]}")
            for span, id, entity in numbered
            if entity.type in _ARRAU_TYPES
        ),
    )
