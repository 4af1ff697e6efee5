"""The job routes' own threads and process, so that no chat turn ever waits for a job."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import psutil
import redis

from dialcoref.service.api import uploads
from dialcoref.service.api.bodies import AnyRequest, BodyReader
from dialcoref.service.api.problems import Kind, Problem, overloaded
from dialcoref.service.jobs.status import Job
from dialcoref.service.jobs.store import (
    JobStore,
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


def _become_checker() -> None:
    """Yields the processor to chat, leaves signals to the server, and never outlives it."""
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = multiprocessing.parent_process()
    assert server

    def exit_with_server() -> None:
        server.join()
        os._exit(0)

    threading.Thread(target=exit_with_server, daemon=True).start()


def _new_checker() -> ProcessPoolExecutor:
    """Its process starts with the first upload. In a thread, parsing would hold the GIL."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _become_checker)


class JobDesk:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self.store, self._limits = JobStore(settings.redis_url), settings.limits
        self._threads, self._checker = ThreadPoolExecutor(_REDIS_THREADS, "redis"), _new_checker()
        most, seconds = self._limits.max_upload_bytes, self._limits.max_read_seconds
        self._bodies = BodyReader(
            "max_upload_bytes", most, _UPLOADS_AT_ONCE, seconds, _FORM_OVERHEAD_BYTES
        )
        self._waiting_bytes = 0

    async def ask(self, call: Callable[[JobStore], Answer]) -> Answer:
        try:
            return await asyncio.wrap_future(self._threads.submit(call, self.store))
        except UnknownJobError:
            raise Problem(Kind.NOT_FOUND, "there is no such job; it may have expired") from None
        except RedisFullError:
            detail = "Redis has no room for this job; erase ended jobs, or raise its `maxmemory`"
            raise Problem(
                Kind.OVERLOADED, detail, {"Retry-After": str(_RETRY_SECONDS)}, limit="maxmemory"
            ) from None
        except UnsupportedRedisError as error:
            raise Problem(Kind.JOBS_UNAVAILABLE, str(error)) from None
        except redis.RedisError as error:
            detail = f"Redis did not take the request ({type(error).__name__})"
            raise Problem(Kind.JOBS_UNAVAILABLE, detail, {"Retry-After": "5"}) from None

    async def submit(self, request: AnyRequest, model: str, digest: str) -> Job:
        limits, body = self._limits, await self._bodies.read(request)
        if self._waiting_bytes > _UPLOADS_AT_ONCE * limits.max_upload_bytes:
            raise overloaded("max_upload_bytes", _RETRY_SECONDS)
        self._waiting_bytes += len(body)
        checker, content_type = self._checker, request.headers.get("content-type", "")
        # The body has been read, so the only event left is a disconnect.
        gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            new = await asyncio.wrap_future(
                checker.submit(uploads.check, body, content_type, limits, model, digest)
            )
            if gone.done():
                raise Problem(Kind.CLIENT_GONE, "nobody is left to learn the job's id")
            job = await self.ask(
                lambda store: store.submit(
                    new, limits.max_queued_job_words, limits.job_expiry_seconds
                )
            )
        except BrokenProcessPool:
            self._checker = _new_checker() if self._checker is checker else self._checker
            detail = "the process that checks uploads died, perhaps for lack of memory"
            raise Problem(Kind.JOBS_UNAVAILABLE, detail, {"Retry-After": "5"}) from None
        finally:
            gone.cancel()
            self._waiting_bytes -= len(body)
        if job is None:
            raise overloaded("max_queued_job_words", _RETRY_SECONDS)
        return job

    def close(self) -> None:
        self._checker.shutdown(cancel_futures=True)
