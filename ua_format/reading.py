"""Reading files of any layout, one document at a time."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path, PurePath
from typing import IO, Any

from dialcoref.ua_format.corpora import (
    base,
    chat_json,
    conll2012,
    conll_ua,
    corefud,
    jsonl,
    transcript,
)
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import FormatError, TooLongError, UnknownFormatError, quoted
from dialcoref.ua_format.transcripts import slack
from dialcoref.ua_format.transcripts.detection import LINES_NEEDED, layout_of_whole, streamed_format
from dialcoref.ua_format.transcripts.documents import document_of
from dialcoref.ua_format.transcripts.registry import IMPORTERS
from dialcoref.ua_format.transcripts.turns import Beside, Columns, Found, Input

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "standard input"
NO_COLUMNS = Columns()

_ALL: tuple[base.Format, ...] = (conll_ua, corefud, conll2012, jsonl, chat_json, transcript)
FORMATS = {format.NAME: format for format in _ALL}
READABLE = (*FORMATS, *IMPORTERS)
_COLUMN_FORMATS = (conll_ua.NAME, corefud.NAME, conll2012.NAME)
_UNDECODED = re.compile("[\udc80-\udcff]")
_PIECE = re.compile(r"[^\W_]+|\S")
_PIECES_A_WORD, _SHORT_LINE = 4, 10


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


def _opening(lines: Iterator[str]) -> list[str]:
    opening = list(islice(lines, LINES_NEEDED))
    while (more := len(opening)) and all(base.content(s)[:1] in "#" for s in opening[-20:]):
        opening += islice(lines, LINES_NEEDED)
        if len(opening) == more:
            break
    return opening


def _whole(lines: Iterator[str], max_words: int | None) -> list[str]:
    """A line costs some hundred bytes, however short. No export of several dialogues has such."""
    whole, characters = [], 0
    for line in lines:
        whole.append(line)
        characters += len(line)
        if max_words and len(whole) > max(max_words * _PIECES_A_WORD, characters / _SHORT_LINE):
            raise TooLongError(f"a document has more than {max_words} words")
    return whole


def _examined(
    lines: Iterator[str],
    name: str,
    format: str | None,
    columns: Columns,
    beside: Beside | None = None,
    max_words: int | None = None,
) -> tuple[str, Iterable[str], Input | None]:
    """The file's layout and its lines; and all of it, if an importer is to read it."""
    if format and format not in READABLE:
        raise FormatError(f"unknown format {quoted(format)}; choose from {', '.join(READABLE)}")
    opening = _opening(lines)
    layout = format or (None if any(columns) else streamed_format(opening))
    if layout in FORMATS:
        return layout, chain(opening, lines), None
    whole = _whole(chain(opening, lines), max_words)
    stripped = [line.lstrip(base.BYTE_ORDER_MARK).rstrip("\r\n") for line in whole]
    source = Input(
        stripped, PurePath(name).suffix.lower(), columns, bool(format), beside, max_words=max_words
    )
    if not source.filled:
        raise FormatError("the file is empty")
    layout = layout or layout_of_whole(source)
    return layout, whole, None if layout in FORMATS else source


def _is_zip(stream: io.BufferedReader[Any]) -> bool:
    return stream.peek().startswith(slack.ZIP_SIGNATURE)


def layout_of(path: Path, format: str | None = None, columns: Columns = NO_COLUMNS) -> str:
    if slack.is_export(path):
        return slack.NAME
    with path.open("rb") as stream:
        if _is_zip(stream):
            next(slack.read_zip(stream), None)
            return slack.NAME
        return _examined(_lines(stream), str(path), format, columns)[0]


def _check_size(block: Sequence[str], format: str, most_words: int, line: int) -> None:
    """Before parsing, which takes some hundred bytes a word."""
    if format in _COLUMN_FORMATS:
        is_over = sum(text[:1] not in "#\r\n" for text in block) > most_words
    else:
        pieces = chain.from_iterable(map(_PIECE.finditer, block))
        most = most_words * _PIECES_A_WORD
        is_over = sum(map(len, block)) > most and next(islice(pieces, most, None), None) is not None
    if is_over or len(block) > most_words * _PIECES_A_WORD:  # A blank line costs as a word does.
        raise TooLongError(f"a document has more than {most_words} words", line)


