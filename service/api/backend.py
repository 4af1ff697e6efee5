"""What the routes share: the settings, the model once it is loaded, and the way to it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from time import perf_counter
from typing import Any, TypeVar

import msgspec

from dialcoref.model.engine.findings import Resolution
from dialcoref.model.engine.protocol import Engine, Stepper, Steps, Work
from dialcoref.model.loading import LoadedModel, ModelChoice, known_document
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.generator import Generator, Writing
from dialcoref.model.rewriting.options import DEFAULT_OPTIONS, RewriteOptions
from dialcoref.model.rewriting.released import rules
from dialcoref.model.rewriting.released.editor import Editor
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.model.salience.engine import NAME as SALIENCE
from dialcoref.model.salience.engine import Salience, SalienceEngine
from dialcoref.service.api.bodies import AnyRequest, BodyReader, decode
from dialcoref.service.api.job_desk import JobDesk
from dialcoref.service.api.limits import check_labels, check_parts
from dialcoref.service.api.metrics import Metrics
from dialcoref.service.api.problems import Kind, Problem, over_limit, overloaded
from dialcoref.service.api.scheduler import Scheduler
from dialcoref.service.api.schemas import DialogueRequest
from dialcoref.service.settings import Settings
from dialcoref.ua_format.chats.logs import REQUEST_KEYS, MessageError, log_in, parse_messages
from dialcoref.ua_format.chats.messages import Message
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import TooLongError

Body = TypeVar("Body")
_LARGEST_BODIES_AT_ONCE = 32
_FAILURES_BEFORE_DOUBT = 3


class Backend:
    def __init__(self, choice: ModelChoice, settings: Settings) -> None:
        self.settings, self.limits = settings, settings.limits
        self.model_name, self.model_digest = choice.identify()
        self.has_layers = choice.layers_digest() is not None
        self.loaded: LoadedModel | None = None
        self.jobs = JobDesk(settings) if settings.redis_url else None
        self._bodies = BodyReader(
            "max_body_bytes",
            self.limits.max_body_bytes,
            _LARGEST_BODIES_AT_ONCE,
            self.limits.max_read_seconds,
        )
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

    async def check_ready(self) -> None:
        """After repeated failures the known sentence decides, so bad input cannot turn it off."""
        engine = self.model.engine
        if self.scheduler.failures_in_a_row >= _FAILURES_BEFORE_DOUBT:
            try:
                ticket = self.scheduler.submit(engine, engine.begin(known_document()))
                await asyncio.wrap_future(ticket.done)
            except Exception:
                detail = "the model keeps failing; the log has the cause"
                raise Problem(Kind.MODEL_NOT_READY, detail, {"Retry-After": "5"}) from None

    @asynccontextmanager
    async def admitted(self, request: AnyRequest, schema: type[Body]) -> AsyncIterator[Body]:
        """Bounds the dialogues in memory, which the token queue does not see.

        A request takes its place only when its body is whole, so one that stalls holds none.
        """
        body = await self._bodies.read(request)
        if self._open_requests >= self.limits.max_open_requests:
            raise overloaded("max_open_requests", 1)
        self._open_requests += 1
        try:
            yield decode(body, schema)
        finally:
            self._open_requests -= 1

    def messages(self, body: DialogueRequest, more: int = 0) -> list[Message]:
        request = {key: getattr(body, key) for key in REQUEST_KEYS}
        try:
            log = log_in(request, self.limits.max_messages + 1)[1]
            self.check_messages(more + len(log))
            check_parts(log, self.limits.max_messages)
            return parse_messages(request)
        except MessageError as error:
            raise Problem(Kind.INVALID_FIELD, str(error), field=error.field) from None

    def check_messages(self, count: int) -> None:
        most = self.limits.max_messages
        if count > most:
            raise over_limit(Kind.LIMIT_EXCEEDED, "the number of messages", "max_messages", most)

    def name_for(self, salience: Salience | None) -> str:
        return SALIENCE if salience else self.model.name

    async def resolve(
        self,
        request: AnyRequest,
        build: Callable[[], Document],
        salience: Salience | None,
        layers: bool = True,
    ) -> Callable[[], Resolution]:
        """Builds a document and queues it. What is returned is to be called off the event loop."""
        engine = SalienceEngine(salience) if salience else self.model.engine
        stages = self.metrics.stage_seconds
        with stages.labels("tokenise").time():
            work = await asyncio.to_thread(self._begin, engine, build, layers)
        (self.metrics.cache_hits if work.reused else self.metrics.cache_misses).inc()
        self.metrics.reused_tokens.inc(work.reused)
        await self._wait_for_model(request, engine, work)
        return work.result

    async def rewrite(
        self,
        request: AnyRequest,
        resolved: Callable[[], Chat],
        salience: Salience | None,
        options: RewriteOptions | None,
    ) -> Callable[[], Rewrite]:
        """As `resolve`, for a chat that has been resolved."""
        rewriter = self._rewriter(salience)
        thresholds = self.model.thresholds(options or DEFAULT_OPTIONS, by_rules=bool(salience))
        if isinstance(rewriter, Generator):
            writing = await self._written(request, rewriter, resolved)
            return lambda: writing.result(*thresholds)
        if not rewriter:
            return lambda: rules.rewrite(resolved(), *thresholds)
        work = await asyncio.to_thread(lambda: rewriter.begin(resolved(), *thresholds))
        await self._wait_for_model(request, rewriter, work)
        return work.result

    async def rewrite_chat(
        self,
        request: AnyRequest,
        build: Callable[[], Chat],
        salience: Salience | None,
        options: RewriteOptions,
    ) -> Callable[[], Rewrite]:
        """With a generator, the resolver runs only if there are edits to give an entity."""
        chat = cache(lambda: self._checked(build, lambda own: own.document))
        rewriter = self._rewriter(salience)
        if not isinstance(rewriter, Generator):
            resolution = await self.resolve(request, lambda: chat().document, salience)
            return await self.rewrite(
                request, lambda: chat().resolved(resolution().document), salience, options
            )
        writing = await self._written(request, rewriter, chat)
        thresholds = self.model.thresholds(options)
        if not (options.entities and writing.changes):
            return lambda: writing.result(*thresholds)
        resolution = await self.resolve(request, lambda: chat().document, None)
        return lambda: writing.result(*thresholds, resolution().document)

    def _rewriter(self, salience: Salience | None) -> Generator | Editor | None:
        return self.model.rewriter() if self.model.rewriter and not salience else None

    async def _written(
        self, request: AnyRequest, generator: Generator, chat: Callable[[], Chat]
    ) -> Writing:
        with self.metrics.stage_seconds.labels("tokenise").time():
            work = await asyncio.to_thread(lambda: generator.begin(chat()))
        await self._wait_for_model(request, generator, work)
        return work

    async def encode(self, describe: Callable[[], object]) -> bytes:
        with self.metrics.stage_seconds.labels("answer").time():
            return await asyncio.to_thread(lambda: msgspec.json.encode(describe()))

    def _begin(self, engine: Engine, build: Callable[[], Document], layers: bool) -> Work:
        return engine.begin(self._checked(build, lambda document: document), layers=layers)

    def _checked(self, build: Callable[[], Body], document: Callable[[Body], Document]) -> Body:
        try:
            check_labels(document(built := build()))
        except TooLongError:
            most = self.limits.max_words
            raise over_limit(
                Kind.LIMIT_EXCEEDED, "the number of words", "max_words", most
            ) from None
        return built

    async def _wait_for_model(self, request: AnyRequest, engine: Stepper, work: Steps) -> None:
        state, started = request.scope["state"], perf_counter()
        state["tokens"] = state.get("tokens", 0) + work.remaining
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
