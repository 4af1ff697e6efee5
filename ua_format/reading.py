"""Reading files of any layout, one document at a time."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path, PurePath
from typing import IO, Any

from dialcoref.ua_format.corpora import (
    base,
    chat_json,
    conll2012,
    conll_ua,
    corefud,
    jsonl,
    speakers,
    transcript,
)
from dialcoref.ua_format.corpora.detection import LINES_NEEDED, detect, json_format
from dialcoref.ua_format.corpora.stamps import DATE, STAMP
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import FormatError, TooLongError, UnknownFormatError, quoted
from dialcoref.ua_format.transcripts import registry
from dialcoref.ua_format.transcripts.turns import Columns, Input

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "standard input"
NO_COLUMNS = Columns()

_ALL: tuple[base.Format, ...] = (conll_ua, corefud, conll2012, jsonl, chat_json, transcript)
FORMATS = {format.NAME: format for format in _ALL}
READABLE = (*FORMATS, *registry.IMPORTERS)
_COLUMN_FORMATS = (conll_ua.NAME, corefud.NAME, conll2012.NAME)
_UNDECODED = re.compile("[\udc80-\udcff]")
_PIECE = re.compile(r"[^\W_]+|\S")
_PIECES_A_WORD = 4
# Lines with times, cells, numbers, markup, settings or JSON.
_STRUCTURED = re.compile(
    rf"{STAMP}\s*\S|.*{STAMP}\W*$|\W?{DATE}|.*\S\t+\S|\d+\s|<[\w?!/]|[\w.]+ ?= ?\S"
    r'|[\w ]*\w[,;][A-Za-z"]|[\[{]*\s*"[^"]*":'
)
_TITLE_LINES = 10


def _lines(stream: IO[bytes]) -> Iterator[str]:
    # Undecodable bytes are let through as surrogates only to find the line that they are on.
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="")
    for number, line in enumerate(text, 1):
        if "\0" in line or (not line.isascii() and _UNDECODED.search(line)):
            raise (FormatError if number > 1 else UnknownFormatError)(
                "this is not UTF-8 text. If it is UTF-16, Latin-1 or compressed, save it as UTF-8",
                number,
            )
        yield line


def _layout_of(source: Input) -> str:
    """For what `detect` leaves open."""
    if source.filled[0].startswith("```") and source.filled[-1] == "```":
        raise FormatError("the whole file is in a code fence; remove the lines with ```", 1)
    body = list(dropwhile(lambda line: line.startswith("//"), source.filled))
    if body and len(body) < len(source.filled) and json_format(body):
        raise FormatError("JSON has no comments; remove the lines that start with //", 1)
    if as_json := json_format(source.filled):
        return registry.recognised(source, registry.JSON_IMPORTERS) or as_json
    if name := registry.recognised(source, registry.TEXT_IMPORTERS):
        return name
    # Markup, too, can have a colon on its first line.
    if speakers.count_turns(source.filled[:_TITLE_LINES]) > source.filled[0].startswith("<"):
        return transcript.NAME
    if name := registry.recognised(source, registry.FALLBACK_IMPORTERS):
        return name
    sample = [line[:200] for line in source.filled[:LINES_NEEDED]]
    structured = [line for line in sample if _STRUCTURED.match(line)]
    if speakers.count_turns(sample) > max(2, len(sample) // 4):
        return transcript.NAME
    if sample[0].startswith("<") or len(structured) > max(1, len(sample) // 4):
        line = (structured or sample)[0]
        raise UnknownFormatError(
            f"this is no known layout: {quoted(line)}. Name one with --from, or read it as text "
            "without speakers with --from prose",
            next(number for number, text in enumerate(source.lines, 1) if line in text),
        )
    return "prose"


def _opening(lines: Iterator[str]) -> list[str]:
    opening = list(islice(lines, LINES_NEEDED))
    while (more := len(opening)) and all(base.content(s)[:1] in "#" for s in opening[-20:]):
        opening += islice(lines, LINES_NEEDED)
        if len(opening) == more:
            break
    return opening


def _examined(
    lines: Iterator[str], name: str, format: str | None, columns: Columns
) -> tuple[str, Iterable[str], Input | None]:
    """The file's layout and its lines; and all of it, if an importer is to read it."""
    if format and format not in READABLE:
        raise FormatError(f"unknown format {quoted(format)}; choose from {', '.join(READABLE)}")
    opening = _opening(lines)
    layout = format or (None if any(columns) else detect(opening))
    if layout in FORMATS:
        return layout, chain(opening, lines), None
    whole = [*opening, *lines]
    stripped = [line.lstrip(base.BYTE_ORDER_MARK).rstrip("\r\n") for line in whole]
    source = Input(stripped, PurePath(name).suffix.lower(), columns, is_named=bool(format))
    if not source.filled:
        raise FormatError("the file is empty")
    layout = layout or _layout_of(source)
    return layout, whole, None if layout in FORMATS else source


