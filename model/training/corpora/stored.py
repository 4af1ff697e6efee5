"""Documents as a step keeps them: all that training reads, and nothing of their files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import Struct

from dialcoref.model.training.cache import kept_examples
from dialcoref.model.training.corpora.trees import Node, ParsedDocument, Tree
from dialcoref.model.training.steps import Step
from dialcoref.model.training.task import Size
from dialcoref.ua_format.document import Bridge, Document, Entity, Sentence, Span, joined, parts_of

_Parts = tuple[Span, ...]
"""A span, which may have gaps."""
_Entities = list[tuple[Entity, list[_Parts]]]


class _Stored(Struct, array_like=True):
    id: str
    words: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    entities: _Entities
    deixis: _Entities
    bridges: list[tuple[_Parts, _Parts]]
    heads: list[tuple[_Parts, int]]
    tree: list[Node] | None


def _split(entities: Iterable[Entity]) -> _Entities:
    return [(replace(e, spans=()), list(map(parts_of, e.spans))) for e in entities]


def _joined(entities: _Entities) -> tuple[Entity, ...]:
    return tuple(replace(entity, spans=tuple(map(joined, spans))) for entity, spans in entities)


def _stored(document: Document) -> _Stored:
    return _Stored(
        document.id,
        document.words,
        document.sentences,
        _split(document.entities),
        _split(document.deixis),
        [(parts_of(bridge.anaphor), parts_of(bridge.anchor)) for bridge in document.bridges],
        [(parts_of(span), head) for span, head in document.heads.items()],
        list(document.tree) if isinstance(document, ParsedDocument) else None,
    )


def _restored(kept: _Stored) -> Document:
    text = kept.id, kept.words, kept.sentences
    bare = Document(*text) if kept.tree is None else ParsedDocument(*text, tree=Tree(kept.tree))
    return bare.with_entities(
        _joined(kept.entities),
        bridges=(Bridge(joined(anaphor), joined(anchor)) for anaphor, anchor in kept.bridges),
        deixis=_joined(kept.deixis),
        heads={joined(span): head for span, head in kept.heads},
    )


def for_keeping(documents: Sequence[Document]) -> tuple[object, Size]:
    words = sum(len(document.words) for document in documents)
    return list(map(_stored, documents)), {"documents": len(documents), "words": words}


def kept_documents(step: Step) -> list[Document]:
    return list(map(_restored, kept_examples(step, list[_Stored])))
