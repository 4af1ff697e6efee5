"""The job routes' own threads and process, so that no chat turn ever waits for a job."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import redis

from dialcoref.service.api import budget, uploads
from dialcoref.service.api.bodies import AnyRequest, BodyReader
from dialcoref.service.api.checker import Checker, KeptWaitingError
from dialcoref.service.api.problems import Kind, Problem, overloaded
from dialcoref.service.jobs.status import Job
from dialcoref.service.jobs.store import (
    JobStore,
    JobTooLargeError,
    RedisFullError,
    UnknownJobError,
    UnsupportedRedisError,
)
from dialcoref.service.settings import Settings

Answer = TypeVar("Answer")
_REDIS_THREADS = 8
_UPLOADS_AT_ONCE = 4
_FORM_OVERHEAD_BYTES = 4096
_RETRY_SECONDS = 15
_REDIS_SECONDS = 3
_READS_OF_PATIENCE = 3
"""An upload waits to be checked for this many times `max_read_seconds`."""


class JobDesk:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self.store, self._limits = JobStore(settings.redis_url), settings.limits
        most, seconds = self._limits.max_upload_bytes, self._limits.max_read_seconds
        self._threads = ThreadPoolExecutor(_REDIS_THREADS, "redis")
        self._checker = Checker(_READS_OF_PATIENCE * seconds)
        self._bodies = BodyReader(
            "max_upload_bytes", most, _UPLOADS_AT_ONCE, seconds, _FORM_OVERHEAD_BYTES
        )
        self._waiting_bytes = 0

    async def ask(self, call: Callable[[JobStore], Answer], is_bulky: bool = False) -> Answer:
        """A bulky call may take as long as Redis keeps answering."""
        try:
            async with asyncio.timeout(None if is_bulky else _REDIS_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(call, self.store))
        except UnknownJobError:
            raise Problem(Kind.NOT_FOUND, "there is no such job; it may have expired") from None
        except JobTooLargeError:
            detail = "this job and its result would not fit even an empty Redis; split the file"
            raise Problem(Kind.BODY_TOO_LARGE, detail, limit="maxmemory") from None
        except RedisFullError:
            detail = "Redis has no room for this job; erase ended jobs, or raise its `maxmemory`"
            raise Problem(
                Kind.OVERLOADED, detail, {"Retry-After": str(_RETRY_SECONDS)}, limit="maxmemory"
            ) from None
        except UnsupportedRedisError as error:
            raise Problem(Kind.JOBS_UNAVAILABLE, str(error)) from None
        except (redis.RedisError, TimeoutError) as error:
            detail = f"Redis did not take the request ({type(error).__name__})"
            raise Problem(Kind.JOBS_UNAVAILABLE, detail, {"Retry-After": "5"}) from None

    async def submit(self, request: AnyRequest, model: str, digest: str) -> Job:
        limits, body = self._limits, await self._bodies.read(request)
        if self._waiting_bytes > _UPLOADS_AT_ONCE * limits.max_upload_bytes:
            raise overloaded("max_upload_bytes", _RETRY_SECONDS)
        self._waiting_bytes += len(body)
        content_type = request.headers.get("content-type", "")
        # The body has been read, so the only event left is a disconnect.
        gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await self.ask(JobStore.check_server)
            check = partial(uploads.check, body, content_type, limits, model, digest)
            new = await self._checker.run(check, budget.seconds_for(len(body)), gone)
            job = await self.ask(
                lambda store: store.submit(
                    new, limits.max_queued_job_words, limits.job_expiry_seconds
                ),
                is_bulky=True,
            )
        except KeptWaitingError:
            detail = f"the server is too busy to check this file; try again in {_RETRY_SECONDS} s"
            raise Problem(Kind.OVERLOADED, detail, {"Retry-After": str(_RETRY_SECONDS)}) from None
        finally:
            gone.cancel()
            self._waiting_bytes -= len(body)
        if job is None:
            raise overloaded("max_queued_job_words", _RETRY_SECONDS)
        return job

    def close(self) -> None:
        self._checker.close()
