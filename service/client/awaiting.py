"""The client for asyncio."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from typing import Any, Self

import httpx

from dialcoref.model.rewriting.fallback import AsyncFallback, afall_back
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client import calls
from dialcoref.service.client.errors import UnavailableError
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.chats.logs import ChatLog, parse_messages
from dialcoref.ua_format.chats.messages import Whose
from dialcoref.ua_format.document import Document


class AsyncClient:
    """As `Client`, with calls to await."""

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 30, retries: int = 2
    ) -> None:
        self._http = httpx.AsyncClient(**calls.connection(url, api_key))
        self._timeout, self._retries = timeout, retries

    async def _send(self, call: calls.Call[calls.Answer]) -> calls.Answer:
        attempts = calls.Attempts(call, self._timeout, self._retries)
        while True:
            try:
                return attempts.answer(await self._http.send(attempts.request(self._http)))
            except (httpx.TransportError, UnavailableError) as failure:
                await asyncio.sleep(attempts.wait_after(failure))

    async def rewrite(
        self,
        messages: ChatLog,
        *,
        min_confidence: float | None = None,
        context: str | Iterable[str] = (),
        unsure_below: float | None = None,
        fallback: AsyncFallback | None = None,
        of: Whose = "last",
        entities: bool = True,
    ) -> Rewrite:
        options = RewriteOptions(min_confidence, unsure_below, entities)
        parsed = parse_messages(messages)
        rewrite = await self._send(calls.rewrite(parsed, context, of, options))
        return await afall_back(rewrite, parsed, fallback)

    async def resolve(self, document: Document | ChatLog, *, layers: bool = True) -> Document:
        return await self._send(calls.resolve(document, layers))

    async def info(self) -> dict[str, Any]:
        return await self._send(calls.info())

    async def submit_job(
        self,
        path: str | os.PathLike[str],
        *,
        from_format: str | None = None,
        to_format: str | None = None,
        speaker_column: str | None = None,
        text_column: str | None = None,
        gold_mentions: bool = False,
        layers: bool = True,
    ) -> Job:
        options = from_format, to_format, speaker_column, text_column, gold_mentions, layers
        return await self._send(calls.submit_job(path, *options))

    async def job(self, id: str) -> Job:
        return await self._send(calls.job(id))

    async def wait_for_job(self, id: str, *, timeout: float | None = None) -> Job:
        """Raises `TimeoutError` if it has not ended by then."""
        waits = iter(calls.polling_waits(timeout))
        while not (job := await self.job(id)).has_ended:
            await asyncio.sleep(next(waits))
        return job

    async def job_result(self, id: str) -> bytes:
        return await self._send(calls.job_result(id))

    async def delete_job(self, id: str) -> None:
        """Cancels a live job, or erases an ended one."""
        await self._send(calls.delete_job(id))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
