"""Writing documents: in their own format changing only what must change, or in another."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from dialcoref.ua_format.corpora import chat_json, conll_ua
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.exports import brat, table
from dialcoref.ua_format.reading import FORMATS, FilePath, parse_document

EXTENSIONS = {name: format.EXTENSIONS for name, format in FORMATS.items()} | {
    "csv": (".csv",),
    "tsv": (".tsv",),
    brat.NAME: (".ann",),
}
"""Of every format that is written."""
STREAMED = tuple(name for name in EXTENSIONS if name != brat.NAME)
"""Those that are one file, written a document at a time."""


def format_for_extension(path: FilePath) -> str | None:
    suffix = Path(path).suffix.lower()
    return next((name for name, known in EXTENSIONS.items() if suffix in known), None)


def _in_step(document: Document) -> Document:
    """Without what it remembers of its file, where `dataclasses.replace` has outdated that."""
    source = document.source
    if not source:
        return document
    read = source.document
    if document.words != read.words:
        return replace(document, source=None, places=())
    if document.sentences != read.sentences:
        return replace(document, source=None)
    if document.id == read.id:
        return document
    lines = FORMATS[source.format].with_id(source.lines, document.id)
    renamed = parse_document("".join(lines), source.format).source
    return replace(document, source=renamed and replace(renamed, outdated=source.outdated))


def _annotation(document: Document) -> object:
    types = [entity.type for entity in document.entities]
    return document.entities, types, document.bridges, document.deixis, document.heads


def document_text(document: Document, format: str) -> str:
    """One document as it is written, without the header that a new file starts with."""
    document = _in_step(document)
    if format in table.SEPARATORS:
        return table.render(document, format)
    source = document.source
    if source is None or source.format != format:
        return FORMATS[format].render(document)
    if not source.outdated and _annotation(source.document) == _annotation(document):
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
        # Collected in a file without a name, so that a run that is killed leaves nothing behind.
        with TemporaryFile(dir=target.parent) as collected:
            yield collected
            collected.seek(0)
            with partial.open("xb") as stream:
                shutil.copyfileobj(collected, stream)
                stream.flush()
                os.fsync(stream.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def file_header(own_format: str | None, format: str) -> str:
    """What a file starts with, if its first document does not bring that along."""
    if format in table.SEPARATORS:
        return table.header(format)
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
            kept_format = own_format if _in_step(document).source else None
            stream.write(encode(file_header(kept_format, format)))
        elif text and not text.endswith(("\n", "\r")):
            stream.write(b"\n")
        text = document_text(document, format)
        stream.write(encode(text))


def write_file(documents: Iterable[Document], path: FilePath, format: str | None) -> None:
    """Atomically: in `format`, else in the documents' own."""
    if format and format not in EXTENSIONS:
        raise FormatError(f"unknown format {quoted(format)}; choose from {', '.join(EXTENSIONS)}")
    if format != brat.NAME:
        with atomic_output(path) as stream:
            write_stream(documents, stream, format)
        return
    if Path(path) == brat_text(Path(path)):
        raise FormatError("brat's text goes into the .txt file, so name the .ann file")
    text, annotation = brat.render(map(_in_step, documents))
    with atomic_output(path) as stream, atomic_output(brat_text(Path(path))) as beside:
        stream.write(encode(annotation))
        beside.write(encode(text))


def brat_text(annotation: Path) -> Path:
    return annotation.with_suffix(".txt")


def write_documents(
    documents: Iterable[Document], path: FilePath, format: str | None = None
) -> None:
    """Write atomically: in the named format, else the extension's, else the documents' own.

    A document that is written unchanged in its own format keeps every byte.
    """
    write_file(documents, path, format or format_for_extension(path))
