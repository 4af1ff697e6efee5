"""Reads request bodies within a deadline, and within a bound on the bytes of all of them."""

from __future__ import annotations

import asyncio
from typing import Any, TypeVar

import msgspec
from litestar import Request

from dialcoref.service.api.problems import Kind, Problem, over_limit, overloaded

AnyRequest = Request[Any, Any, Any]
Body = TypeVar("Body")
# A body may take a second longer for this many bytes that have come.
_SLOWEST_BYTES_A_SECOND = 64 * 2**10
# The server has buffered this much of a body anyway, so a chat turn is never refused for room.
_UNCOUNTED_BYTES = 128 * 2**10


class BodyReader:
    def __init__(
        self, limit: str, most: int, at_once: int, read_seconds: float, allowance: int = 0
    ) -> None:
        """`at_once` bodies of the size `most` may be on their way in."""
        self._limit, self._most, self._largest = limit, most, most + allowance
        self._room, self._read_seconds = at_once * self._largest, read_seconds

    async def read(self, request: AnyRequest) -> bytes:
        too_large = over_limit(Kind.BODY_TOO_LARGE, "the body's size", self._limit, self._most)
        if (request.content_length or 0) > self._largest:
            raise too_large
        body, counted, clock = bytearray(), 0, asyncio.get_running_loop().time
        started = clock()
        try:
            while True:
                earned = started + len(body) / _SLOWEST_BYTES_A_SECOND
                async with asyncio.timeout_at(min(earned, clock()) + self._read_seconds):
                    event = await request.receive()
                if event["type"] != "http.request":
                    raise Problem(Kind.CLIENT_GONE, "the body was cut short")
                body += event["body"]
                if len(body) > self._largest:
                    raise too_large
                if not event.get("more_body"):
                    return bytes(body)
                more = max(0, len(body) - _UNCOUNTED_BYTES) - counted
                self._room, counted = self._room - more, counted + more
                if more and self._room < 0:
                    raise overloaded(self._limit, 1)
        except TimeoutError:
            detail = f"the body did not arrive in time; see max_read_seconds = {self._read_seconds}"
            raise Problem(
                Kind.REQUEST_TIMEOUT, detail, {"Connection": "close"}, limit="max_read_seconds"
            ) from None
        finally:
            self._room += counted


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
