"""What a resolver finds about each mention, and the entities that follow from it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from dialcoref.model.english.lexicon import Form, form_of, name_key, speaker_keys
from dialcoref.model.english.naming import best_mention, entity_name
from dialcoref.ua_format.answer import Candidate, Explanation, OffsetCounter, Units, mention_at
from dialcoref.ua_format.document import Document, Entity, Relation, Span

_ID_SCRAMBLE = 0x9E3779B1  # Odd, so distinct spans get distinct ids.


class Weighing(NamedTuple):
    """How a mention's antecedent was chosen."""

    candidates: tuple[tuple[Span, float | None, bool], ...] = ()
    """Best first: span, score (None if ruled out), and whether it was chosen."""
    considered: int = 0
    new_entity: float | None = None
    lead: float | None = None
    """Of the chosen entity's score over the best other choice."""


class Finding(NamedTuple):
    """All that is known of one mention. Detecting gives the first three, and linking the rest."""

    span: Span
    confidence: float
    referring: bool = True
    entity: int | None = None
    relations: tuple[Relation, ...] = ()
    """Between it and earlier mentions."""
    weighing: Weighing = Weighing()


def entity_id(first: Span) -> str:
    return f"{(first[0] * 256 + first[1] - first[0]) * _ID_SCRAMBLE % 2**32:08x}"


class _Speakers:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._starts = [sentence.start for sentence in document.sentences]
        names = dict.fromkeys(s.speaker for s in document.sentences if s.speaker)
        self._by_name = {key: name for name in names for key in speaker_keys(name)[:1]}
        self._only_two = list(names) if len(names) == 2 else []

    def _at(self, word: int) -> str | None:
        return self._document.sentences[bisect_right(self._starts, word) - 1].speaker

    def of(self, spans: Sequence[Span]) -> str | None:
        """The participant who says "I" in it; failing that the one it names or addresses."""
        saying_i, named, addressed = [], [], []
        says_we = False
        for start, end in spans:
            words = self._document.words[start:end]
            form = form_of(words)
            if form == Form.NOMINAL:
                if self._by_name and (key := name_key(words)) in self._by_name:
                    named.append(self._by_name[key])
            elif form == Form.WE:
                says_we = True
            elif form == Form.I and (speaker := self._at(start)):
                saying_i.append(speaker)
            elif form == Form.YOU and self._only_two and (speaker := self._at(start)):
                addressed.append(self._only_two[speaker == self._only_two[0]])
        votes = saying_i or named or (addressed if not says_we else [])
        return mode(votes) if votes else None


@dataclass(frozen=True)
class Resolution:
    document: Document
    findings: Sequence[Finding]

    def explanations(self, units: Units) -> dict[Span, Explanation]:
        """Needs a document that has places."""
        count = OffsetCounter(units)

        def candidate(span: Span, score: float | None, chosen: bool) -> Candidate:
            at = mention_at(self.document, span, count)
            return Candidate(
                message=at.message,
                part=at.part,
                start=at.start,
                end=at.end,
                text=at.text,
                score=round(score or 0.0, 4),
                chosen=chosen,
                ruled_out=score is None,
            )

        def explanation(weighing: Weighing) -> Explanation:
            scores = [score for _, score, _ in weighing.candidates if score is not None]
            return Explanation(
                candidates=[candidate(*weighed) for weighed in weighing.candidates],
                considered=weighing.considered,
                new_entity=weighing.new_entity and round(weighing.new_entity, 4),
                margin=round(scores[0] - scores[1], 4) if len(scores) > 1 else None,
                lead=weighing.lead and round(weighing.lead, 4),
            )

        return {f.span: explanation(f.weighing) for f in self.findings if f.referring}


def assemble(document: Document, found: Iterable[Finding], singletons: bool = True) -> Resolution:
    """`found` is in reading order."""
    findings = list(found)
    groups: dict[int | Span, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.span if finding.entity is None else finding.entity, []).append(
            finding
        )
    if not singletons:
        groups = {k: group for k, group in groups.items() if len(group) > 1 or isinstance(k, tuple)}
    entity_at = {f.span: f.entity for f in findings if f.entity in groups and f.entity is not None}
    relations = [
        relation
        for finding in findings
        for relation in finding.relations
        if relation.mention in entity_at and finding.span in entity_at
    ]
    members_of: dict[Span, set[int]] = {}
    for kind, mention, target in relations:
        if kind == "member-of":
            members_of.setdefault(target, set()).add(entity_at[mention])
    speakers, entities = _Speakers(document), []
    for group in groups.values():
        spans, referring = tuple([finding.span for finding in group]), group[0].referring
        members = tuple(
            [entity_id(groups[m][0].span) for m in sorted(members_of.get(spans[0], ()))]
        )
        best = best_mention(document, spans) if len(spans) > 1 else None
        entities.append(
            Entity(
                entity_id(spans[0]),
                spans,
                members,
                referring,
                name=entity_name(document, best or spans[0]),
                speaker=speakers.of(spans) if referring and not members else None,
                confidences=tuple([finding.confidence for finding in group]),
            )
        )
    return Resolution(document.with_entities(entities, relations), findings)
