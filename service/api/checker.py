"""The process that checks uploads. In a thread, parsing would hold the GIL and delay chat."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

import psutil

from dialcoref.service.api.budget import too_costly
from dialcoref.service.api.problems import Kind, Problem

Answer = TypeVar("Answer")
# It gets a quarter of a core that another process wants. At the lowest priority it would get 1%.
_NICENESS = 5
_LOOK_SECONDS = 0.5


class KeptWaitingError(Exception):
    pass


def _become_checker() -> None:
    """Yields the processor to chat, leaves signals to the server, and never outlives it."""
    own = psutil.Process()
    own.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None) or own.nice() + _NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = multiprocessing.parent_process()
    assert server

    def exit_with_server() -> None:
        server.join()
        os._exit(0)

    threading.Thread(target=exit_with_server, daemon=True).start()


def _seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


class Checker:
    def __init__(self, patience_seconds: float) -> None:
        """A call may wait that long in all, for its turn and for a processor."""
        self._patience, self._turn = patience_seconds, asyncio.Lock()
        self._renew()

    def _renew(self) -> None:
        """The process starts with the first call."""
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _become_checker)
        self._process: psutil.Process | None = None

    async def run(
        self, call: Callable[[], Answer], most_seconds: float, gone: asyncio.Future[Any]
    ) -> Answer:
        """The work is dropped after that much processor time, or once the client is `gone`."""
        deadline = monotonic() + self._patience
        try:
            async with asyncio.timeout(self._patience):
                await self._turn.acquire()
        except TimeoutError:
            raise KeptWaitingError from None
        try:
            if not self._process:
                started = asyncio.wrap_future(self._pool.submit(os.getpid))
                self._process = psutil.Process(await started)
            process, before = self._process, _seconds(self._process)
            with self._running(process, call) as answer:
                while True:
                    await asyncio.wait([answer], timeout=_LOOK_SECONDS)
                    if gone.done():
                        raise Problem(Kind.CLIENT_GONE, "nobody is left to learn the job's id")
                    if answer.done():
                        return answer.result()
                    if (spent := _seconds(process) - before) > most_seconds:
                        raise too_costly("time")
                    if monotonic() > deadline + spent:
                        raise KeptWaitingError
        except (BrokenProcessPool, psutil.NoSuchProcess):
            self._renew()
            detail = "the process that checks uploads died, perhaps for lack of memory"
            raise Problem(Kind.JOBS_UNAVAILABLE, detail, {"Retry-After": "5"}) from None
        finally:
            self._turn.release()

    @contextmanager
    def _running(
        self, process: psutil.Process, call: Callable[[], Answer]
    ) -> Iterator[asyncio.Future[Answer]]:
        """A call that is left unfinished takes the process with it."""
        answer = asyncio.wrap_future(self._pool.submit(call))
        try:
            yield answer
        finally:
            if answer.cancel():
                process.kill()
                self._renew()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
