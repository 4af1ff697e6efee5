"""brat's standoff format: a text, and its annotation by offsets in a second file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from dialcoref.ua_format.document import Document, Span
from dialcoref.ua_format.formats.base import one_line
from dialcoref.ua_format.messages import as_messages, place_of

NAME = "brat"
# Each is one character, so offsets hold. brat cuts annotations at line breaks.
_LINE_BREAKS = re.compile("[\t\r\n\v\f\x1c-\x1e\x85\u2028\u2029\ud800-\udfff]")


class _Standoff:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.annotations: list[str] = []
        self._length = self._mentions = self._relations = 0

    def _write(self, line: str) -> None:
        self.lines.append(line + "\n")
        self._length += len(line) + 1

    def add(self, document: Document) -> None:
        placed, starts = as_messages(document)[1], {}
        self._write(f"# {one_line(_LINE_BREAKS.sub(' ', document.id))}")
        for sentence in placed.sentences:
            place = placed.places[sentence.start]
            if place[:2] not in starts:
                label = f"{one_line(sentence.speaker)}: " if sentence.speaker else ""
                starts[place[:2]] = self._length + len(label)
                self._write(_LINE_BREAKS.sub(" ", label + place.content))
        ids: dict[tuple[str, Span], str] = {}
        for entity in document.entities:
            for span in entity.spans:
                place = place_of(placed, span)
                text = _LINE_BREAKS.sub(" ", place.content[place.start : place.end])
                start, kind = (
                    starts[place[:2]] + place.start,
                    "Mention" if entity.referring else "NonReferring",
                )
                self._mentions += 1
                ids[entity.id, span] = f"T{self._mentions}"
                self.annotations.append(
                    f"T{self._mentions}\t{kind} {start} {start + len(text)}\t{text}\n"
                )
        for kind, first, second in _links(document, ids):
            self._relations += 1
            self.annotations.append(f"R{self._relations}\t{kind} Arg1:{first} Arg2:{second}\n")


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
