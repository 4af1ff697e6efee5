"""The playground and the calls that serve it. They are for the page only, and may change."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated

from litestar import MediaType, Response, get, post
from msgspec import Meta, Struct

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.salience.engine import Salience
from dialcoref.service.api.backend import Backend, backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.problems import Kind, Problem, over_limit
from dialcoref.service.playground import page, view
from dialcoref.service.playground.corrections import Corrected, SavedFile, corrected, saved_files
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import EXTENSIONS


class _Upload(Struct, kw_only=True):
    text: str
    name: str = ""
    layout: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None

    def documents(self) -> list[Document]:
        columns = Columns(self.speaker_column, self.text_column)
        return view.read_text(self.text, self.name, self.layout, columns)


class ViewRequest(_Upload, kw_only=True):
    document: Annotated[int, Meta(ge=0)] = 0
    salience: Salience | None = None
    entities: list[Corrected] | None = None
    """In place of the model's."""


class SaveRequest(_Upload, kw_only=True):
    format: str
    entities: list[list[Corrected]]
    """For each document."""


@contextmanager
def _as_problem() -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise Problem(Kind.INVALID_FILE, str(error), field="text", line=error.line) from None


def _open(backend: Backend, body: ViewRequest) -> view.Opened:
    with _as_problem():
        documents = body.documents()
        if body.document >= len(documents):
            raise FormatError(f"there are only {len(documents)} documents")
    opened = view.open_document(documents[body.document], documents)
    backend.check_messages(len(opened.messages))
    if len(opened.document.words) > (most := backend.limits.max_words):
        raise over_limit(Kind.LIMIT_EXCEEDED, "the number of words", "max_words", most)
    return opened


@get("/", media_type=MediaType.HTML)
async def playground() -> str:
    return page.live_page()


@post("/playground/view", status_code=200)
async def show(request: AnyRequest) -> Response[bytes]:
    """`/v1/resolve` with `explain`, and `/v1/rewrite`, for a text of any layout."""
    backend = backend_of(request)
    async with backend.admitted(request, ViewRequest) as body:
        opened = cache(lambda: _open(backend, body))
        if (entities := body.entities) is not None:

            def as_corrected() -> view.View:
                with _as_problem():
                    resolution = view.stored_resolution(corrected(opened().document, entities))
                return view.describe(opened(), "corrected", resolution, None)

            return Response(await backend.encode(as_corrected), media_type=MediaType.JSON)
        resolution = cache(await backend.resolve(request, lambda: opened().document, body.salience))
        rewrite = await backend.rewrite(
            request, lambda: Chat.ending(resolution().document, "utf16"), body.salience, None
        )
        name = backend.name_for(body.salience)
        answer = await backend.encode(
            lambda: view.describe(opened(), name, resolution(), rewrite())
        )
    return Response(answer, media_type=MediaType.JSON)


@post("/playground/save", status_code=200)
async def save(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    async with backend.admitted(request, SaveRequest) as body:

        def files() -> list[SavedFile]:
            with _as_problem():
                documents = body.documents()
                if len(documents) != len(body.entities) or body.format not in EXTENSIONS:
                    raise FormatError("give a known format, and entities for each document")
                return saved_files(
                    list(map(corrected, documents, body.entities)), body.name, body.format
                )

        return Response(await backend.encode(files), media_type=MediaType.JSON)
