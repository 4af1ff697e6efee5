"""CoNLL-U, with or without CorefUD's `Entity` and `SplitAnte` in the MISC column.

Multiword ranges (`9-10`) and empty nodes (`8.1`) are kept in the file but are not words.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dialcoref.ua_format.document import UNTITLED, Document, Entity, Source
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.formats import base

NAME = "corefud"
EXTENSIONS: tuple[str, ...] = (".conllu",)

# GRP makes ids local to a document, so each document can be written on its own.
_ENTITY_HEADER = "# global.Entity = GRP"
_COLUMNS, _FORM, _MISC = 10, 1, 9
_COREFERENCE_KEYS = ("Entity", "SplitAnte", "Split", "Bridge")
_ROW_ID = re.compile(r"\d+([-.]\d+)?")
_BRACKET = re.compile(r"\(([^()]+)(\)?)|([^()]+)\)")
_PART = re.compile(r"(.*)\[(\d+)/(\d+)\]")


with_id = base.with_newdoc


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    return base.split_before(lines, base.is_newdoc)


def _cells(text: str) -> list[str]:
    cells = [cell.strip(" ") or "_" for cell in text.split("\t")]
    if len(cells) == 1:
        cells = re.split(" +", text, maxsplit=_MISC)
    return cells + ["_"] * (_COLUMNS - len(cells))


def _misc(cell: str) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in cell.split("|"))}


class _Mentions:
    """Reads `Entity` and `SplitAnte`. A discontinuous mention becomes the span that covers it."""

    def __init__(self) -> None:
        self._entities = base.EntityBuilder()
        self._brackets = base.NamedBrackets()
        self._first_part_start: dict[str, int] = {}

    def read(self, misc: dict[str, str], start: int, end: int, line: int) -> None:
        """`start` equals `end` on an empty node."""
        value = misc.get("Entity", "")
        if _BRACKET.sub("", value):
            raise FormatError(f"cannot read Entity={quoted(value)}", line)
        for opened, closes_too, closed in _BRACKET.findall(value):
            name = opened.partition("-")[0] or closed
            if opened:
                self._brackets.open(name, start, line)
            if closed or closes_too:
                self._close(name, self._brackets.close(name, line), end)
        for pair in filter(None, misc.get("SplitAnte", misc.get("Split", "")).split(",")):
            member, separator, plural = pair.partition("<")
            if not separator:
                raise FormatError(f"SplitAnte needs 'member<plural', found {quoted(pair)}", line)
            self._entities.add_member(plural, member, line)

    def _close(self, name: str, start: int, end: int) -> None:
        if part := _PART.fullmatch(name):
            name = part[1]
            self._first_part_start.setdefault(name, start)
            if part[2] != part[3]:
                return
            start = self._first_part_start.pop(name)
        if end > start:
            self._entities.add(name, (start, end))

    def finish(self) -> tuple[Entity, ...]:
        self._brackets.finish()
        return self._entities.build()


def parse(lines: Sequence[str], first_line: int) -> Document:
    builder, mentions, document_id = base.TextBuilder(), _Mentions(), UNTITLED
    speaker: str | None = None
    new_turn, after_gap = False, True
    last_id = 0
    for line, text in enumerate(map(base.content, lines), first_line):
        if not text or text.startswith("#"):
            key, value = base.comment(text)
            after_gap = True
            if base.is_newdoc(text):
                document_id = value or UNTITLED
            elif key == "speaker":
                speaker = value or None
            elif key == "turn_id":
                new_turn = True
            continue
        cells = _cells(text)
        if not _ROW_ID.fullmatch(cells[0]) or cells[0] == text or len(cells) > _COLUMNS:
            raise FormatError(f"expected a CoNLL-U row of ten columns, found {quoted(text)}", line)
        if any("Entity=" in cell for cell in cells[_FORM + 1 : _MISC]):
            raise FormatError("Entity belongs in MISC, the tenth column", line)
        # Word numbers restart in each sentence, so a stray blank line is not a boundary.
        number = int(re.split("[-.]", cells[0])[0])
        restarts = number <= 1 and (number < last_id or (number == last_id and "." not in cells[0]))
        if restarts or not builder.words or (after_gap and (speaker or new_turn)):
            builder.end_sentence()
            if after_gap:
                builder.speaker = speaker
            if new_turn:
                builder.start_turn(speaker)
            speaker, new_turn, last_id = None, False, 0
        after_gap = False
        start = len(builder.words)
        if cells[0].isdecimal():
            builder.words.append(cells[_FORM])
            last_id = number
        if "-" not in cells[0]:
            mentions.read(_misc(cells[_MISC]), start, len(builder.words), line)
    return builder.build(NAME, document_id, mentions.finish(), lines, first_line)


def _coreference_items(entities: Sequence[Entity]) -> dict[int, list[str]]:
    brackets, numbers = base.named_brackets(entities)
    items = {word: ["Entity=" + "".join(found)] for word, found in brackets.items()}
    pairs: dict[int, list[str]] = {}
    for entity in entities:
        for member in entity.members:
            if entity.referring and member in numbers:
                pair = f"{numbers[member]}<{numbers[entity.id]}"
                pairs.setdefault(entity.spans[0][0], []).append(pair)
    for word, found in pairs.items():
        items[word].append("SplitAnte=" + ",".join(found))
    return items


def render(document: Document) -> str:
    items = _coreference_items(document.entities)
    name = base.one_line(document.id)
    lines = [f"# newdoc id = {name}", _ENTITY_HEADER]
    turn = None
    for number, sentence in enumerate(document.sentences, 1):
        lines.append(f"# sent_id = {base.one_cell(name).replace('/', '_')}-{number}")
        if sentence.turn != turn:
            turn = sentence.turn
            lines.append(f"# turn_id = {name}-t{turn + 1}")
        if sentence.speaker:
            lines.append(f"# speaker = {base.one_line(sentence.speaker)}")
        lines.append(f"# text = {base.one_line(document.text((sentence.start, sentence.end)))}")
        for position, word in enumerate(range(sentence.start, sentence.end), 1):
            form, misc = base.one_line(document.words[word]), "|".join(items.get(word, "_"))
            lines.append("\t".join([str(position), form, *["_"] * 7, misc]))
        lines.append("")
    return "\n".join(lines) + "\n"


def rewrite(document: Document, source: Source) -> str:
    items = _coreference_items(document.entities)
    lines: list[str] = []
    word = 0
    for text in map(base.content, source.lines):
        if text and not text.startswith("#"):
            cells = _cells(text)
            misc = [
                item
                for item in cells[_MISC].split("|")
                if item != "_" and item.partition("=")[0] not in _COREFERENCE_KEYS
            ]
            if cells[0].isdecimal():
                misc = sorted(misc + items.get(word, []), key=str.lower)
                word += 1
            lines.append("\t".join([*cells[:_MISC], "|".join(misc) or "_"]))
        elif base.comment(text)[0] != "global.entity":
            lines.append(text)
    newdoc = next((index for index, text in enumerate(lines) if base.is_newdoc(text)), None)
    if newdoc is None:
        lines[:0] = [f"# newdoc id = {base.one_line(document.id)}", _ENTITY_HEADER]
    else:
        lines.insert(newdoc + 1, _ENTITY_HEADER)
    if lines[-1]:
        lines.append("")
    ending = base.line_ending(source.lines)
    return ending.join(lines) + ending


def extras(source: Source) -> set[str]:
    found = set()
    for text in map(base.content, source.lines):
        if text.startswith("#"):
            plain = ("global.entity", "sent_id", "text", "speaker", "turn_id")
            if not base.is_newdoc(text) and base.comment(text)[0] not in plain:
                found.add("comments")
        elif text:
            cells = _cells(text)
            misc = _misc(cells[_MISC])
            present = {
                "lemmas, tags and syntax": set(cells[_FORM + 1 : _MISC]) != {"_"},
                "multiword tokens": "-" in cells[0],
                "empty nodes": "." in cells[0],
                "bridging": "Bridge" in misc,
                "markable attributes": "-" in misc.get("Entity", ""),
                "gaps in discontinuous mentions": "[1/" in misc.get("Entity", ""),
                "the MISC column": bool(misc.keys() - {"_", *_COREFERENCE_KEYS}),
            }
            found |= {name for name, is_there in present.items() if is_there}
    return found
