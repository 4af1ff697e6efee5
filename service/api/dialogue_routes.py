"""The routes that a chatbot calls on every turn."""

from __future__ import annotations

from litestar import MediaType, Response, post

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.api.backend import backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.schemas import ResolveRequest, RewriteRequest, resolve_answer
from dialcoref.ua_format.chats.messages import build_document
from dialcoref.ua_format.document import UNTITLED


@post("/v1/resolve", status_code=200)
async def resolve(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    async with backend.admitted(request, ResolveRequest) as body:
        most_words, name = backend.limits.max_words, backend.name_for(body.salience)
        resolution = await backend.resolve(
            request,
            lambda: build_document(UNTITLED, backend.messages(body), most_words),
            body.salience,
            body.layers,
        )
        answer = await backend.encode(lambda: resolve_answer(name, resolution(), body))
    return Response(answer, media_type=MediaType.JSON)


@post("/v1/rewrite", status_code=200)
async def rewrite_last(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    async with backend.admitted(request, RewriteRequest) as body:

        def build() -> Chat:
            context = body.context or []
            messages = backend.messages(body, more=len(context))
            return Chat.of(messages, context, body.offsets, backend.limits.max_words, body.of)

        options = RewriteOptions(body.min_confidence, body.unsure_below, body.entities)
        rewrite = await backend.rewrite_chat(request, build, body.salience, options)

        def observed() -> Rewrite:
            result = rewrite()
            request.scope["state"].update(verdict=result.verdict, kind=result.kind)
            return result

        answer = await backend.encode(observed)
    return Response(answer, media_type=MediaType.JSON)
