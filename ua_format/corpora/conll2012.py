"""CoNLL-2012, the format of OntoNotes and LitBank. Each part is a document of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.document import UNTITLED, Document, Source, reading_order
from dialcoref.ua_format.errors import FormatError, quoted

NAME = "conll-2012"
EXTENSIONS: tuple[str, ...] = (".conll", ".v4_gold_conll", ".gold_conll", ".v4_auto_conll")

_WORD, _SPEAKER = 3, 9
_BEGIN = re.compile(r"#\s*begin document\b\s*(?:\((.*)\))?;?\s*(?:part\s+(\d+))?", re.IGNORECASE)
_PART = re.compile(r"(.*)#(\d+)")
_BRACKET = re.compile(r"\((\d+)(\)?)|(\d+)\)")
_EMPTY = ("", "-", "_", "*")


def opens_document(text: str) -> bool:
    return bool(_BEGIN.match(text))


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    return base.split_before(lines, opens_document)


def _cells(line: str) -> list[str]:
    """A row's cells; the last is the coreference cell, even where the file leaves it empty."""
    cells = re.split(r"[ \t]+", base.content(line))
    return cells + ["-"] if len(cells) == _WORD + 1 else cells


def parse(lines: Sequence[str], first_line: int) -> Document:
    builder, entities, brackets = base.TextBuilder(), base.EntityBuilder(), base.NamedBrackets()
    document_id, last_number, after_gap = UNTITLED, -1, False
    for line, raw in enumerate(lines, first_line):
        text = base.content(raw)
        if begin := _BEGIN.match(text):
            part = int(begin[2] or 0)
            document_id = (begin[1] or UNTITLED) + (f"#{part}" if part else "")
        elif not text:
            after_gap = True
        elif not text.startswith("#"):
            cells = _cells(raw)
            if len(cells) <= _WORD or not cells[_WORD - 1].isdecimal():
                raise FormatError(
                    "expected a CoNLL-2012 row (document, part, word number, word, …, "
                    f"coreference), found {quoted(text)}",
                    line,
                )
            # Word numbers restart in each sentence, so a stray blank line is not a boundary.
            number = int(cells[_WORD - 1])
            if number == 0 or (after_gap and number != last_number + 1):
                builder.end_sentence()
            last_number, after_gap = number, False
            speaker = cells[_SPEAKER] if len(cells) > _SPEAKER + 1 else ""
            builder.speaker = None if speaker in _EMPTY else speaker
            word = len(builder.words)
            builder.words.append(cells[_WORD])
            if cells[-1] not in _EMPTY and _BRACKET.sub("", cells[-1]).strip("|"):
                raise FormatError(f"cannot read the coreference cell {quoted(cells[-1])}", line)
            for opened, closes_too, closed in _BRACKET.findall(cells[-1]):
                if opened:
                    brackets.open(opened, word, line)
                if closed or closes_too:
                    entities.add(
                        opened or closed, (brackets.close(opened or closed, line), word + 1)
                    )
    brackets.finish()
    document = builder.build(document_id, entities.build())
    return document.read_from(NAME, lines, first_line, entities.doubts(document))


def _brackets(document: Document) -> dict[int, list[str]]:
    """Of each word, closers first."""
    referring = base.without_gaps(entity for entity in document.entities if entity.referring)
    mentions = sorted(
        ((span, number) for number, entity in enumerate(referring, 1) for span in entity.spans),
        key=lambda mention: reading_order(mention[0]),
    )
    brackets: dict[int, list[str]] = {}
    for (start, end), number in reversed(mentions):
        if end - start > 1:
            brackets.setdefault(end - 1, []).append(f"{number})")
    for (start, end), number in mentions:
        brackets.setdefault(start, []).append(f"({number}" + (")" if end - start == 1 else ""))
    return brackets


def _name_and_part(id: str) -> tuple[str, int]:
    name = base.one_cell(id)
    numbered = _PART.fullmatch(name)
    return (numbered[1], int(numbered[2])) if numbered and int(numbered[2]) else (name, 0)


def with_id(lines: Sequence[str], id: str) -> list[str]:
    name, part = _name_and_part(id)
    renamed = [f"#begin document ({name}); part {part:03}{base.line_ending(lines)}"]
    for line in lines:
        if row := re.match(r"\s*[^#\s]\S*([ \t]+)\S+", line):
            renamed.append(f"{name.lstrip('#') or '_'}{row[1]}{part}{line[row.end() :]}")
        elif not opens_document(base.content(line)):
            renamed.append(line)
    return renamed


def render(document: Document) -> str:
    brackets = _brackets(document)
    name, part = _name_and_part(document.id)
    lines = [f"#begin document ({name}); part {part:03}"]
    for sentence in document.sentences:
        speaker = base.one_cell(sentence.speaker) if sentence.speaker else "-"
        for number, word in enumerate(range(sentence.start, sentence.end)):
            form = base.one_cell(document.words[word])
            row = [name.lstrip("#") or "_", str(part), str(number), form, "-", "*", "-", "-", "-"]
            lines.append("\t".join([*row, speaker, "*", "|".join(brackets.get(word, "-"))]))
        lines.append("")
    return "\n".join([*lines, "#end document"]) + "\n"


def rewrite(document: Document, source: Source) -> str:
    brackets = _brackets(document)
    lines: list[str] = []
    word = 0
    for raw in source.lines:
        text = base.content(raw)
        if text and not text.startswith("#"):
            last_cell_is_empty = raw.rstrip("\r\n").endswith("\t") and text.endswith(_EMPTY[1:])
            if last_cell_is_empty or len(text.split()) == _WORD + 1:
                text += "\t"
            else:
                text = text.removesuffix(_cells(raw)[-1])
            text += "|".join(brackets.get(word, "-"))
            word += 1
        lines.append(text)
    ending = base.line_ending(source.lines)
    return ending.join(lines) + ending


def extras(source: Source) -> set[str]:
    for raw in source.lines:
        if not base.content(raw).startswith("#"):
            cells = _cells(raw)[:-1]
            if set(cells[_WORD + 1 : _SPEAKER] + cells[_SPEAKER + 1 :]) - set(_EMPTY):
                return {"lemmas, tags and syntax"}
    return set()
