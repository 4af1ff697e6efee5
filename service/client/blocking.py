"""The client whose calls block."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from typing import Any, Self

import httpx

from dialcoref.model.rewriting.fallback import Fallback, fall_back
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client import calls
from dialcoref.service.client.errors import UnavailableError
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.chats.logs import ChatLog, parse_messages
from dialcoref.ua_format.chats.messages import Whose
from dialcoref.ua_format.document import Document


class Client:
    """A server's `Resolver`, and its jobs. It is safe to share between threads.

    A call that meets an unavailable server is tried again up to `retries` times, after any
    `Retry-After`, for as long as that fits in `timeout` seconds.
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 30, retries: int = 2
    ) -> None:
        self._http = httpx.Client(**calls.connection(url, api_key))
        self._timeout, self._retries = timeout, retries

    def _send(self, call: calls.Call[calls.Answer]) -> calls.Answer:
        attempts = calls.Attempts(call, self._timeout, self._retries)
        while True:
            try:
                return attempts.answer(self._http.send(attempts.request(self._http)))
            except (httpx.TransportError, UnavailableError) as failure:
                time.sleep(attempts.wait_after(failure))

    def rewrite(
        self,
        messages: ChatLog,
        *,
        min_confidence: float | None = None,
        context: str | Iterable[str] = (),
        unsure_below: float | None = None,
        fallback: Fallback | None = None,
        of: Whose = "last",
        entities: bool = True,
    ) -> Rewrite:
        options = RewriteOptions(min_confidence, unsure_below, entities)
        parsed = parse_messages(messages)
        rewrite = self._send(calls.rewrite(parsed, context, of, options))
        return fall_back(rewrite, parsed, fallback)

    def resolve(self, document: Document | ChatLog, *, layers: bool = True) -> Document:
        return self._send(calls.resolve(document, layers))

    def info(self) -> dict[str, Any]:
        return self._send(calls.info())

    def submit_job(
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
        return self._send(calls.submit_job(path, *options))

    def job(self, id: str) -> Job:
        return self._send(calls.job(id))

    def wait_for_job(self, id: str, *, timeout: float | None = None) -> Job:
        """Raises `TimeoutError` if it has not ended by then."""
        waits = iter(calls.polling_waits(timeout))
        while not (job := self.job(id)).has_ended:
            time.sleep(next(waits))
        return job

    def job_result(self, id: str) -> bytes:
        return self._send(calls.job_result(id))

    def delete_job(self, id: str) -> None:
        """Cancels a live job, or erases an ended one."""
        self._send(calls.delete_job(id))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
