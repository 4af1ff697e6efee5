"""What the formats share: their interface, line handling and sentence building."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from typing import Protocol

from dialcoref.ua_format.document import (
    Document,
    Entity,
    Sentence,
    Source,
    Span,
    crossing_spans,
    parts_of,
    reading_order,
)
from dialcoref.ua_format.errors import FormatError, quoted

BYTE_ORDER_MARK = "\ufeff"
# Writing deeper nests takes memory in proportion to their square.
_DEEPEST_NESTING = 100
_COMMENT = re.compile(r"#([^=]*)(?:=\s*(.*))?", re.DOTALL)


class Format(Protocol):
    NAME: str
    EXTENSIONS: tuple[str, ...]

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Group a file's lines by document, losing none."""

    def parse(self, lines: Sequence[str], first_line: int) -> Document: ...

    def render(self, document: Document) -> str:
        """Write a document that came from another format."""

    def rewrite(self, document: Document, source: Source) -> str:
        """Write the source's lines with the document's entities in place of their own."""

    def with_id(self, lines: Sequence[str], id: str) -> Sequence[str]:
        """A document's lines under another id."""

    def extras(self, source: Source) -> set[str]:
        """Name what the source's lines hold that a `Document` does not."""


def content(line: str) -> str:
    return line.lstrip(BYTE_ORDER_MARK).strip(" \t\r\n\xa0")


def line_ending(lines: Sequence[str]) -> str:
    return "\r\n" if lines and lines[0].endswith("\r\n") else "\n"


def comment(text: str) -> tuple[str, str]:
    """`# key = value` as (key, value); both are empty for a line that is no comment."""
    match = _COMMENT.match(text)
    return (one_line(match[1]).lower(), match[2] or "") if match else ("", "")


def is_comment(text: str) -> bool:
    """Not "#1 is wrong" or "#general", which people say."""
    return text.startswith("#") and (
        not text[1:2].isalnum() or "=" in text or text.startswith(("#begin ", "#end ", "#newdoc"))
    )


def with_newdoc(lines: Sequence[str], id: str) -> list[str]:
    texts, renamed = list(map(content, lines)), f"# newdoc id = {one_line(id)}{line_ending(lines)}"
    at = next((index for index, text in enumerate(texts) if is_newdoc(text)), None)
    if at is not None:
        return [*lines[:at], renamed, *lines[at + 1 :]]
    at = int(comment(texts[0])[0] == "global.columns")
    return [*lines[:at], renamed, *(line.lstrip(BYTE_ORDER_MARK) for line in lines[at:])]


def is_newdoc(text: str) -> bool:
    return comment(text)[0] in ("newdoc", "newdoc id", "newdoc_id")


def one_line(text: str) -> str:
    return " ".join(text.split())


def one_cell(text: str) -> str:
    return "_".join(text.split()) or "_"


def split_before(lines: Iterable[str], opens: Callable[[str], bool]) -> Iterator[list[str]]:
    """Cut before each line that opens a document. A file's header stays with the first."""
    block: list[str] = []
    started = False
    for line in lines:
        text = content(line)
        opening = text.startswith("#") and opens(text)
        if opening and started:
            yield block
            block = []
        started = started or opening or bool(text and not is_comment(text))
        block.append(line)
    if started:
        yield block


@dataclass
class TextBuilder:
    """Collects words into sentences and turns."""

    words: list[str] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    speaker: str | None = None
    _new_turn: bool = False

    @property
    def at_turn_start(self) -> bool:
        """A turn has been started and has no word yet."""
        return self._new_turn and len(self.words) == (
            self.sentences[-1].end if self.sentences else 0
        )

    def start_turn(self, speaker: str | None) -> None:
        self.end_sentence()
        self.speaker = speaker
        self._new_turn = True

    def end_sentence(self) -> None:
        last = self.sentences[-1] if self.sentences else None
        start = last.end if last else 0
        if start == len(self.words):
            return
        turn = last.turn + (self._new_turn or last.speaker != self.speaker) if last else 0
        self.sentences.append(Sentence(start, len(self.words), turn, self.speaker))
        self._new_turn = False

    def build(self, id: str, entities: tuple[Entity, ...]) -> Document:
        self.end_sentence()
        sentences = _speakers_from_labels(self.words, self.sentences)
        return Document(id, tuple(self.words), tuple(sentences), entities)


