"""Annotation that is kept apart from its text, as word offsets keyed by document."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from dialcoref.ua_format.document import Bridge, Document, Entity, Span
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.layers import Deixis, deixis_entities, deixis_links
from dialcoref.ua_format.reading import read_json_lines


class _Offsets(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    words_sha256: str
    """The start of it, by which a text that is split otherwise is known."""

    def on(self, text: Document) -> Document:
        raise NotImplementedError


class Labels(_Offsets):
    entities: list[tuple[Span, ...]]
    non_referring: list[Span] = []
    speakers: dict[str, str] = {}
    """Names in place of the text's."""
    members: dict[int, list[int]] = {}
    """The entities that make up a plural, each by its place in `entities`."""

    def on(self, text: Document) -> Document:
        found = [(spans, True) for spans in self.entities]
        found += [((span,), False) for span in self.non_referring]
        entities = (
            Entity(str(n), spans, tuple(map(str, self.members.get(n, ()))), referring=refers)
            for n, (spans, refers) in enumerate(found)
        )
        sentences = (
            replace(s, speaker=self.speakers.get(s.speaker or "", s.speaker))
            for s in text.sentences
        )
        return replace(text, sentences=tuple(sentences)).with_entities(entities)


class Relations(_Offsets):
    """For a document that has its entities."""

    bridges: list[tuple[Span, Span]]
    """An anaphor and its anchor."""
    deixis: list[tuple[Span, tuple[Span, ...]]]
    """An anaphor and the statements that it stands for."""

    def on(self, text: Document) -> Document:
        return text.with_entities(
            text.entities,
            bridges=(Bridge(*pair) for pair in self.bridges),
            deixis=deixis_entities(Deixis(*pair) for pair in self.deixis),
            heads=text.heads,
        )


def _words_sha256(document: Document) -> str:
    return hashlib.sha256("\n".join(document.words).encode()).hexdigest()[:16]


def labels_of(marked: Document, text: Document) -> Labels:
    """What makes `marked` of `text`, which has the same words and sentences."""
    pairs = zip(text.sentences, marked.sentences, strict=True)
    names = {a.speaker: b.speaker for a, b in pairs if a.speaker and b.speaker}
    referring = [entity for entity in marked.entities if entity.referring]
    places = {entity.id: place for place, entity in enumerate(referring)}
    return Labels(
        text.id,
        _words_sha256(marked),
        [entity.spans for entity in referring],
        [span for entity in marked.entities if not entity.referring for span in entity.spans],
        {own: other for own, other in names.items() if own != other},
        {places[e.id]: [places[member] for member in e.members] for e in referring if e.members},
    )


def relations_of(marked: Document) -> Relations:
    return Relations(
        marked.id,
        _words_sha256(marked),
        [(bridge.anaphor, bridge.anchor) for bridge in marked.bridges],
        [(link.anaphor, link.antecedents) for link in deixis_links(marked)],
    )


def labelled(
    texts: Iterable[Document], path: Path, kind: type[_Offsets], is_wanted: Callable[[str], bool]
) -> Iterator[Document]:
    """Those of the texts that this file has labels for."""
    by_id = {text.id: text for text in texts}
    for line, value in read_json_lines(path):
        try:
            labels = msgspec.convert(value, kind, str_keys=True)
        except msgspec.ValidationError as error:
            raise FormatError(str(error).replace("`$.", "`"), line, str(path)) from None
        if not is_wanted(labels.id):
            continue
        text = by_id.get(labels.id)
        if not text or _words_sha256(text) != labels.words_sha256:
            raise FormatError(
                f"the corpus' files have no document {quoted(labels.id)} with the words that were "
                "labelled; `exclude` can leave it out",
                line,
                str(path),
            )
        yield labels.on(text)
