"""brat's standoff format: a text, and its annotation by offsets in a second file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from dialcoref.ua_format.chats.messages import as_messages, build_document, place_of
from dialcoref.ua_format.corpora.base import one_cell, one_line
from dialcoref.ua_format.document import Document, Span, parts_of
from dialcoref.ua_format.exports.brat_heading import Heading, boxed
from dialcoref.ua_format.exports.controls import without_controls
from dialcoref.ua_format.layers import bridges_among, deixis_links

NAME = "brat"
# Each is one character, so offsets hold. brat cuts annotations at line breaks.
_LINE_BREAKS = re.compile("[\t\r\n\v\f\x1c-\x1e\x85\u2028\u2029]")


def _shown(text: str) -> str:
    return without_controls(_LINE_BREAKS.sub(" ", text))


def _is_tokenised(document: Document) -> bool:
    """Its words are those between its spaces, and we would divide them otherwise."""
    messages = as_messages(document)[0]
    spaced = tuple(word for m in messages for _, text in m.texts() for word in text.split())
    return document.words == spaced != build_document("", messages).words


class _Standoff:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.annotations: list[str] = []
        self._length, self._counts = 0, Counter[str]()

    def _write(self, line: str) -> None:
        self.lines.append(line + "\n")
        self._length += len(line) + 1

    def add(self, document: Document) -> None:
        placed, starts = as_messages(document)[1], {}
        turns: dict[tuple[int, int | None], tuple[str, str]] = {}
        for sentence in placed.sentences:
            place = placed.places[sentence.start]
            if place[:2] not in turns:
                # The space keeps it from being read as a heading, or as naming a speaker.
                unnamed = " " * (place.content.startswith("#") or ":" in place.content)
                label = f"{one_line(sentence.speaker)}: " if sentence.speaker else unnamed
                turns[place[:2]] = label, _shown(label + place.content)
        text = "".join(line for _, line in turns.values())
        self._write(Heading.of(one_line(_shown(document.id)), _is_tokenised(placed), text).line())
        for key, (label, line) in turns.items():
            starts[key] = self._length + len(label)
            self._write(boxed(line))
        self._placed, self._starts = placed, starts
        ids: dict[tuple[str, Span], str] = {}
        for entity in document.entities:
            for span in entity.spans:
                id = self._mark("Mention" if entity.referring else "NonReferring", span)
                ids[entity.id, span] = id
                if entity.type:
                    self._add("A", f"Type {id} {one_cell(_shown(entity.type))}")
                if span in document.heads and span[1] - span[0] > 1:
                    head = self._mark("Head", (document.heads[span], document.heads[span] + 1))
                    self._relate("HeadOf", head, id)
        for link in _links(document, ids):
            self._relate(*link)
        by_span = {span: id for (_, span), id in ids.items()}
        for bridge, _ in bridges_among(document, document.entities):
            self._relate("BridgesTo", by_span[bridge.anaphor], by_span[bridge.anchor])
        for anaphor, statements, _ in deixis_links(document):
            for span, kind in [(anaphor, "Mention"), *((said, "Statement") for said in statements)]:
                by_span[span] = by_span.get(span) or self._mark(kind, span)
            for statement in statements:
                self._relate("StandsFor", by_span[anaphor], by_span[statement])

    def _add(self, letter: str, text: str) -> str:
        self._counts[letter] += 1
        id = f"{letter}{self._counts[letter]}"
        self.annotations.append(f"{id}\t{text}\n")
        return id

    def _mark(self, kind: str, span: Span) -> str:
        offsets, texts = [], []
        for place in (place_of(self._placed, part) for part in parts_of(span)):
            start = self._starts[place[:2]] + place.start
            texts.append(boxed(_shown(place.content[place.start : place.end])))
            offsets.append(f"{start} {start + len(texts[-1])}")
        return self._add("T", f"{kind} {';'.join(offsets)}\t{' '.join(texts)}")

    def _relate(self, kind: str, first: str, second: str) -> None:
        self._add("R", f"{kind} Arg1:{first} Arg2:{second}")


def _links(document: Document, ids: dict[tuple[str, Span], str]) -> Iterator[tuple[str, str, str]]:
    first = {entity.id: ids[entity.id, entity.spans[0]] for entity in document.entities}
    for entity in document.entities:
        for before, span in zip(entity.spans, entity.spans[1:], strict=False):
            yield "Coreference", ids[entity.id, span], ids[entity.id, before]
        for member in entity.members:
            yield "MemberOf", first[member], first[entity.id]


def render(documents: Iterable[Document]) -> tuple[str, str]:
    """The text and the annotation."""
    standoff = _Standoff()
    for document in documents:
        standoff.add(document)
    return "".join(standoff.lines), "".join(standoff.annotations)
