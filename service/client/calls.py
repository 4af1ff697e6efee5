"""Each call as a request and a way to read its answer, and when to send one again."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from dialcoref.model.engine.findings import entity_id
from dialcoref.model.rewriting.chat import context_strings
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client.errors import (
    InvalidRequestError,
    ServiceError,
    UnauthorizedError,
    UnavailableError,
)
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.chats.logs import ChatLog, parse_messages
from dialcoref.ua_format.chats.messages import Message, Whose, as_messages, build_document
from dialcoref.ua_format.chats.placed_annotation import PlacedLinks, PlacedMention
from dialcoref.ua_format.document import UNTITLED, Document, Entity, Span, reading_order
from dialcoref.ua_format.errors import FormatError

Answer = TypeVar("Answer")
_TRANSIENT = (408, 429, 502, 503, 504)
_FIRST_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class Call(Generic[Answer]):
    method: str
    path: str
    read: Callable[[bytes], Answer]
    body: Mapping[str, Any] = field(default_factory=dict)
    """Arguments for httpx."""
    is_repeatable: bool = True
    """It does no harm if the server acts on it twice."""


def _json(kind: type[Answer]) -> Callable[[bytes], Answer]:
    return partial(msgspec.json.decode, type=kind)


def _post(path: str, read: Callable[[bytes], Answer], **fields: Any) -> Call[Answer]:
    headers = {"Content-Type": "application/json"}
    return Call("POST", path, read, {"content": msgspec.json.encode(fields), "headers": headers})


def rewrite(
    messages: list[Message], context: str | Iterable[str], of: Whose, options: RewriteOptions
) -> Call[Rewrite]:
    return _post(
        "/v1/rewrite",
        _json(Rewrite),
        messages=messages,
        context=context_strings(context),
        of=of,
        **asdict(options),
    )


class _Mention(PlacedMention):
    text: str = ""
    confidence: float = 0.0


class _Entity(msgspec.Struct):
    id: str
    name: str
    speaker: str | None
    members: tuple[str, ...]
    mentions: list[_Mention]
    type: str | None = None


class _Resolved(PlacedLinks, kw_only=True):
    entities: list[_Entity]
    non_referring: list[_Mention]


def _annotated(document: Document, placed: Document, answer: _Resolved) -> Document:
    heads: dict[Span, int] = {}

    def span(mention: _Mention) -> Span:
        found = mention.span(placed)
        heads.update(mention.heads(placed, found))
        return found

    entities = [
        Entity(
            e.id,
            tuple(map(span, e.mentions)),
            e.members,
            name=e.name,
            speaker=e.speaker,
            confidences=tuple(mention.confidence for mention in e.mentions),
            type=e.type,
        )
        for e in answer.entities
    ]
    entities += [
        Entity(entity_id(span(m)), (span(m),), (), False, m.text, None, (m.confidence,))
        for m in answer.non_referring
    ]
    return document.with_entities(
        sorted(entities, key=lambda entity: reading_order(entity.spans[0])),
        bridges=answer.bridges(placed),
        deixis=answer.statements(placed),
        heads=heads,
    )


def resolve(given: Document | ChatLog, layers: bool) -> Call[Document]:
    if isinstance(given, Document):
        document, (messages, placed) = given, as_messages(given)
    else:
        messages = parse_messages(given)
        document = placed = build_document(UNTITLED, messages)

    def read(content: bytes) -> Document:
        try:
            return _annotated(document, placed, _json(_Resolved)(content))
        except FormatError:
            raise ServiceError("the answer's offsets do not fit the messages") from None

    return _post("/v1/resolve", read, messages=messages, layers=layers)


def info() -> Call[dict[str, Any]]:
    return Call("GET", "/v1/info", _json(dict[str, Any]))


def submit_job(
    path: str | os.PathLike[str],
    from_format: str | None,
    to_format: str | None,
    speaker_column: str | None,
    text_column: str | None,
    gold_mentions: bool,
    layers: bool,
) -> Call[Job]:
    file = Path(path).name.encode(errors="replace").decode(), Path(path).read_bytes()
    fields = {
        "from": from_format,
        "to": to_format,
        "speaker_column": speaker_column,
        "text_column": text_column,
        "gold_mentions": "true" * gold_mentions,
        "layers": "false" * (not layers),
    }
    body = {"files": {"file": file}, "data": {k: v for k, v in fields.items() if v}}
    return Call("POST", "/v1/jobs", _json(Job), body, is_repeatable=False)


def _job_path(id: str) -> str:
    return f"/v1/jobs/{quote(id, safe='')}"


def job(id: str) -> Call[Job]:
    return Call("GET", _job_path(id), _json(Job))


def job_result(id: str) -> Call[bytes]:
    return Call("GET", f"{_job_path(id)}/result", bytes)


def delete_job(id: str) -> Call[None]:
    return Call("DELETE", _job_path(id), lambda _: None, is_repeatable=False)


def _refusal(response: httpx.Response) -> ServiceError:
    status, problem, retry_after = response.status_code, {}, None
    with suppress(msgspec.DecodeError):
        problem = msgspec.json.decode(response.content, type=dict[str, Any])
    with suppress(KeyError, ValueError):
        retry_after = max(0.0, float(response.headers["retry-after"]))
    kind: type[ServiceError] = InvalidRequestError if response.is_client_error else ServiceError
    if status == 401 or status in _TRANSIENT:
        kind = UnauthorizedError if status == 401 else UnavailableError
    name = str(problem.get("type", "")).rpartition(":")[2] or None
    detail = str(problem.get("detail", f"HTTP {status}"))
    return kind(detail, status, name, problem.get("field"), retry_after)


class Attempts(Generic[Answer]):
    """One call's tries. They and the waits between them share one timeout."""

    def __init__(self, call: Call[Answer], timeout: float, retries: int) -> None:
        self._call, self._retries, self._failures = call, retries, 0
        self._deadline = time.monotonic() + timeout

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        call, left = self._call, max(0.001, self._deadline - time.monotonic())
        return http.build_request(call.method, call.path, timeout=left, **call.body)

    def answer(self, response: httpx.Response) -> Answer:
        if not response.is_success:
            raise _refusal(response)
        try:
            return self._call.read(response.content)
        except msgspec.DecodeError:
            raise ServiceError(
                "this is no dialcoref server's answer", response.status_code
            ) from None

    def wait_after(self, failure: httpx.TransportError | UnavailableError) -> float:
        """Seconds until the next try. Raises if there is to be none."""
        if isinstance(failure, UnavailableError):
            error, was_not_acted_on = failure, failure.kind is not None
        else:
            error = UnavailableError(str(failure) or type(failure).__name__)
            was_not_acted_on = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
        wait = error.retry_after or _FIRST_WAIT_SECONDS * 2.0**self._failures
        self._failures += 1
        is_safe = self._call.is_repeatable or was_not_acted_on
        if (
            self._failures > self._retries
            or not is_safe
            or time.monotonic() + wait > self._deadline
        ):
            raise error from (None if error is failure else failure)
        return wait


def connection(url: str, api_key: str | None) -> dict[str, Any]:
    """Arguments for an httpx client."""
    try:
        base_url = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise ValueError(f"not a URL: {error}") from None
    headers = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {}
    return {"base_url": base_url, "headers": headers}


def polling_waits(timeout: float | None) -> Iterable[float]:
    started = time.monotonic()
    while timeout is None or time.monotonic() - started < timeout:
        yield min(1.0, 0.1 + (time.monotonic() - started) / 100)
    raise TimeoutError(f"the job has not ended after {timeout} s")
