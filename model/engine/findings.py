"""What a resolver finds about each mention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple
from zlib import crc32

from dialcoref.ua_format.chats.answer import (
    Candidate,
    Explanation,
    Mention,
    OffsetCounter,
    Units,
    mention_at,
)
from dialcoref.ua_format.document import Discontinuous, Document, Span

_ID_SCRAMBLE = 0x9E3779B1  # Odd, so distinct spans get distinct ids.
_LONGEST_IN_ID = 255
_CANDIDATE_CHARACTERS = 200
RelationKind = Literal["member-of", "bridges-to", "stands-for"]


class Relation(NamedTuple):
    """A link other than identity, read as `mention`, `kind`, `target`."""

    kind: RelationKind
    mention: Span
    target: Span
    confidence: float | None = None


class Weighing(NamedTuple):
    """How a mention's antecedent was chosen."""

    candidates: tuple[tuple[Span, float | None, bool], ...] = ()
    """Best first: span, score (None if ruled out), and whether it was chosen."""
    considered: int = 0
    new_entity: float | None = None
    lead: float | None = None
    """Of the chosen entity's score over the best other choice."""
    starts_entity: bool = False
    votes: tuple[tuple[int, float], ...] = ()
    """Each entity that had any chance, with its probability. A teacher passes these on."""


class Finding(NamedTuple):
    """All that is known of one mention. Detecting gives the first three, and linking the next."""

    span: Span
    confidence: float
    referring: bool = True
    entity: int | None = None
    relations: tuple[Relation, ...] = ()
    """Between it and what was said before."""
    weighing: Weighing = Weighing()
    head: int | None = None
    type: str | None = None
    type_confidence: float = 0.0

    def named(self, head: int, type: str, confidence: float) -> Finding:
        """As `_replace`, which is several times slower."""
        return Finding(*self[:6], head, type, confidence)


def entity_id(first: Span) -> str:
    if isinstance(first, Discontinuous) or first[1] - first[0] > _LONGEST_IN_ID:
        return f"{crc32(repr(first).encode()):08x}x"
    return f"{(first[0] * 256 + first[1] - first[0]) * _ID_SCRAMBLE % 2**32:08x}"


@dataclass(frozen=True)
class Resolution:
    document: Document
    findings: Sequence[Finding]
    has_layers: bool = False
    """Bridging and deixis were looked for."""
    described: Mapping[Span, Mention] = field(default_factory=dict)
    """Mentions that are ready for an answer, in code points."""
    link_ends: Mapping[Span, Mention] = field(default_factory=dict)
    """The same for the ends of bridges, which have no confidence or head."""

    def explanations(self, units: Units) -> dict[Span, Explanation]:
        """Needs a document that has places."""
        count = OffsetCounter(units)

        @cache
        def shown(span: Span) -> Mention:
            """Shortened, since any number of later mentions may list it."""
            at = mention_at(self.document, span, count)
            if len(at.text) > _CANDIDATE_CHARACTERS:
                at.text = at.text[:_CANDIDATE_CHARACTERS] + "…"
            return at

        def candidate(span: Span, score: float | None, chosen: bool) -> Candidate:
            at = shown(span)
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
