"""CoNLL-UA, the Universal Anaphora format of the CODI-CRAC and ARRAU corpora.

Closing brackets are anonymous and pop a stack. The official scorer wants a cell's closers
before its openers, so a one-word mention that ends a longer one is written `)(…)`. The
specification's `(…))` is read too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from dialcoref.ua_format.document import (
    UNTITLED,
    Document,
    Entity,
    Relation,
    Source,
    Span,
    reading_order,
)
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.formats import base

NAME = "conll-ua"
EXTENSIONS: tuple[str, ...] = (".conllua",)

HEADER = (
    "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC "
    "IDENTITY BRIDGING DISCOURSE_DEIXIS REFERENCE NOM_SEM"
)
_FORM, _IDENTITY, _BRIDGING, _DEIXIS, _REFERENCE, _NOM_SEM = 1, 10, 11, 12, 13, 14
_NON_REFERRING = "-Pseudo"
_OPENER = "(EntityID="
_BRACKET = re.compile(r"\(([^()]*)|\)")
_TEXT_AFTER_CLOSER = re.compile(r"\)[^()@]")
_BRIDGE = re.compile(r"MarkableID=([^|()]+)[^()]*?MentionAnchor=([^|()@]+)")
_MIN_ID_WIDTH = 4


with_id = base.with_newdoc


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    return base.split_before(lines, base.is_newdoc)


def _cells(text: str) -> list[str]:
    """A row's cells, padded to all columns but NOM_SEM."""
    if text.isprintable():  # Spaces are its only separators, as in the corpora.
        cells = text.split()
    else:
        cells = [cell.strip(" ") or "_" for cell in text.split("\t")]
        if len(cells) <= _IDENTITY or " " in "".join(cells[_FORM + 1 :]):
            cells = re.split(r"[ \t]+", text)
    return cells + ["_"] * (_NOM_SEM - len(cells))


def _check_row(text: str, cells: list[str], line: int) -> None:
    if not cells[0].isdecimal() or cells[0] == text:
        raise FormatError(
            f"expected a CoNLL-UA row (a word's number, then the word), found {quoted(text)}", line
        )
    if text.count(_OPENER) == cells[_IDENTITY].count(_OPENER):
        return
    for column, cell in enumerate(cells):
        if column not in (_FORM, _IDENTITY, _DEIXIS) and _OPENER in cell:
            raise FormatError(
                f"IDENTITY must be column {_IDENTITY + 1}, but is column {column + 1}", line
            )


class _Markables:
    """Reads the IDENTITY column, or DISCOURSE_DEIXIS, which is written alike."""

    def __init__(self) -> None:
        self._entities = base.EntityBuilder()
        self._open: list[tuple[tuple[str, str], int, int]] = []  # its ids, first word, line
        self.spans: dict[str, Span] = {}
        """By markable id."""

    def read(self, cell: str, word: int, line: int) -> None:
        if cell == "_":
            return
        if cell[0] not in "()" or _TEXT_AFTER_CLOSER.search(cell):
            raise FormatError(f"cannot read the IDENTITY cell {quoted(cell)}", line)
        for bracket in _BRACKET.finditer(cell):
            if bracket[0] != ")":
                self._open.append((self._ids(bracket[1], line), word, line))
            elif self._open:
                (entity, markable), start, _ = self._open.pop()
                self.spans[markable] = start, word + 1
                self._entities.add(entity, (start, word + 1))
            else:
                raise FormatError("unbalanced bracket: ')' closes no markable", line)

    def _ids(self, attributes: str, line: int) -> tuple[str, str]:
        pairs = [attribute.partition("=") for attribute in attributes.rstrip("@").split("|")]
        fields = {key: value for key, _, value in pairs}
        entity = fields.get("EntityID")
        if not entity:
            raise FormatError(f"the markable {quoted(attributes)} has no EntityID", line)
        if entity.endswith(_NON_REFERRING):
            self._entities.non_referring.add(entity)
        for plural in filter(None, fields.get("ElementOf", "").split(",")):
            self._entities.add_member(plural, entity, line)
        return entity, fields.get("MarkableID", "")

    def finish(self) -> tuple[Entity, ...]:
        if self._open:
            raise FormatError(
                "unbalanced bracket: a markable opens here and never closes", self._open[-1][2]
            )
        return self._entities.build()


def _relations(markables: _Markables, rows: Sequence[tuple[int, list[str]]]) -> list[Relation]:
    """From the rows with either layer. A fault there does not stop identity being read."""
    spans, deixis = markables.spans, _Markables()
    relations = [
        Relation("bridges-to", spans[anaphor], spans[anchor])
        for _, cells in rows
        for anaphor, anchor in _BRIDGE.findall(cells[_BRIDGING])
        if anaphor in spans and anchor in spans
    ]
    with suppress(FormatError):
        for word, cells in rows:
            deixis.read(cells[_DEIXIS], word, 0)
        entities = {entity.id: entity for entity in deixis.finish()}
        for entity in entities.values():
            said = [entities[member].spans[0] for member in entity.members] or entity.spans[:1]
            anaphors = entity.spans if entity.members else entity.spans[1:]
            relations += [
                Relation("stands-for", span, target) for span in anaphors for target in said
            ]
    return relations


