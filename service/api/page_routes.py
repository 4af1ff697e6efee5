"""The API's documentation. It loads nothing from another host."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from litestar import MediaType, Response, get
from litestar.params import Parameter

from dialcoref.service.api import openapi
from dialcoref.service.api.backend import backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.problems import Kind, Problem

_SWAGGER_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}
_DOCS = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<base href="BASE">
<title>dialcoref API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>
const url = new URL("openapi.json", document.baseURI).href;
SwaggerUIBundle({url, dom_id: "#docs", validatorUrl: null});
</script>
</html>
"""


@get("/openapi.json")
async def openapi_document(request: AnyRequest) -> dict[str, Any]:
    return openapi.document(needs_key=bool(backend_of(request).settings.api_keys))


@get("/docs", media_type=MediaType.HTML)
async def docs(request: AnyRequest) -> str:
    # Relative addresses keep working behind a proxy's prefix, but depend on a final slash.
    has_slash = request.scope["raw_path"].endswith(b"/")
    return _DOCS.replace("BASE", "../" if has_slash else "./")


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
