"""A pipeline's condense step, which the drop-ins for each framework share."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from cachetools import cached

from dialcoref.model.resolver import Resolver
from dialcoref.model.rewriting.fallback import AsyncFallback, Fallback, afall_back, fall_back
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client.awaiting import AsyncClient
from dialcoref.service.client.blocking import Client
from dialcoref.service.client.errors import ServiceError, UnavailableError
from dialcoref.ua_format.chats.logs import ChatLog, parse_messages
from dialcoref.ua_format.chats.messages import Message, last_spoken

Rewriter = Resolver | Client | AsyncClient | str
"""A string is a server's URL, or else a model's name or folder."""

logger = logging.getLogger("dialcoref")


# Pipelines make a chain for each session, and must not load a model for each.
@cached({}, lock=Lock())
def _shared(name: str) -> Resolver | Client:
    return Client(name) if name.startswith(("http://", "https://")) else Resolver(name)


def _untouched(messages: list[Message]) -> Rewrite:
    """The user's turn as it is. It is `unsure` unless it opens the chat."""
    index = last_spoken(messages, "user")
    has_history = any(message.text for message in messages[: index or 0])
    return Rewrite(
        text="" if index is None else messages[index].text,
        changed=False,
        message=index,
        verdict="unsure" if has_history else "standalone",
        confidence=float(not has_history),
        edits=[],
        unresolved=[],
    )


@contextmanager
def _surviving_an_outage() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        is_too_long = error.kind in ("limit-exceeded", "body-too-large")
        if not (is_too_long or isinstance(error, UnavailableError)):
            raise
        logger.warning("The server did not rewrite a turn, so it counts as unsure: %s", error)


class Condenser:
    """A server that is down, or a chat past its limits, costs a call of the fallback."""

    def __init__(self, rewriter: Rewriter, unsure_below: float | None) -> None:
        RewriteOptions(unsure_below=unsure_below)  # A bad value fails now, not on the first turn.
        self._options: dict[str, Any] = {
            "unsure_below": unsure_below,
            "of": "user",
            "entities": False,
        }
        self._rewriter = _shared(rewriter) if isinstance(rewriter, str) else rewriter

    def condense(self, log: ChatLog, fallback: Fallback | None) -> Rewrite:
        if isinstance(self._rewriter, AsyncClient):
            raise TypeError("an `AsyncClient` serves only calls that are awaited; give a `Client`")
        messages = parse_messages(log)
        rewrite = _untouched(messages)
        if rewrite.verdict == "unsure":
            with _surviving_an_outage():
                rewrite = self._rewriter.rewrite(messages, **self._options)
        return fall_back(rewrite, messages, fallback)

    async def acondense(self, log: ChatLog, fallback: AsyncFallback | None) -> Rewrite:
        messages = parse_messages(log)
        if not isinstance(self._rewriter, AsyncClient):
            rewrite = await asyncio.to_thread(self.condense, messages, None)
        elif (rewrite := _untouched(messages)).verdict == "unsure":
            with _surviving_an_outage():
                rewrite = await self._rewriter.rewrite(messages, **self._options)
        return await afall_back(rewrite, messages, fallback)
