"""The routes that a chatbot calls on every turn."""

from __future__ import annotations

from functools import partial

from dialcoref.model.engine.findings import Resolution
from dialcoref.model.rewriting.rules import Rewrite, rewrite
from dialcoref.service.api.backend import AnyRequest, backend_of
from dialcoref.service.api.schemas import ResolveRequest, RewriteRequest, resolve_answer
from dialcoref.ua_format.document import UNTITLED
from dialcoref.ua_format.messages import Message, build_document
from litestar import MediaType, Response, post


@post("/v1/resolve", status_code=200)
async def resolve(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    with backend.admitted():
        body = await backend.read(request, ResolveRequest)
        backend.check_messages(len(body.messages))
        build = partial(build_document, UNTITLED, body.messages, backend.limits.max_words)
        describe = partial(resolve_answer, request=body)
        answer = await backend.answer(request, build, body.salience, describe)
    return Response(answer, media_type=MediaType.JSON)


@post("/v1/rewrite", status_code=200)
async def rewrite_last(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    with backend.admitted():
        body = await backend.read(request, RewriteRequest)
        backend.check_messages(len(body.messages))
        messages = body.messages or [Message(content="")]
        threshold = backend.model.threshold(body.min_confidence)

        def describe(_: str, resolution: Resolution) -> Rewrite:
            return rewrite(
                resolution.document, len(messages) - 1, messages[-1], threshold, body.offsets
            )

        build = partial(build_document, UNTITLED, messages, backend.limits.max_words)
        answer = await backend.answer(request, build, body.salience, describe)
    return Response(answer, media_type=MediaType.JSON)