def named(document: Document, id: str) -> Document:
    """Gives a document that has no id one that its lines do not hold."""
    if document.id != UNTITLED or id == UNTITLED or not (source := document.source):
        return document
    read = replace(source.document, id=id)
    return replace(document, id=id, source=replace(source, document=read, has_id=False))


def _default_ids(name: str) -> Iterator[str]:
    stem = PurePath(name).stem if name and name != STANDARD_INPUT else UNTITLED
    return chain([stem], (UNTITLED if stem == UNTITLED else f"{stem}-{n}" for n in count(2)))


def _parsed(
    lines: Iterable[str], format: str, name: str, max_words: int | None
) -> Iterator[Document]:
    reader, first_line, seen = FORMATS[format], 1, dict[str, int]()
    for block, default_id in zip(reader.split(lines), _default_ids(name), strict=False):
        if max_words:
            _check_size(block, format, max_words, first_line)
        try:
            document = reader.parse(block, first_line)
        except FormatError as error:
            error.line = error.line or first_line
            raise
        if document.id != UNTITLED and seen.setdefault(document.id, first_line) != first_line:
            raise FormatError(
                f"the document id {quoted(document.id)} was already used on line "
                f"{seen[document.id]}",
                first_line,
            )
        yield named(document, default_id)
        first_line += len(block)
    if first_line == 1:
        raise FormatError("the file has no document")


def _imported(
    found: Iterable[Found], layout: str, name: str, max_words: int | None
) -> Iterator[Document]:
    seen: set[str] = set()
    for number, (dialogue, id) in enumerate(zip(found, _default_ids(name), strict=False), 1):
        try:
            document = document_of(dialogue, layout, id, max_words)
        except FormatError as error:
            error.cause, error.line = f"in dialogue {number}: {error.cause}", None
            raise
        if document.id in seen:
            raise FormatError(f"the document id {quoted(document.id)} is used twice")
        seen |= {document.id} - {UNTITLED}
        yield document


def _with_a_turn(documents: Iterable[Document], layout: str, is_named: bool) -> Iterator[Document]:
    """Only a format that round-trips may be without words, and only if the user names it."""
    has_words = is_named and layout in FORMATS
    for document in documents:
        has_words = has_words or bool(document.words)
        yield document
    if not has_words:
        raise FormatError(f"read as {layout}, the file has no turn. Name its layout with --from")


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        error.file = file
        raise


def read_stream(
    stream: IO[bytes],
    name: str,
    format: str | None = None,
    columns: Columns = NO_COLUMNS,
    max_words: int | None = None,
    beside: Beside | None = None,
) -> Iterator[Document]:
    """As `read_documents`. `max_words` is for each document."""
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    with _naming(name):
        if _is_zip(buffered):
            layout, found = slack.NAME, slack.read_zip(io.BytesIO(buffered.read()))
            documents = _imported(found, layout, name, max_words)
        else:
            layout, lines, source = _examined(
                _lines(buffered), name, format, columns, beside, max_words
            )
            if source:
                documents = _imported(IMPORTERS[layout].read(source), layout, name, max_words)
            else:
                documents = _parsed(lines, layout, name, max_words)
        yield from _with_a_turn(documents, layout, bool(format))


def _text_beside(path: Path, suffix: str) -> str | None:
    if not (other := path.with_suffix(suffix)).is_file():
        return None
    with other.open("rb") as stream:
        return "".join(_lines(stream))


def read_documents(
    path: FilePath,
    format: str | None = None,
    *,
    speaker_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[Document]:
    """A file's documents. Its layout is told from its content unless `format` names one.

    A document without an id takes the file's name. A Slack export may be a folder.
    """
    name, columns = os.fspath(path), Columns(speaker_column, text_column)
    if slack.is_export(Path(path)):
        with _naming(name):
            channels = _imported(slack.read_folder(Path(path)), slack.NAME, name, None)
            yield from _with_a_turn(channels, slack.NAME, is_named=False)
        return
    with open(path, "rb") as stream:
        beside = partial(_text_beside, Path(path))
        yield from read_stream(stream, name, format, columns, beside=beside)


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number."""
    with path.open("rb") as stream, _naming(str(path)):
        for number, line in enumerate(_lines(stream), 1):
            if base.content(line):
                yield number, jsonl.load([line], number)


def parse_document(text: str, format: str) -> Document:
    """From one document's own lines, as `Source.lines` holds them."""
    return FORMATS[format].parse(list(io.StringIO(text, newline="")), 1)
