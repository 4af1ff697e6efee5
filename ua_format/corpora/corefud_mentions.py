"""CorefUD's `Entity`, `SplitAnte` and `Bridge`, in the MISC column of CoNLL-U."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.document import Bridge, Document, Entity, Span, joined, parts_of
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.layers import ENTITY_TYPES, bridges_among, head_or_guess

FIELDS = "eid-etype-head-other"
_TYPES = (*ENTITY_TYPES, "number", "other")
_BRACKET = re.compile(r"\(([^()]+)(\)?)|([^()]+)\)")
_PART = re.compile(r"(.*)\[(\d{1,9})/(\d{1,9})\]")
_EMPTY_NODE = -1


@dataclass
class _Mention:
    entity: str
    head: str
    """Its place among the mention's nodes, from 1."""
    parts: list[Span] = field(default_factory=list)
    """In nodes, which are the words and the empty nodes."""


class Mentions:
    def __init__(self) -> None:
        self.fields = FIELDS.split("-")
        """As `global.Entity` declares them."""
        self.builder, self._brackets = base.EntityBuilder(), base.NamedBrackets()
        self._word_at: list[int] = []
        self._open: dict[str, list[_Mention]] = defaultdict(list)
        self._unfinished: dict[str, list[_Mention]] = defaultdict(list)
        self._mentions: list[_Mention] = []
        self._types: dict[str, str] = {}
        self._bridges: list[tuple[str, _Mention]] = []

    def read(self, misc: Mapping[str, str], word: int | None, line: int) -> None:
        """One node. An empty one has no `word`."""
        node, value = len(self._word_at), misc.get("Entity", "")
        opened_here: dict[str, _Mention] = {}
        self._word_at.append(_EMPTY_NODE if word is None else word)
        if _BRACKET.sub("", value):
            raise FormatError(f"cannot read Entity={quoted(value)}", line)
        for opened, closes_too, closed in _BRACKET.findall(value):
            name = opened.partition("-")[0] or closed
            if opened:
                self._brackets.open(name, node, line)
                mention = self._opened(name, opened)
                self._open[name].append(mention)
                opened_here.setdefault(mention.entity, mention)
            if closed or closes_too:
                start = self._brackets.close(name, line)
                self._open[name].pop().parts.append((start, node + 1))
        for pair in filter(None, misc.get("SplitAnte", misc.get("Split", "")).split(",")):
            member, separator, plural = pair.partition("<")
            if not separator:
                raise FormatError(f"SplitAnte needs 'member<plural', found {quoted(pair)}", line)
            self.builder.add_member(plural, member, line)
        for pair in filter(None, misc.get("Bridge", "").split(",")):
            anchor, _, anaphor = pair.partition(":")[0].partition("<")
            if anaphor in opened_here:
                self._bridges.append((anchor, opened_here[anaphor]))

    def _opened(self, name: str, attributes: str) -> _Mention:
        part = _PART.fullmatch(name)
        entity, number, count = (part[1], int(part[2]), int(part[3])) if part else (name, 1, 1)
        if number > 1 and self._unfinished[entity]:
            mention = self._unfinished[entity].pop()
        else:
            fields = dict(zip(self.fields, attributes.split("-"), strict=False))
            mention = _Mention(entity, fields.get("head", ""))
            self._mentions.append(mention)
            if fields.get("etype") in _TYPES:
                self._types.setdefault(entity, fields["etype"])
        if number < count:
            self._unfinished[entity].append(mention)
        return mention

    def _span(self, mention: _Mention) -> Span | None:
        """None if it has only empty nodes."""
        parts = []
        for start, end in mention.parts:
            words = (n for n in range(start, end) if self._word_at[n] != _EMPTY_NODE)
            if (first := next(words, None)) is not None:
                last = next(n for n in reversed(range(end)) if self._word_at[n] != _EMPTY_NODE)
                parts.append((self._word_at[first], self._word_at[last] + 1))
        return joined(parts) if parts else None

    def _head(self, mention: _Mention) -> int:
        place = int(mention.head[:9]) - 1 if mention.head.isdecimal() else -1
        for start, end in sorted(mention.parts):
            if 0 <= place < end - start:
                return self._word_at[start + place]
            place -= end - start
        return _EMPTY_NODE

    def finish(self) -> tuple[tuple[Entity, ...], tuple[Bridge, ...], dict[Span, int]]:
        self._brackets.finish()
        heads = {}
        for mention in self._mentions:
            if span := self._span(mention):
                self.builder.add(mention.entity, span)
                if (head := self._head(mention)) != _EMPTY_NODE:
                    heads[span] = head
        entities = {e.id: replace(e, type=self._types.get(e.id)) for e in self.builder.build()}
        bridges = []
        for anchor, mention in self._bridges:
            if anchor in entities and (anaphor := self._span(mention)):
                # The file names an entity; its latest mention stands for it.
                spans = entities[anchor].spans
                latest = bisect_left(spans, anaphor[0], key=lambda span: span[0]) - 1
                bridges.append(Bridge(anaphor, spans[max(0, latest)]))
        return tuple(entities.values()), tuple(bridges), heads


