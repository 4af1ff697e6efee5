"""Documents as the files that the page offers for download."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from msgspec import Struct, json

from dialcoref.service.playground.view import with_names
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.exports import brat
from dialcoref.ua_format.exports.losses import conversion_losses, dropped_layers
from dialcoref.ua_format.writing import EXTENSIONS, write_stream

_ANNOTATED = ".annotated"


class SavedFile(Struct):
    name: str
    text: str


class Saved(Struct):
    files: list[SavedFile]
    losses: list[str]
    """The kinds of annotation that the files lack."""
    is_too_large: bool
    """To be opened again."""


def as_text(documents: Sequence[Document], format: str) -> str:
    stream = io.BytesIO()
    write_stream(map(with_names, documents), stream, format)
    return stream.getvalue().decode()


def _losses(document: Document, format: str) -> set[str]:
    source = document.source
    if source and source.format == format and not source.outdated:
        return set()
    counted = +conversion_losses(replace(document, source=None), format)
    as_read = replace(source.document, source=source) if source else document
    return {*counted, *dropped_layers(as_read, predicts_layers=True)}


def saved(documents: Sequence[Document], name: str, format: str, max_body_bytes: int) -> Saved:
    stem = (PurePath(name).stem.removesuffix(_ANNOTATED) or "dialogue") + _ANNOTATED
    if format == brat.NAME:
        text, annotation = brat.render(documents)
        files = [SavedFile(f"{stem}.ann", annotation), SavedFile(f"{stem}.txt", text)]
    else:
        files = [SavedFile(stem + EXTENSIONS[format][0], as_text(documents, format))]
    losses = sorted({kind for document in documents for kind in _losses(document, format)})
    return Saved(files, losses, len(json.encode(files)) > max_body_bytes)
