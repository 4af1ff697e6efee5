"""Reading and writing files of any format, one document at a time."""

from __future__ import annotations

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import FormatError, UnknownFormatError, quoted
from dialcoref.ua_format.formats import (
    base,
    chat_json,
    conll2012,
    conll_ua,
    corefud,
    jsonl,
    transcript,
)
from dialcoref.ua_format.formats.detection import LINES_NEEDED, detect

FilePath = str | os.PathLike[str]

_ALL: tuple[base.Format, ...] = (conll_ua, corefud, conll2012, jsonl, chat_json, transcript)
FORMATS = {format.NAME: format for format in _ALL}
_UNDECODED = re.compile("[\udc80-\udcff]")


def format_named(name: str) -> base.Format:
    if name not in FORMATS:
        raise FormatError(f"unknown format {quoted(name)}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def format_for_extension(path: FilePath) -> str | None:
    suffix = Path(path).suffix.lower()
    return next((name for name, format in FORMATS.items() if suffix in format.EXTENSIONS), None)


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


def read_stream(
    stream: IO[bytes], name: str, format: str | None = None, *, or_prose: bool = False
) -> Iterator[Document]:
    """As `read_documents`. With `or_prose`, text of no known format is one unnamed turn."""
    try:
        lines = _lines(stream)
        opening = list(islice(lines, LINES_NEEDED))
        while (more := len(opening)) and all(base.content(s)[:1] in "#" for s in opening[-20:]):
            opening += islice(lines, LINES_NEEDED)
            if len(opening) == more:
                break
        reader = format_named(format or detect(opening, or_prose))
        first_line = 1
        seen: dict[str, int] = {}
        for block in reader.split(chain(opening, lines)):
            document = reader.parse(block, first_line)
            if document.id != UNTITLED and seen.setdefault(document.id, first_line) != first_line:
                raise FormatError(
                    f"the document id {quoted(document.id)} was already used on line "
                    f"{seen[document.id]}",
                    first_line,
                )
            yield document
            first_line += len(block)
        if first_line == 1:
            raise FormatError("the file has no document")
    except FormatError as error:
        error.file = name
        raise


def parse_document(text: str, format: str) -> Document:
    """From one document's own lines, as `Source.lines` holds them."""
    return format_named(format).parse(list(io.StringIO(text, newline="")), 1)


def read_documents(path: FilePath, format: str | None = None) -> Iterator[Document]:
    """A file's documents. The format is told from its first lines unless one is named."""
    with open(path, "rb") as stream:
        yield from read_stream(stream, os.fspath(path), format)


def document_text(document: Document, format: str) -> str:
    """One document as it is written, without the header that a new file starts with."""
    source = document.source
    if source is None or source.format != format:
        return format_named(format).render(document)
    if not source.outdated and source.document.entities == document.entities:
        return "".join(source.lines)
    return FORMATS[format].rewrite(document, source)


def encode(text: str) -> bytes:
    # JSON can spell a lone surrogate, and this writes it back as the same escape.
    return text.encode("utf-8", errors="backslashreplace")


@contextmanager
def atomic_output(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def file_header(own_format: str | None, format: str) -> str:
    """What a file starts with, if its first document does not bring that along."""
    return conll_ua.HEADER + "\n" if format == conll_ua.NAME != own_format else ""


def check_room(format: str, documents: int) -> None:
    if format == chat_json.NAME and documents > 1:
        raise FormatError("a .json file holds one dialogue; write several as .jsonl")


def write_stream(documents: Iterable[Document], stream: IO[bytes], format: str | None) -> None:
    text = ""
    for count, document in enumerate(documents, 1):
        own_format = document.source.format if document.source else None
        format = format or own_format or conll_ua.NAME
        check_room(format, count)
        if count == 1:
            stream.write(encode(file_header(own_format, format)))
        elif not text.endswith(("\n", "\r")):
            stream.write(b"\n")
        text = document_text(document, format)
        stream.write(encode(text))


def write_documents(
    documents: Iterable[Document], path: FilePath, format: str | None = None
) -> None:
    """Write atomically: in the named format, else the extension's, else the documents' own.

    A document that is written unchanged in its own format keeps every byte.
    """
    with atomic_output(path) as stream:
        write_stream(documents, stream, format or format_for_extension(path))