def parse(lines: Sequence[str], first_line: int) -> Document:
    texts = [base.content(line) for line in lines]
    # Where sentences have ids, a stray blank line is not a boundary.
    blank_ends_sentence = not any(base.comment(text)[0] == "sent_id" for text in texts)
    builder, markables, document_id = base.TextBuilder(), _Markables(), UNTITLED
    related = []
    for line, text in enumerate(texts, first_line):
        if text.startswith("#"):
            key, value = base.comment(text)
            if base.is_newdoc(text):
                document_id = value or UNTITLED
            elif key in ("turn_id", "setting"):
                # The speaker may be named on the line before the turn's id.
                named_just_now = builder.at_turn_start and key == "turn_id"
                builder.start_turn(builder.speaker if named_just_now else None)
            elif key == "speaker" and (value or None) != builder.speaker:
                builder.start_turn(value or None)
            elif key == "sent_id":
                builder.end_sentence()
        elif text:
            cells = _cells(text)
            _check_row(text, cells, line)
            markables.read(cells[_IDENTITY], len(builder.words), line)
            if cells[_BRIDGING] != "_" or cells[_DEIXIS] != "_":
                related.append((len(builder.words), cells))
            builder.words.append(cells[_FORM])
        elif blank_ends_sentence:
            builder.end_sentence()
    document = builder.build(NAME, document_id, markables.finish(), lines, first_line)
    return replace(document, relations=tuple(_relations(markables, related)))


def _identity_cells(entities: Sequence[Entity]) -> dict[int, str]:
    names = {
        entity.id: f"{number}{'' if entity.referring else _NON_REFERRING}"
        for number, entity in enumerate(entities, 1)
    }
    plurals: dict[str, list[str]] = {}
    for entity in entities:
        for member in entity.members:
            plurals.setdefault(member, []).append(names[entity.id])
    markables = sorted(
        ((span, entity) for entity in entities for span in entity.spans),
        key=lambda markable: reading_order(markable[0]),
    )
    openers: dict[int, str] = {}
    closers: dict[int, str] = {}
    for number, ((start, end), entity) in enumerate(markables, 1):
        opener = f"(EntityID={names[entity.id]}|MarkableID=markable_{number}"
        if entity.id in plurals:
            opener += "|ElementOf=" + ",".join(plurals.pop(entity.id))
        openers[start] = openers.get(start, "") + opener + (")" if end - start == 1 else "")
        if end - start > 1:
            closers[end - 1] = closers.get(end - 1, "") + ")"
    return {word: closers.get(word, "") + openers.get(word, "") for word in openers | closers}


def _writable_cells(document: Document) -> dict[int, str]:
    # A stack of brackets can close spans that share one word, but no other crossing.
    return _identity_cells(base.without_crossings(document.entities, tolerance=1))


def _aligned(rows: list[list[str]]) -> list[str]:
    """Rows padded as in the corpora; the empty NOM_SEM leaves two trailing spaces."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[0] = max(widths[0], _MIN_ID_WIDTH)
    template = "".join([f"%-{width + 2}s" for width in widths])
    return [template % tuple(row) for row in rows]


def render(document: Document) -> str:
    identity = _writable_cells(document)
    name = base.one_line(document.id)
    lines = [f"# newdoc id = {name}"]
    turn = None
    for number, sentence in enumerate(document.sentences, 1):
        if sentence.turn != turn:
            turn = sentence.turn
            lines.append(f"# turn_id = {name}-t{turn + 1}")
            if sentence.speaker:
                lines.append(f"# speaker = {base.one_line(sentence.speaker)}")
        lines.append(f"# sent_id = {name}-{number}")
        lines.append(f"# text = {base.one_line(document.text((sentence.start, sentence.end)))}")
        rows = []
        for word in range(sentence.start, sentence.end):
            row = [str(word + 1), base.one_cell(document.words[word])] + ["_"] * (_NOM_SEM - 2)
            row[_IDENTITY] = identity.get(word, "_")
            rows.append(row)
        lines += [*_aligned(rows), ""]
    return "\n".join(lines) + "\n"


def rewrite(document: Document, source: Source) -> str:
    identity = _writable_cells(document)
    texts = [base.content(line) for line in source.lines]
    rows = [_cells(text)[:_NOM_SEM] for text in texts if text and not text.startswith("#")]
    for word, row in enumerate(rows):
        row[_FORM] = base.one_cell(row[_FORM])
        # The other columns name markables that no longer exist.
        row[_IDENTITY:] = [identity.get(word, "_"), "_", "_", "_"]
    written = chain.from_iterable(_aligned(rows[s.start : s.end]) for s in document.sentences)
    lines = [next(written) if text and not text.startswith("#") else text for text in texts]
    if not any(map(base.is_newdoc, texts)):
        # The official scorer skips rows that belong to no document.
        after_header = int(base.comment(lines[0])[0] == "global.columns")
        lines.insert(after_header, f"# newdoc id = {base.one_line(document.id)}")
    ending = base.line_ending(source.lines)
    return ending.join(lines) + ending


def extras(source: Source) -> set[str]:
    columns = dict.fromkeys(range(_FORM + 1, _IDENTITY), "lemmas, tags and syntax") | {
        _BRIDGING: "bridging",
        _DEIXIS: "discourse deixis",
        _REFERENCE: "the REFERENCE column",
        _NOM_SEM: "entity types",
    }
    found = set()
    for text in map(base.content, source.lines):
        if text and not text.startswith("#"):
            cells = _cells(text)
            found |= {columns[i] for i, cell in enumerate(cells) if i in columns and cell != "_"}
            if "|Min=" in cells[_IDENTITY] or "|SemType=" in cells[_IDENTITY]:
                found.add("markable attributes")
    return found
