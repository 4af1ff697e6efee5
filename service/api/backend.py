"""What the routes share: the settings, the model once it is loaded, and the way to it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, TypeVar

import msgspec
from dialcoref.model.engine.findings import Resolution
from dialcoref.model.engine.protocol import Engine, Work
from dialcoref.model.loading import LoadedModel, ModelChoice
from dialcoref.model.salience.engine import NAME as SALIENCE
from dialcoref.model.salience.engine import Salience, SalienceEngine
from dialcoref.service.api.metrics import Metrics
from dialcoref.service.api.problems import Kind, Problem, over_limit, overloaded
from dialcoref.service.api.scheduler import Scheduler
from dialcoref.service.jobs.store import JobStore
from dialcoref.service.settings import Settings
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import TooLongError
from litestar import Request

AnyRequest = Request[Any, Any, Any]
Body = TypeVar("Body")


async def read_body(request: AnyRequest, limit: str, most: int, allowance: int = 0) -> bytes:
    too_large = over_limit(Kind.BODY_TOO_LARGE, "the body's size", limit, most)
    if (request.content_length or 0) > most + allowance:
        raise too_large
    body = bytearray()
    while True:
        event = await request.receive()
        if event["type"] != "http.request":
            raise Problem(Kind.CLIENT_GONE, "the body was cut short")
        body += event["body"]
        if len(body) > most + allowance:
            raise too_large
        if not event.get("more_body"):
            return bytes(body)


def decode(body: bytes, schema: type[Body]) -> Body:
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=schema)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        missing = cause.split("`")[1] if "missing required field" in cause else ""
        field = ".".join(filter(None, [place.strip(".`"), missing])) or None
        detail = f"`{field}`: {cause}" if place else cause
        raise Problem(Kind.INVALID_FIELD, detail, field=field) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)
        raise Problem(Kind.MALFORMED_REQUEST, f"the body is not valid JSON: {cause}") from None


class Backend:
    def __init__(self, choice: ModelChoice, settings: Settings) -> None:
        self.settings, self.limits = settings, settings.limits
        self.model_name, self.model_digest = choice.identify()
        self.loaded: LoadedModel | None = None
        self.store = JobStore(settings.redis_url) if settings.redis_url else None
        self.scheduler = Scheduler(self.limits.max_queued_tokens)
        self.metrics = Metrics()
        self.metrics.queued_tokens.set_function(self.scheduler.queued_tokens)
        self.metrics.queued_requests.set_function(self.scheduler.queued_requests)
        self._open_requests = 0

    @property
    def model(self) -> LoadedModel:
        if self.loaded is None:
            raise Problem(Kind.MODEL_NOT_READY, "the model is still loading", {"Retry-After": "2"})
        return self.loaded

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Bounds the bodies held in memory, which the token queue does not see."""
        if self._open_requests >= self.limits.max_open_requests:
            raise overloaded("max_open_requests", 1)
        self._open_requests += 1
        try:
            yield
        finally:
            self._open_requests -= 1

    async def read(self, request: AnyRequest, schema: type[Body]) -> Body:
        return decode(
            await read_body(request, "max_body_bytes", self.limits.max_body_bytes), schema
        )

    def check_messages(self, count: int) -> None:
        most = self.limits.max_messages
        if count > most:
            raise over_limit(Kind.LIMIT_EXCEEDED, "the number of messages", "max_messages", most)

    async def answer(
        self,
        request: AnyRequest,
        build: Callable[[], Document],
        salience: Salience | None,
        describe: Callable[[str, Resolution], object],
    ) -> bytes:
        """Build a document, resolve it and describe the result as JSON, all off the event loop."""
        name, engine = self.model.name, self.model.engine
        if salience:
            name, engine = SALIENCE, SalienceEngine(salience)
        stages = self.metrics.stage_seconds
        with stages.labels("tokenise").time():
            work = await asyncio.to_thread(self._begin, engine, build)
        (self.metrics.cache_hits if work.reused else self.metrics.cache_misses).inc()
        self.metrics.reused_tokens.inc(work.reused)
        request.scope["state"]["tokens"] = work.remaining
        await self._wait_for_model(request, engine, work)
        with stages.labels("answer").time():
            return await asyncio.to_thread(
                lambda: msgspec.json.encode(describe(name, work.result()))
            )

    def _begin(self, engine: Engine, build: Callable[[], Document]) -> Work:
        try:
            return engine.begin(build())
        except TooLongError:
            most = self.limits.max_words
            raise over_limit(
                Kind.LIMIT_EXCEEDED, "the number of words", "max_words", most
            ) from None

    async def _wait_for_model(self, request: AnyRequest, engine: Engine, work: Work) -> None:
        started = perf_counter()
        ticket = self.scheduler.submit(engine, work)
        done = asyncio.wrap_future(ticket.done)
        # The body has been read, so the only event left is a disconnect.
        gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait({done, gone}, return_when=asyncio.FIRST_COMPLETED)
            if not done.done():
                raise Problem(Kind.CLIENT_GONE, "the request was dropped")
        finally:
            gone.cancel()
            done.cancel()
        done.result()
        stages = self.metrics.stage_seconds
        stages.labels("inference").observe(ticket.model_seconds)
        stages.labels("queue").observe(max(0, perf_counter() - started - ticket.model_seconds))


def backend_of(request: AnyRequest) -> Backend:
    backend: Backend = request.app.state.backend
    return backend
