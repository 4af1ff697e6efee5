"""Gives each request an id, a log line and its metrics."""

from __future__ import annotations

import logging
import re
import uuid
from http import HTTPMethod
from time import perf_counter
from typing import Any

from dialcoref.service.api.metrics import Metrics

_REQUEST_ID = re.compile(rb"[A-Za-z0-9._:-]{1,128}")
_REFUSALS = (401, 408, 413, 422, 429, 499, 503)
_LOGGED = ("request_id", "problem", "tokens", "verdict", "kind")
logger = logging.getLogger("dialcoref")


class Observer:
    """An ASGI wrapper outside the router, so it also sees requests that match no route."""

    def __init__(self, app: Any, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex.encode()
        scope.setdefault("state", {})["request_id"] = request_id.decode()
        started, status = perf_counter(), 500

        async def send_with_id(event: dict[str, Any]) -> None:
            nonlocal status
            if event["type"] == "http.response.start":
                status = event["status"]
                extra = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                event["headers"] = [*event.get("headers", ()), *extra]
            await send(event)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            self._record(scope, status, perf_counter() - started)

    def _record(self, scope: dict[str, Any], status: int, seconds: float) -> None:
        # The path and method are the client's text, so only known values become labels.
        route = scope.get("path_template") or ("/" if "route_handler" in scope else "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        state = scope["state"]
        self._metrics.requests.labels(route, method, status).inc()
        self._metrics.request_seconds.labels(route).observe(seconds)
        if status in _REFUSALS and "problem" in state and not route.startswith("/health"):
            self._metrics.refusals.labels(state["problem"]).inc()
        if "verdict" in state:
            self._metrics.rewrites.labels(state["verdict"], state["kind"] or "none").inc()
        fields = {key: state[key] for key in _LOGGED if key in state}
        fields |= {
            "method": method,
            "route": route,
            "status": status,
            "ms": round(seconds * 1000, 1),
        }
        is_probe = route.startswith(("/health", "/metrics"))
        logger.log(logging.DEBUG if is_probe else logging.INFO, "request", extra={"fields": fields})
