"""Everything that the page shows about one dialogue."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace

from msgspec import Struct

from dialcoref.model.engine.findings import Finding, Resolution, Weighing
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.api.schemas import ResolveAnswer, ResolveRequest, resolve_answer
from dialcoref.ua_format.chats.answer import (
    EntityAnswer,
    Mention,
    describe_entities,
    describe_links,
)
from dialcoref.ua_format.chats.messages import as_messages
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import read_stream
from dialcoref.ua_format.scoring.links import links, pronoun_accuracy
from dialcoref.ua_format.scoring.scorer import score
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import encode


class Text(Struct):
    """One message, or one text part of it."""

    message: int
    part: int | None
    speaker: str | None
    time: str | None
    content: str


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
    is_in_file: bool


class View(Struct):
    read_as: str
    documents: list[str]
    texts: list[Text]
    answer: ResolveAnswer
    links: list[Link]
    """Bridging and deixis."""
    rewrite: Rewrite | None
    evaluation: Evaluation | None


@dataclass(frozen=True)
class Opened:
    document: Document
    """With places. Its entities, if it has any, are the gold ones."""
    messages: list[Text]
    all_ids: list[str]
    read_as: str


def read_text(text: str, name: str, layout: str | None, columns: Columns) -> list[Document]:
    return list(read_stream(io.BytesIO(encode(text)), name, layout, columns))


def open_document(document: Document, among: list[Document]) -> Opened:
    placed = as_messages(document)[1]
    openings = {placed.places[s.start][:2]: (placed.places[s.start], s) for s in placed.sentences}
    texts = [Text(p.message, p.part, s.speaker, s.time, p.content) for p, s in openings.values()]
    return Opened(placed, texts, [other.id for other in among], str(Summary.of(among)))


def stored_resolution(document: Document) -> Resolution:
    """For annotation from a file or a person, whose only known candidate is the one it chose."""
    findings = [
        Finding(span, 1.0, weighing=Weighing(((before, 1.0, True),), 1) if before else Weighing())
        for span, before in links(document).items()
    ]
    return Resolution(document, findings, has_layers=bool(document.bridges or document.deixis))


def _evaluate(key: Document, response: Document) -> Evaluation:
    conll = score([key], [replace(response, id=key.id)]).conll
    gold, _ = describe_entities(key, units="utf16")
    return Evaluation(round(conll, 1), *pronoun_accuracy(key, response), gold)


def _links(document: Document, is_in_file: bool) -> list[Link]:
    bridging, deixis = describe_links(document, "utf16")
    return [Link("bridges-to", link.anaphor, link.anchor, is_in_file) for link in bridging] + [
        Link("stands-for", link.anaphor, statement, is_in_file)
        for link in deixis
        for statement in link.antecedents
    ]


def describe(opened: Opened, model: str, resolution: Resolution, rewrite: Rewrite | None) -> View:
    key, request = opened.document, ResolveRequest(offsets="utf16", explain=True)
    return View(
        links=_links(key, True) + _links(resolution.document, False),
        read_as=opened.read_as,
        documents=opened.all_ids,
        texts=opened.messages,
        answer=resolve_answer(model, resolution, request),
        rewrite=rewrite,
        evaluation=_evaluate(key, resolution.document) if key.entities else None,
    )
