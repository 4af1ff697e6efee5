"""Everything that the page shows about one dialogue."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace

from dialcoref.model.engine.findings import Finding, Resolution, Weighing
from dialcoref.model.rewriting.rules import Rewrite, rewrite
from dialcoref.service.api.schemas import ResolveAnswer, ResolveRequest, resolve_answer
from dialcoref.ua_format.answer import Mention, OffsetCounter, mention_at
from dialcoref.ua_format.document import Document, Span
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.files import encode, read_stream
from dialcoref.ua_format.messages import Message, turns_as_messages
from dialcoref.ua_format.scoring.links import judge_links, links, pronoun_accuracy
from dialcoref.ua_format.scoring.scorer import score
from msgspec import Struct


class Text(Struct):
    """One message, or one text part of it."""

    message: int
    part: int | None
    speaker: str | None
    content: str


class WrongLink(Struct):
    mention: Mention
    gold_antecedent: Mention | None


class Evaluation(Struct):
    conll: float
    pronouns_right: int
    pronouns: int
    wrong: list[WrongLink]


class View(Struct):
    documents: list[str]
    texts: list[Text]
    answer: ResolveAnswer
    rewrite: Rewrite | None
    evaluation: Evaluation | None


@dataclass(frozen=True)
class Opened:
    document: Document
    """With places. Its entities, if it has any, are the gold ones."""
    messages: list[Text]
    all_ids: list[str]


def open_document(document: Document, all_ids: list[str]) -> Opened:
    placed = document if document.places else turns_as_messages(document)[1]
    openings = {placed.places[s.start][:2]: (placed.places[s.start], s) for s in placed.sentences}
    texts = [Text(p.message, p.part, s.speaker, p.content) for p, s in openings.values()]
    return Opened(placed, texts, all_ids)


def open_text(text: str, index: int) -> Opened:
    documents = list(read_stream(io.BytesIO(encode(text)), "", or_prose=True))
    if index >= len(documents):
        raise FormatError(f"there are only {len(documents)} documents")
    return open_document(documents[index], [document.id for document in documents])


def stored_resolution(document: Document) -> Resolution:
    """For annotation from a file, whose only known candidate is the one it chose."""
    findings = [
        Finding(span, 1.0, weighing=Weighing(((before, 1.0, True),), 1) if before else Weighing())
        for span, before in links(document).items()
    ]
    return Resolution(document, findings)


def _evaluate(key: Document, response: Document) -> Evaluation:
    count, gold_links = OffsetCounter("utf16"), links(key)

    def mention(span: Span) -> Mention:
        return mention_at(response, span, count)

    wrong = [
        WrongLink(mention(span), mention(before) if (before := gold_links.get(span)) else None)
        for span, is_right in judge_links(key, response).items()
        if not is_right
    ]
    conll = score([key], [replace(response, id=key.id)]).conll
    return Evaluation(round(conll, 1), *pronoun_accuracy(key, response), wrong)


def describe(opened: Opened, model: str, resolution: Resolution, min_confidence: float) -> View:
    key, resolved = opened.document, resolution.document
    request = ResolveRequest(messages=[], offsets="utf16", explain=True)
    rewritten = None
    if opened.messages and (last := opened.messages[-1]).part is None:
        message = Message(name=last.speaker, content=last.content)
        rewritten = rewrite(resolved, last.message, message, min_confidence, "utf16")
    return View(
        opened.all_ids,
        opened.messages,
        resolve_answer(model, resolution, request),
        rewritten,
        _evaluate(key, resolved) if key.entities else None,
    )
