"""Every error that the API gives, as RFC 9457 problem details."""

from __future__ import annotations

import logging
from enum import Enum
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException
from msgspec import Struct

MEDIA_TYPE = "application/problem+json"
logger = logging.getLogger("dialcoref")


class Kind(Enum):
    MALFORMED_REQUEST = 400, "The request cannot be parsed"
    UNAUTHORIZED = 401, "An API key is needed"
    NOT_FOUND = 404, "Not found"
    METHOD_NOT_ALLOWED = 405, "Method not allowed"
    REQUEST_TIMEOUT = 408, "The body did not arrive in time"
    JOB_NOT_FINISHED = 409, "The job has no result"
    BODY_TOO_LARGE = 413, "The body is too large"
    INVALID_FIELD = 422, "A field is invalid"
    INVALID_FILE = 422, "The file cannot be read"
    LIMIT_EXCEEDED = 422, "The input is past a limit"
    OVERLOADED = 429, "Too much work is queued"
    CLIENT_GONE = 499, "The client closed the connection"
    INTERNAL_ERROR = 500, "Internal error"
    NO_REWRITER = 501, "This server does not rewrite"
    MODEL_NOT_READY = 503, "The model is not loaded yet"
    JOBS_UNAVAILABLE = 503, "Jobs are unavailable"

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")


class ProblemDetails(Struct, omit_defaults=True):
    """An error. `type` is stable; `detail` is for people."""

    type: str
    title: str
    status: int
    detail: str
    field: str | None = None
    limit: str | None = None
    line: int | None = None


class Problem(Exception):
    def __init__(
        self, kind: Kind, detail: str, headers: dict[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(kind.slug)
        self.kind, self.detail, self.headers, self.members = kind, detail, headers, members

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.kind, self.detail, self.headers), {"members": self.members}


def over_limit(kind: Kind, what: str, limit: str, value: int) -> Problem:
    return Problem(kind, f"{what} is past the limit {limit} = {value}", limit=limit)


def overloaded(limit: str, retry_seconds: float) -> Problem:
    wait = str(min(60, max(1, round(retry_seconds))))
    detail = f"the queue is at its limit, {limit}; try again in {wait} s"
    return Problem(Kind.OVERLOADED, detail, {"Retry-After": wait}, limit=limit)


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, HTTPException) and error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        kind = next((k for k in Kind if k.value[0] == error.status_code), Kind.MALFORMED_REQUEST)
        return Problem(kind, error.detail, error.headers)
    return Problem(Kind.INTERNAL_ERROR, "the server's log has the cause, under this X-Request-ID")


def respond(request: Request[Any, Any, Any], error: Exception) -> Response[ProblemDetails]:
    problem = _as_problem(error)
    state = request.scope["state"]
    state["problem"] = problem.kind.slug
    if problem.kind is Kind.INTERNAL_ERROR:
        fields = {"request_id": state.get("request_id")}
        logger.error("request failed", exc_info=error, extra={"fields": fields})
    status, title = problem.kind.value
    detail = problem.detail.encode(errors="replace").decode()
    body = ProblemDetails(
        f"urn:dialcoref:{problem.kind.slug}", title, status, detail, **problem.members
    )
    return Response(body, status_code=status, media_type=MEDIA_TYPE, headers=problem.headers)
