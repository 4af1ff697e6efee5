"""The playground and the calls that serve it. They are for the page only, and may change."""

from __future__ import annotations

import asyncio
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Annotated

from litestar import MediaType, Response, get, post
from msgspec import Meta, Struct

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.model.salience.engine import Salience
from dialcoref.service.api.backend import Backend, backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.limits import check_labels
from dialcoref.service.api.problems import Kind, Problem, over_limit
from dialcoref.service.playground import page
from dialcoref.service.playground.annotation import Annotation, packed, unpacked
from dialcoref.service.playground.corrections import Edit, corrected
from dialcoref.service.playground.proportion import check_proportion
from dialcoref.service.playground.saving import Saved, as_text, saved
from dialcoref.service.playground.view import File, View, describe, stored_resolution
from dialcoref.service.settings import Limits
from dialcoref.ua_format.chats.messages import as_messages
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, TooLongError
from dialcoref.ua_format.reading import read_stream
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import EXTENSIONS, encode

_FILLED_LINE = re.compile(r"\S[^\r\n]*")
_LINES_A_WORD = 4  # As in a TextGrid of words.


class _Upload(Struct, kw_only=True):
    text: str
    name: str = ""
    layout: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    beside: dict[str, str] = {}
    """By suffix, the other files of the same name."""

    def documents(self, max_words: int) -> Iterator[Document]:
        stream, columns = (
            io.BytesIO(encode(self.text)),
            Columns(self.speaker_column, self.text_column),
        )
        return read_stream(stream, self.name, self.layout, columns, max_words, self.beside.get)


class ViewRequest(_Upload, kw_only=True):
    document: Annotated[int, Meta(ge=0)] = 0
    annotation: Annotation | None = None
    """In place of the file's."""
    edit: Edit | None = None
    compare: bool = False
    """Resolve even if there is annotation, which is then the key."""
    salience: Salience | None = None


class ViewAnswer(Struct):
    view: View
    annotation: Annotation
    """What is in view, to be sent back with an edit or to be saved."""
    jsonl: str | None = None
    """After an edit: the document as a file, which the page can save without the server."""


class SaveRequest(_Upload, kw_only=True):
    format: str
    annotations: list[Annotation | None]
    """For each document. With None it keeps its own."""


@contextmanager
def _as_problem(backend: Backend) -> Iterator[None]:
    try:
        yield
    except TooLongError:
        most = backend.limits.max_words
        raise over_limit(Kind.LIMIT_EXCEEDED, "the number of words", "max_words", most) from None
    except FormatError as error:
        raise Problem(Kind.INVALID_FILE, str(error), field="text", line=error.line) from None


def _read(backend: Backend, upload: _Upload) -> list[Document]:
    """The limits of one request hold for the whole file, and reading stops where they do."""
    most_words, words, turns, documents = backend.limits.max_words, 0, 0, []
    # Telling the layout takes every line apart, before any word is counted.
    most_lines = _LINES_A_WORD * max(most_words, Limits.max_words)
    if next(islice(_FILLED_LINE.finditer(upload.text), most_lines, None), None):
        raise TooLongError(f"the file has more than {most_lines} lines")
    for document in upload.documents(most_words):
        check_labels(document)
        documents.append(document)
        words += len(document.words)
        turns += len({sentence.turn for sentence in document.sentences}) or 1
        backend.check_messages(turns)
        if words > most_words:
            raise TooLongError(f"the file has more than {most_words} words")
    return documents


def _annotated(document: Document, annotation: Annotation | None) -> Document:
    document = unpacked(annotation, document) if annotation else document
    check_proportion(as_messages(document)[1])
    return document


def _open(backend: Backend, body: ViewRequest) -> tuple[File, Document]:
    documents = _read(backend, body)
    if body.document >= len(documents):
        raise FormatError(f"there are only {len(documents)} documents")
    return File.of(documents), _annotated(documents[body.document], body.annotation)


def _stored(file: File, document: Document, edit: Edit | None) -> ViewAnswer:
    document = corrected(document, edit) if edit else document
    as_file = as_text([document], jsonl.NAME) if edit else None
    return ViewAnswer(describe(file, stored_resolution(document)), packed(document), as_file)


async def _resolved(
    request: AnyRequest, file: File, document: Document, salience: Salience | None
) -> bytes:
    backend, key = backend_of(request), cache(lambda: as_messages(document)[1])
    resolution = cache(await backend.resolve(request, key, salience))
    rewrite: Callable[[], Rewrite] | None = None
    if backend.settings.rewriter:
        rewrite = await backend.rewrite(
            request, lambda: Chat.ending(resolution().document, "utf16"), salience, None
        )

    def answer() -> ViewAnswer:
        name, rewritten = backend.name_for(salience), rewrite() if rewrite else None
        view = describe(file, resolution(), name, rewritten, key())
        return ViewAnswer(view, packed(resolution().document))

    return await backend.encode(answer)


@get("/", media_type=MediaType.HTML)
async def playground() -> str:
    return page.live_page()


@post("/playground/view", status_code=200)
async def show(request: AnyRequest) -> Response[bytes]:
    """A document's own annotation; else `/v1/resolve` with `explain`, and `/v1/rewrite`."""
    backend = backend_of(request)
    async with backend.admitted(request, ViewRequest) as body:
        with _as_problem(backend):
            file, document = await asyncio.to_thread(_open, backend, body)
            if body.compare or not (body.annotation or file.is_annotated):
                answer = await _resolved(request, file, document, body.salience)
            else:
                answer = await backend.encode(lambda: _stored(file, document, body.edit))
    return Response(answer, media_type=MediaType.JSON)


@post("/playground/save", status_code=200)
async def save(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    async with backend.admitted(request, SaveRequest) as body:

        def files() -> Saved:
            documents = _read(backend, body)
            if len(documents) != len(body.annotations) or body.format not in EXTENSIONS:
                raise FormatError("give a known format, and an annotation for each document")
            documents = list(map(_annotated, documents, body.annotations))
            return saved(documents, body.name, body.format, backend.limits.max_body_bytes)

        with _as_problem(backend):
            return Response(await backend.encode(files), media_type=MediaType.JSON)