def _speakers_from_labels(words: list[str], sentences: list[Sentence]) -> list[Sentence]:
    """TRAINS has no speaker field: its turns open with a capital letter and a colon."""

    def label(sentence: Sentence) -> str | None:
        opening = " ".join(words[sentence.start : min(sentence.start + 2, sentence.end)])
        return opening[0] if re.fullmatch(r"[A-Z] :", opening) else None

    if not sentences or not label(sentences[0]) or any(s.speaker for s in sentences):
        return sentences
    labelled: list[Sentence] = []
    turn, speaker = -1, None
    for sentence in sentences:
        if name := label(sentence):
            turn, speaker = turn + 1, name
        labelled.append(replace(sentence, turn=turn, speaker=speaker, label_words=2 if name else 0))
    return labelled


def duplicates(document: Document, spans: Sequence[Span]) -> str:
    first = min(spans)
    return (
        f"{len(spans)} duplicate span{'s' * (len(spans) > 1)} "
        f"(first {quoted(document.text(first))}, at word {first[0] + 1})"
    )


@dataclass
class EntityBuilder:
    """Collects spans and set membership by entity id."""

    spans: dict[str, set[Span]] = field(default_factory=dict)
    non_referring: set[str] = field(default_factory=set)
    _members: dict[str, dict[str, int]] = field(default_factory=dict)
    _repeated: list[Span] = field(default_factory=list)

    def add(self, entity: str, span: Span) -> None:
        known = self.spans.setdefault(entity, set())
        if span in known:
            self._repeated.append(span)
        known.add(span)

    def doubts(self, document: Document) -> list[str]:
        return [
            f"has {duplicates(document, spans)} within one entity; each is read once"
            for spans in filter(None, [self._repeated])
        ]

    def add_member(self, plural: str, member: str, line: int) -> None:
        self._members.setdefault(plural, {}).setdefault(member, line)

    def build(self) -> tuple[Entity, ...]:
        self._refuse_cycles()
        self._refuse_deep_nesting()
        spans = {id: tuple(sorted(found, key=reading_order)) for id, found in self.spans.items()}
        order = sorted(spans, key=lambda id: reading_order(spans[id][0]))
        rank = {id: index for index, id in enumerate(order)}
        return tuple(
            Entity(
                id,
                spans[id],
                tuple(sorted(self._members.get(id, {}).keys() & rank.keys(), key=rank.__getitem__)),
                id not in self.non_referring,
            )
            for id in order
        )

    def _refuse_deep_nesting(self) -> None:
        edges = sorted(
            edge
            for found in self.spans.values()
            for start, end in found
            for edge in ((start, 1), (end, -1))
        )
        for (word, _), depth in zip(edges, accumulate(step for _, step in edges), strict=True):
            if depth > _DEEPEST_NESTING:
                raise FormatError(
                    f"word {word + 1} of a document is in over {_DEEPEST_NESTING} mentions"
                )

    def _refuse_cycles(self) -> None:
        try:
            TopologicalSorter(self._members).prepare()
        except CycleError as error:
            member, plural = error.args[1][:2]
            raise FormatError(
                f"entity {quoted(plural)} is, through its members, a member of itself",
                self._members[plural][member],
            ) from None


@dataclass
class NamedBrackets:
    """Pairs `(7` with `7)`, as CoNLL-2012 and CorefUD write them."""

    _open: dict[str, list[tuple[int, int]]] = field(default_factory=dict)

    def open(self, entity: str, word: int, line: int) -> None:
        self._open.setdefault(entity, []).append((word, line))

    def close(self, entity: str, line: int) -> int:
        """The word at which the mention started."""
        if not self._open.get(entity):
            raise FormatError(f"unbalanced bracket: {quoted(entity)} closes but is not open", line)
        return self._open[entity].pop()[0]

    def finish(self) -> None:
        for entity, starts in self._open.items():
            if starts:
                raise FormatError(
                    f"unbalanced bracket: {quoted(entity)} opens and never closes", starts[0][1]
                )


def without_gaps(entities: Iterable[Entity]) -> list[Entity]:
    """For formats that have only the span which covers a discontinuous mention."""
    return [replace(e, spans=tuple(dict.fromkeys(e.spans, 0))) for e in entities]


def without_crossings(entities: Sequence[Entity], tolerance: int = 0) -> list[Entity]:
    parts = (part for entity in entities for span in entity.spans for part in parts_of(span))
    crossing = crossing_spans(parts, tolerance)
    kept = [
        replace(e, spans=tuple(s for s in e.spans if crossing.isdisjoint(parts_of(s))))
        if crossing
        else e
        for e in entities
    ]
    ids = {entity.id for entity in kept if entity.spans}
    return [
        replace(e, members=tuple(m for m in e.members if m in ids)) if e.members else e
        for e in kept
        if e.spans
    ]
