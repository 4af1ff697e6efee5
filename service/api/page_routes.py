"""The API's documentation and the playground. Neither loads anything from another host."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from dialcoref.model.engine.findings import Resolution
from dialcoref.model.salience.engine import Salience
from dialcoref.service.api import openapi
from dialcoref.service.api.backend import AnyRequest, backend_of
from dialcoref.service.api.problems import Kind, Problem
from dialcoref.service.playground import page, view
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, TooLongError
from litestar import MediaType, Response, get, post
from litestar.params import Parameter
from msgspec import Meta, Struct

_SWAGGER_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}
_DOCS = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>dialcoref API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.json", dom_id: "#docs", validatorUrl: null})</script>
</html>
"""


@get("/openapi.json")
async def openapi_document(request: AnyRequest) -> dict[str, Any]:
    return openapi.document(needs_key=bool(backend_of(request).settings.api_keys))


@get("/docs", media_type=MediaType.HTML)
async def docs() -> str:
    return _DOCS


@cache
def _swagger_file(name: str) -> bytes:
    package = find_spec("swagger_ui")
    assert package and package.origin
    return (Path(package.origin).parent / "static" / name).read_bytes()


@get("/docs/{name:str}")
async def docs_file(name: Annotated[str, Parameter()]) -> Response[bytes]:
    if name not in _SWAGGER_FILES:
        raise Problem(Kind.NOT_FOUND, "there is no such file")
    return Response(_swagger_file(name), media_type=_SWAGGER_FILES[name])


@get("/", media_type=MediaType.HTML)
async def playground() -> str:
    return page.live_page()


class ViewRequest(Struct):
    text: str
    document: Annotated[int, Meta(ge=0)] = 0
    salience: Salience | None = None


@post("/playground/view", status_code=200)
async def playground_view(request: AnyRequest) -> Response[bytes]:
    """`/v1/resolve` with `explain` for a text of any format. It serves the page only."""
    backend = backend_of(request)
    with backend.admitted():
        body = await backend.read(request, ViewRequest)
        opened: list[view.Opened] = []

        def build() -> Document:
            try:
                opened.append(view.open_text(body.text, body.document))
            except FormatError as error:
                raise Problem(
                    Kind.INVALID_FILE, str(error), field="text", line=error.line
                ) from None
            backend.check_messages(len(opened[0].messages))
            if len(opened[0].document.words) > backend.limits.max_words:
                raise TooLongError("too many words")
            return opened[0].document

        def describe(model: str, resolution: Resolution) -> view.View:
            return view.describe(opened[0], model, resolution, backend.model.min_confidence)

        answer = await backend.answer(request, build, body.salience, describe)
    return Response(answer, media_type=MediaType.JSON)
