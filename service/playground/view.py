"""Everything that the page shows about one dialogue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from msgspec import Struct, structs

from dialcoref.model.engine.assembly import assemble
from dialcoref.model.engine.findings import Finding, Resolution
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.ua_format.chats.answer import (
    EntityAnswer,
    Explanation,
    Mention,
    OffsetCounter,
    describe_entities,
    describe_links,
    mention_at,
)
from dialcoref.ua_format.chats.messages import as_messages
from dialcoref.ua_format.document import Document, Span, reading_order
from dialcoref.ua_format.scoring.links import pronoun_accuracy
from dialcoref.ua_format.scoring.scorer import score
from dialcoref.ua_format.transcripts.summary import Summary

_SHOWN_DOUBTS = 3


class File(Struct):
    """What a dialogue is part of."""

    read_as: str
    layout: str
    documents: list[str]
    is_annotated: bool
    doubts: list[str]

    @classmethod
    def of(cls, documents: Sequence[Document]) -> File:
        summary, ids = Summary.of(documents), [document.id for document in documents]
        doubts = (f"{d.id} {doubt}." for d in documents if d.source for doubt in d.source.doubts)
        is_annotated = any(document.entities for document in documents)
        return cls(
            str(summary), summary.layout, ids, is_annotated, [*islice(doubts, _SHOWN_DOUBTS)]
        )


class Text(Struct):
    """One message, or one text part of it."""

    message: int
    part: int | None
    speaker: str | None
    time: str | None
    content: str


class Sum(Struct, gc=False):
    """An entity's score over all its candidates, listed or not."""

    first_mention: Mention | None
    """None for a new entity."""
    score: float


class Summed(Explanation, kw_only=True):
    sums: list[Sum]
    """Empty from a resolver that goes by the best single candidate."""


class Evaluation(Struct):
    conll: float
    pronouns_right: int
    pronouns: int
    gold: list[EntityAnswer]
    """The page judges each link that it draws against these."""


class Link(Struct):
    kind: str
    mention: Mention
    target: Mention
    is_in_key: bool


class View(Struct):
    """Its offsets are in UTF-16 units."""

    file: File
    model: str | None
    """None if the annotation is a file's or a person's."""
    texts: list[Text]
    entities: list[EntityAnswer]
    non_referring: list[Mention]
    links: list[Link]
    """Bridging and deixis."""
    rewrite: Rewrite | None
    evaluation: Evaluation | None


def with_names(document: Document) -> Document:
    """Its entities have the names and speakers that a resolver would give them."""
    findings = [
        Finding(span, 1.0, entity=number)
        for number, entity in enumerate(document.entities)
        for span in entity.spans
    ]
    findings.sort(key=lambda finding: reading_order(finding.span))
    named = {e.spans[0]: e for e in assemble(document, findings).document.entities}
    entities = [
        replace(entity, name=twin.name, speaker=None if entity.members else twin.speaker)
        if (twin := named.get(entity.spans[0]))
        else entity
        for entity in document.entities
    ]
    return replace(document, entities=tuple(entities))


def stored_resolution(document: Document) -> Resolution:
    """For annotation from a file or a person, which weighed no candidates."""
    return Resolution(with_names(as_messages(document)[1]), ())


def _texts(placed: Document) -> list[Text]:
    openings = {placed.places[s.start][:2]: (placed.places[s.start], s) for s in placed.sentences}
    return [Text(p.message, p.part, s.speaker, s.time, p.content) for p, s in openings.values()]


def _explanations(resolution: Resolution) -> dict[Span, Explanation]:
    explained, count = resolution.explanations("utf16"), OffsetCounter("utf16")
    first_mentions: dict[int | None, Mention] = {}
    for finding in resolution.findings:
        if finding.span in explained:
            votes = finding.weighing.votes
            sums = [Sum(first_mentions.get(entity), round(vote, 4)) for entity, vote in votes]
            explained[finding.span] = Summed(**structs.asdict(explained[finding.span]), sums=sums)
        if finding.entity not in first_mentions:
            first_mentions[finding.entity] = mention_at(resolution.document, finding.span, count)
    return explained


def _evaluate(key: Document, response: Document) -> Evaluation:
    conll = score([key], [replace(response, id=key.id)]).conll
    gold, _ = describe_entities(with_names(key), units="utf16")
    return Evaluation(round(conll, 1), *pronoun_accuracy(key, response), gold)


def _links(document: Document, is_in_key: bool) -> list[Link]:
    bridging, deixis = describe_links(document, "utf16")
    return [Link("bridges-to", link.anaphor, link.anchor, is_in_key) for link in bridging] + [
        Link("stands-for", link.anaphor, statement, is_in_key)
        for link in deixis
        for statement in link.antecedents
    ]


def describe(
    file: File,
    resolution: Resolution,
    model: str | None = None,
    rewrite: Rewrite | None = None,
    key: Document | None = None,
) -> View:
    """`resolution` and `key` have places. A key without entities is none."""
    document = resolution.document
    return View(
        file,
        model,
        _texts(document),
        *describe_entities(document, units="utf16", explanations=_explanations(resolution)),
        links=(_links(key, True) if key else []) + _links(document, False),
        rewrite=rewrite,
        evaluation=_evaluate(key, document) if key and key.entities else None,
    )
