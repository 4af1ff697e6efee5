"""The mentions that a document already has, for linking them in place of finding any."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dialcoref.model.engine.findings import Finding
from dialcoref.ua_format.corpora import conll_ua
from dialcoref.ua_format.document import Document, reading_order
from dialcoref.ua_format.errors import FormatError


def given_mentions(document: Document) -> list[Finding]:
    """In reading order. Which entity each was in is forgotten."""
    referring = {span: entity.referring for entity in document.entities for span in entity.spans}
    return [Finding(span, 1.0, referring[span]) for span in sorted(referring, key=reading_order)]


def leaves_referring_open(document: Document) -> bool:
    """As the task's files do: they list every markable, and do not say which refer."""
    is_of_the_task = document.source is not None and document.source.format == conll_ua.NAME
    return is_of_the_task and all(entity.referring for entity in document.entities)


def with_mentions(documents: Iterable[Document], file: str) -> Iterator[Document]:
    """The same documents. It is a mistake if none of them has a mention to link."""
    has_any = False
    for document in documents:
        has_any = has_any or bool(document.entities)
        yield document
    if not has_any:
        raise FormatError(
            "the file marks no mentions, so there are no gold ones to link", file=file
        )