def _head_place(span: Span, head: int, empty_nodes: Sequence[int]) -> int:
    place = 0
    for start, end in parts_of(span):
        if (upto := min(end, head + 1)) > start:
            place += upto - start + bisect_left(empty_nodes, upto)
            place -= bisect_left(empty_nodes, start + 1)
    return place


def _brackets(
    document: Document, ids: Mapping[str, str], empty_nodes: Sequence[int]
) -> dict[int, str]:
    parts = []
    for entity in (entity for entity in document.entities if entity.referring):
        type = entity.type if entity.type in _TYPES else ""
        for span in entity.spans:
            head, own = (
                _head_place(span, head_or_guess(document, span), empty_nodes),
                parts_of(span),
            )
            for number, (start, end) in enumerate(own, 1):
                name = ids[entity.id] + (f"[{number}/{len(own)}]" if len(own) > 1 else "")
                parts.append((start, end, name, f"({name}-{type}-{head}"))
    openers, closers, lone = (defaultdict[int, str](str) for _ in range(3))
    for start, end, name, opener in sorted(parts, key=lambda part: (part[0], -part[1])):
        if end - start == 1:
            lone[start] += f"{opener})"
        else:
            openers[start] += opener
            closers[end - 1] = f"{name}){closers[end - 1]}"
    # The validator wants a one-word mention after all openers, or else before all closers.
    return {
        word: closers[word] + openers[word] + lone[word]
        if openers[word]
        else lone[word] + closers[word]
        for word in {*openers, *closers, *lone}
    }


def misc_items(document: Document, empty_nodes: Sequence[int] = ()) -> dict[int, list[str]]:
    """By word. `empty_nodes` has, in order, the word that follows each."""
    # An id must not recur in a file, and each document is written on its own.
    own = hashlib.blake2b(document.id.encode(errors="replace"), digest_size=5).hexdigest()
    referring = [entity for entity in document.entities if entity.referring]
    ids = {entity.id: f"d{own}.e{number}" for number, entity in enumerate(referring, 1)}
    owners = {span: ids[entity.id] for entity in referring for span in entity.spans}
    bridging, plurals = (defaultdict[int, dict[str, None]](dict) for _ in range(2))
    for bridge, anchor in bridges_among(document, referring):
        if ids[anchor.id] != owners[bridge.anaphor]:
            bridging[bridge.anaphor[0]][f"{ids[anchor.id]}<{owners[bridge.anaphor]}"] = None
    for entity in referring:
        members = [ids[member] for member in entity.members if member in ids]
        for member in members if len(members) > 1 else ():  # CorefUD has no set of one.
            plurals[entity.spans[0][0]][f"{member}<{ids[entity.id]}"] = None
    return {
        word: [
            *(["Bridge=" + ",".join(bridging[word])] if word in bridging else ()),
            f"Entity={brackets}",
            *(["SplitAnte=" + ",".join(plurals[word])] if word in plurals else ()),
        ]
        for word, brackets in _brackets(document, ids, empty_nodes).items()
    }
