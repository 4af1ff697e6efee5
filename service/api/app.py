"""Puts the routes together, and runs the server."""

from __future__ import annotations

import hashlib
import hmac
import logging
import signal
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

import redis
import uvicorn
from litestar import Litestar, Router
from litestar.connection import ASGIConnection
from litestar.datastructures import State
from litestar.types import ControllerRouterHandler

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice, load
from dialcoref.service.api import (
    dialogue_routes,
    job_routes,
    ops_routes,
    page_routes,
    playground_routes,
)
from dialcoref.service.api.backend import Backend
from dialcoref.service.api.connections import impatient_protocol
from dialcoref.service.api.observer import Observer
from dialcoref.service.api.problems import Kind, Problem, respond
from dialcoref.service.heap import settle_heap
from dialcoref.service.settings import Settings

# Longer than a load balancer's usual 60 s, so that it is the one to close an idle connection.
_KEEP_ALIVE_SECONDS = 75
# A turn takes the GIL dozens of times, and waits this long for it each time beside a large body.
_SWITCH_SECONDS = 0.001
logger = logging.getLogger("dialcoref")


async def _require_key(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
    keys = connection.app.state.backend.settings.api_keys
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    # Hashes have one length, so comparing them does not tell a key's.
    given = hashlib.sha256(token.strip().encode("latin-1")).digest()
    matches = [hmac.compare_digest(given, hashlib.sha256(key.encode()).digest()) for key in keys]
    if keys and not (any(matches) and scheme.lower() == "bearer"):
        detail = "send a valid API key as `Authorization: Bearer <key>`"
        raise Problem(Kind.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


async def _require_rewriter(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
    if not connection.app.state.backend.settings.rewriter:
        detail = "this server was started with --no-rewriter (DIALCOREF_NO_REWRITER)"
        raise Problem(Kind.NO_REWRITER, detail)


def create_app(backend: Backend) -> Observer:
    guarded: list[ControllerRouterHandler] = [
        dialogue_routes.resolve,
        Router("/", route_handlers=[dialogue_routes.rewrite_last], guards=[_require_rewriter]),
        *(playground_routes.show, playground_routes.save),
        *(job_routes.submit, job_routes.show_or_delete, job_routes.result),
        *(ops_routes.info, ops_routes.metrics),
    ]
    app = Litestar(
        [
            Router("/", route_handlers=guarded, guards=[_require_key]),
            *(ops_routes.live, ops_routes.ready, playground_routes.playground),
            *(page_routes.openapi_document, page_routes.docs, page_routes.docs_file),
        ],
        state=State({"backend": backend}),
        exception_handlers={Exception: respond, 500: respond},
        openapi_config=None,
        logging_config=None,
        debug=False,
    )
    return Observer(app, backend.metrics)


def serve(
    choice: ModelChoice, settings: Settings, host: str, port: int, drain_seconds: int
) -> None:
    """Runs until SIGTERM or SIGINT. The health routes answer while the model loads."""
    choice = replace(choice, rewrites=settings.rewriter, warms_up=True, many_callers=True)
    backend = Backend(choice, settings)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=1024)
    # asyncio sets this only on sockets that it made; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        create_app(backend),
        http=impatient_protocol(settings.limits.max_read_seconds),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=drain_seconds,
    )
    server = uvicorn.Server(config)
    failures: list[Exception] = []

    def load_model() -> None:
        try:
            if backend.jobs:
                with suppress(redis.RedisError):  # It may come up later, and is checked again then.
                    backend.jobs.store.check_server()
            backend.loaded = load(choice)
            settle_heap()
            address = f"[{host}]" if family == socket.AF_INET6 else host
            logger.info("Ready on http://%s:%d", address, listener.getsockname()[1])
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    # uvicorn raises the signal again once it has drained, which would make that look a failure.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    sys.setswitchinterval(_SWITCH_SECONDS)
    threading.Thread(target=load_model, daemon=True).start()
    server.run([listener])
    backend.scheduler.close()
    if backend.jobs:
        backend.jobs.close()
    if failures:
        raise ModelError(str(failures[0])) from failures[0]
    logger.info("Stopped.")
