"""CoNLL-U, with or without CorefUD's annotation in the MISC column.

Multiword ranges (`9-10`) and empty nodes (`8.1`) are kept in the file but are not words.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.corpora.corefud_mentions import FIELDS, Mentions, misc_items
from dialcoref.ua_format.document import UNTITLED, Document, Source
from dialcoref.ua_format.errors import FormatError, quoted

NAME = "corefud"
EXTENSIONS: tuple[str, ...] = (".conllu",)

_ENTITY_HEADER = f"# global.Entity = {FIELDS}"
_COLUMNS, _FORM, _MISC = 10, 1, 9
_COREFERENCE_KEYS = ("Entity", "SplitAnte", "Split", "Bridge")
_ROW_ID = re.compile(r"\d+([-.]\d+)?")
_FURTHER_FIELD = re.compile(r"\([^()-]*-[^()-]*-[^()-]*-[^()]")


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


def parse(lines: Sequence[str], first_line: int) -> Document:
    builder, mentions, document_id = base.TextBuilder(), Mentions(), UNTITLED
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
            elif key == "global.entity":
                mentions.fields = value.split("-")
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
        word = len(builder.words) if cells[0].isdecimal() else None
        if word is not None:
            builder.words.append(cells[_FORM])
            last_id = number
        if "-" not in cells[0]:
            mentions.read(_misc(cells[_MISC]), word, line)
    entities, bridges, heads = mentions.finish()
    document = replace(builder.build(document_id, entities), bridges=bridges, heads=heads)
    return document.read_from(NAME, lines, first_line, mentions.builder.doubts(document))


def _empty_nodes(texts: Iterable[str]) -> Iterator[int]:
    """The word that follows each."""
    words = 0
    for id in filter(None, map(_ROW_ID.match, texts)):
        words += not id[1]
        if "." in id[0]:
            yield words


def render(document: Document) -> str:
    items = misc_items(document)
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
    items = misc_items(document, list(_empty_nodes(map(base.content, source.lines))))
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
                "markable attributes": bool(_FURTHER_FIELD.search(misc.get("Entity", ""))),
                "the MISC column": bool(misc.keys() - {"_", *_COREFERENCE_KEYS}),
            }
            found |= {name for name, is_there in present.items() if is_there}
    return found
