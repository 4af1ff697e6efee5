"""Closes connections that hold a descriptor and do nothing. uvicorn only times idle keep-alive."""

from __future__ import annotations

import asyncio
import os
import socket
import sys
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

# Else the kernel takes megabytes of an answer, and a slow reader looks like a stalled one.
_UNSENT_BYTES_IN_KERNEL = 128 * 2**10
_SHARE_OF_DESCRIPTORS = 0.75


def _most_connections() -> float:
    descriptors = -1 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
    return descriptors * _SHARE_OF_DESCRIPTORS if descriptors > 0 else float("inf")


def impatient_protocol(seconds: float) -> type[asyncio.Protocol]:
    """A client has `seconds` for a request's headers, and for taking more of an answer."""
    without_request: dict[Connection, asyncio.TimerHandle] = {}
    most_connections = _most_connections()

    class Connection(H11Protocol):
        _download: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            transport.set_write_buffer_limits(0)  # So that any unsent byte is watched.
            with suppress(AttributeError, OSError):  # Not on Windows.
                option = socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES_IN_KERNEL
                transport.get_extra_info("socket").setsockopt(*option)
            self._expect_request()
            if len(self.connections) > most_connections:
                next(iter(without_request))._drop()

        def data_received(self, data: bytes) -> None:
            before = self.cycle
            super().data_received(data)
            if self.cycle is not before:
                self._stop_expecting()
            elif before is None or before.response_complete:
                # The next request's headers, or the rest of a body that was refused.
                self._expect_request()

        def pause_writing(self) -> None:
            super().pause_writing()
            self._expect_progress()

        def resume_writing(self) -> None:
            super().resume_writing()
            if self._download:
                self._download.cancel()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            self._stop_expecting()
            if self._download:
                self._download.cancel()

        def _expect_request(self) -> None:
            if self not in without_request:
                without_request[self] = self.loop.call_later(seconds, self._drop)

        def _stop_expecting(self) -> None:
            if timer := without_request.pop(self, None):
                timer.cancel()

        def _drop(self) -> None:
            self._stop_expecting()
            self.transport.close()

        def _expect_progress(self, unsent_before: int | None = None) -> None:
            if (unsent := self.transport.get_write_buffer_size()) == unsent_before:
                self.transport.abort()
            else:
                self._download = self.loop.call_later(seconds, self._expect_progress, unsent)

    return Connection
