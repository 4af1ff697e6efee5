"""From findings to entities. More findings cost only the entities that they touch."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import mode
from typing import NamedTuple

from dialcoref.model.engine.findings import Finding, Resolution, entity_id
from dialcoref.model.english.lexicon import Form, form_of, name_key, speaker_keys
from dialcoref.model.english.naming import best_mention, entity_name, proper_name
from dialcoref.ua_format.chats.answer import Mention, OffsetCounter, described_mention, mention_at
from dialcoref.ua_format.document import Bridge, Document, Entity, Span
from dialcoref.ua_format.layers import Deixis, deixis_entities

_START = attrgetter("start")


class _Persons(NamedTuple):
    """What an entity's mentions say about which participant it is."""

    saying_i: tuple[str, ...] = ()
    saying_you: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    says_we: bool = False

    def extended(self, document: Document, spans: Iterable[Span]) -> _Persons:
        said: dict[Form, list[str]] = {Form.I: [], Form.YOU: []}
        names, says_we, sentences = [], self.says_we, document.sentences
        for start, end in spans:
            form = form_of(words := document.words[start:end])
            says_we = says_we or form == Form.WE
            if form == Form.NOMINAL:
                names.append(name_key(words))
            elif form in said:
                speaker = sentences[bisect_right(sentences, start, key=_START) - 1].speaker
                said[form] += [speaker] if speaker else []
        saying = (*self.saying_i, *said[Form.I]), (*self.saying_you, *said[Form.YOU])
        return _Persons(*saying, (*self.names, *names), says_we)


_NOBODY = _Persons()


class _Group(NamedTuple):
    entity: Entity
    best: Span
    """The mention that names it."""
    persons: _Persons
    types: Mapping[str | None, float]


def _grown(
    before: _Group | None, document: Document, found: Sequence[Finding], members: tuple[str, ...]
) -> _Group:
    spans, referring = [finding.span for finding in found], found[0].referring
    named = [before.best, *spans] if before else spans
    best = (best_mention(document, named) if len(named) > 1 else None) or named[0]
    types = dict(before.types) if before else {}
    for finding in found:
        types[finding.type] = types.get(finding.type, 0) + finding.type_confidence
    old = before.entity if before else None
    entity = Entity(
        old.id if old else entity_id(spans[0]),
        (*(old.spans if old else ()), *spans),
        old.members if old else members,
        referring,
        name=entity_name(document, best),
        confidences=(*(old.confidences if old else ()), *[f.confidence for f in found]),
        type=max(types, key=types.__getitem__) if referring else None,
    )
    persons = before.persons if before else _NOBODY
    may_speak = referring and not entity.members
    return _Group(entity, best, persons.extended(document, spans) if may_speak else persons, types)


def _speakers(document: Document, groups: Iterable[_Group]) -> dict[str, str]:
    """By id, the one entity that has the best claim to be each speaker.

    That is by saying "I" in it; failing that by being named in it, or addressed.
    """
    cast = [name for name in dict.fromkeys([s.speaker for s in document.sentences]) if name]
    by_name = {key: name for name in cast for key in speaker_keys(name)[:1]}
    other = dict(zip(cast, reversed(cast), strict=True)) if len(cast) == 2 else {}
    best: dict[str, tuple[list[int], str]] = {}
    for entity, _, (saying_i, saying_you, names, says_we), _ in groups:
        if saying_i or saying_you or not by_name.keys().isdisjoint(names):
            named = [by_name[key] for key in names if key in by_name]
            addressed = [other[name] for name in saying_you] if other and not says_we else []
            if votes := saying_i or named or addressed:
                speaker = mode(votes)
                claim = [kind.count(speaker) for kind in (saying_i, named, addressed)]
                if speaker not in best or claim > best[speaker][0]:
                    best[speaker] = claim, entity.id
    return {id: speaker for speaker, (_, id) in best.items()}


def _as_speaker(document: Document, entity: Entity, best: Span, speaker: str) -> Entity:
    """Without a proper name it takes the speaker's label, not "me" or "guys"."""
    name = proper_name(document, best, entity.spans)
    return replace(entity, speaker=speaker, name=name or speaker)


@dataclass(frozen=True)
class Assembly:
    """It is shared through the cache, so never changed."""

    findings: tuple[Finding, ...] = ()
    groups: Mapping[int | Span, _Group] = field(default_factory=dict)
    entity_at: Mapping[Span, int] = field(default_factory=dict)
    heads: Mapping[Span, int] = field(default_factory=dict)
    described: Mapping[Span, Mention] = field(default_factory=dict)
    bridges: tuple[Bridge, ...] = ()
    deixis: tuple[Deixis, ...] = ()
    link_ends: Mapping[Span, Mention] = field(default_factory=dict)

    def extended(self, document: Document, found: Sequence[Finding]) -> Assembly:
        """`found` is in reading order, and follows all that is known."""
        if not found:
            return self
        entity_at = {**self.entity_at, **{f.span: f.entity for f in found if f.entity is not None}}
        new: dict[int | Span, list[Finding]] = {}
        for finding in found:
            new.setdefault(entity_at.get(finding.span, finding.span), []).append(finding)
        groups = dict(self.groups)
        for key, own in new.items():
            members: tuple[str, ...] = ()
            if relations := own[0].relations:
                parts = [r.mention for r in relations if r.kind == "member-of"]
                keys = sorted({entity_at[span] for span in parts if span in entity_at})
                members = tuple([groups[member].entity.id for member in keys])
            groups[key] = _grown(groups.get(key), document, own, members)
        every = [relation for finding in found for relation in finding.relations]
        bridges = [Bridge(*r[1:]) for r in every if r.kind == "bridges-to"]
        deixis = [Deixis(at, (said,), p) for kind, at, said, p in every if kind == "stands-for"]
        count = OffsetCounter("codepoints")
        described = {
            f.span: described_mention(document, f.span, f.confidence, f.head, count)
            for f in (found if document.places else ())
        }
        ends = [span for bridge in bridges for span in bridge[:2]] if document.places else []
        return Assembly(
            (*self.findings, *found),
            groups,
            entity_at,
            {**self.heads, **{f.span: f.head for f in found if f.head is not None}},
            {**self.described, **described},
            (*self.bridges, *[bridge for bridge in bridges if bridge.anchor in entity_at]),
            (*self.deixis, *deixis),
            {**self.link_ends, **{span: mention_at(document, span, count) for span in ends}},
        )

    def resolution(
        self, document: Document, singletons: bool = True, has_layers: bool = False
    ) -> Resolution:
        speakers = _speakers(document, self.groups.values())
        entities = [
            _as_speaker(document, entity, best, speakers[entity.id])
            if entity.id in speakers
            else entity
            for entity, best, _, _ in self.groups.values()
        ]
        if not singletons:
            kept = {e.id: e for e in entities if len(e.spans) > 1 or not e.referring}
            entities = [
                replace(e, members=tuple(filter(kept.__contains__, e.members)))
                for e in kept.values()
            ]
        resolved = document.with_entities(
            entities,
            bridges=self.bridges,
            deixis=deixis_entities(self.deixis),
            heads=dict(self.heads),
        )
        return Resolution(resolved, self.findings, has_layers, self.described, self.link_ends)


def assemble(document: Document, found: Sequence[Finding]) -> Resolution:
    return Assembly().extended(document, found).resolution(document)