def layout_of(path: Path, format: str | None = None, columns: Columns = NO_COLUMNS) -> str:
    with path.open("rb") as stream:
        return _examined(_lines(stream), str(path), format, columns)[0]


def _check_size(block: Sequence[str], format: str, most_words: int, line: int) -> None:
    """Before parsing, which takes some hundred bytes a word."""
    if format in _COLUMN_FORMATS:
        is_over = sum(text[:1] not in "#\r\n" for text in block) > most_words
    else:
        pieces = chain.from_iterable(map(_PIECE.finditer, block))
        most = most_words * _PIECES_A_WORD
        is_over = sum(map(len, block)) > most and next(islice(pieces, most, None), None) is not None
    if is_over:
        raise TooLongError(f"a document has more than {most_words} words", line)


def named(document: Document, id: str) -> Document:
    """Gives a document that has no id one that its lines do not hold."""
    if document.id != UNTITLED or id == UNTITLED or not (source := document.source):
        return document
    read = replace(source.document, id=id)
    return replace(document, id=id, source=replace(source, document=read, has_id=False))


def read_stream(
    stream: IO[bytes],
    name: str,
    format: str | None = None,
    columns: Columns = NO_COLUMNS,
    max_words: int | None = None,
) -> Iterator[Document]:
    """As `read_documents`. `max_words` is for each document."""
    stem = PurePath(name).stem if name and name != STANDARD_INPUT else UNTITLED
    is_imported = False
    try:
        layout, lines, source = _examined(_lines(stream), name, format, columns)
        if source:
            lines, is_imported = registry.imported_lines(layout, source), True
        reader, first_line = FORMATS.get(layout, jsonl), 1
        seen: dict[str, int] = {}
        for number, block in enumerate(reader.split(lines), 1):
            if max_words:
                _check_size(block, layout, max_words, first_line)
            try:
                document = reader.parse(block, first_line)
            except FormatError as error:
                error.line = error.line or first_line
                raise
            if document.id != UNTITLED and seen.setdefault(document.id, first_line) != first_line:
                where = f" on line {seen[document.id]}" * (layout in FORMATS)
                raise FormatError(
                    f"the document id {quoted(document.id)} was already used{where}", first_line
                )
            if stem != UNTITLED:
                document = named(document, stem if number == 1 else f"{stem}-{number}")
            yield document if layout in FORMATS else _imported(document, layout)
            first_line += len(block)
        if first_line == 1:
            raise FormatError("the file has no document")
    except FormatError as error:
        if is_imported and error.line:  # That is a line of what was imported.
            error.cause, error.line = f"in dialogue {error.line}: {error.cause}", None
        error.file = name
        raise


def _imported(document: Document, layout: str) -> Document:
    """Its id is written out, since its file will not be."""
    assert document.source
    source = document.source
    lines = source.lines if source.has_id else tuple(jsonl.with_id(source.lines, document.id))
    return replace(document, source=replace(source, lines=lines, imported_from=layout))


def read_documents(
    path: FilePath,
    format: str | None = None,
    *,
    speaker_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[Document]:
    """A file's documents. Its layout is told from its content unless `format` names one.

    A document without an id takes the file's name.
    """
    with open(path, "rb") as stream:
        yield from read_stream(
            stream, os.fspath(path), format, Columns(speaker_column, text_column)
        )


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number."""
    with path.open("rb") as stream:
        try:
            for number, line in enumerate(_lines(stream), 1):
                if base.content(line):
                    yield number, jsonl.load([line], number)
        except FormatError as error:
            error.file = str(path)
            raise


def parse_document(text: str, format: str) -> Document:
    """From one document's own lines, as `Source.lines` holds them."""
    return FORMATS[format].parse(list(io.StringIO(text, newline="")), 1)
