"""The one queue in front of the model.

Requests take turns a window at a time, so a meeting delays a chat turn by one window, not by
its whole length.
"""

from __future__ import annotations

import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import perf_counter

from dialcoref.model.engine.protocol import Stepper, Steps, advance_first
from dialcoref.model.salience.engine import SalienceEngine
from dialcoref.service.api.problems import overloaded

_LONG_TOKENS = 1024
_LONG_SHARE = 0.75
"""Long requests may fill this much of the queue; the rest is kept for short ones."""


@dataclass(eq=False)
class Ticket:
    engine: Stepper
    work: Steps
    is_long: bool
    done: Future[None] = field(default_factory=Future)
    """Cancelling it drops the work."""
    model_seconds: float = 0.0


class Scheduler:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._tickets: deque[Ticket] = deque()
        self._changed = threading.Condition()
        self._seconds_a_token = 1e-3
        self._closed = False
        self.failures_in_a_row = 0
        self._thread = threading.Thread(target=self._run, name="model", daemon=True)
        self._thread.start()

    def _waiting(self) -> list[Ticket]:
        with self._changed:
            return [ticket for ticket in self._tickets if not ticket.done.done()]

    def queued_requests(self) -> int:
        return len(self._waiting())

    def queued_tokens(self) -> int:
        return sum(ticket.work.remaining for ticket in self._waiting())

    def submit(self, engine: Stepper, work: Steps) -> Ticket:
        """Raises a 429 problem if there is no room. An idle queue has room for anything."""
        ticket = Ticket(engine, work, work.remaining > _LONG_TOKENS)
        if not work.remaining:
            ticket.done.set_result(None)
            return ticket
        with self._changed:
            long = sum(t.work.remaining for t in self._waiting() if t.is_long)
            short = self.queued_tokens() - long
            if ticket.is_long:
                full = long and long + work.remaining > self._capacity * _LONG_SHARE
            else:
                counted = short + min(long, self._capacity * _LONG_SHARE)
                full = short and counted + work.remaining > self._capacity
            if full:
                wait = (long if ticket.is_long else short) * self._seconds_a_token
                raise overloaded("max_queued_tokens", wait)
            self._tickets.append(ticket)
            self._changed.notify()
        return ticket

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tickets or self._closed)
                if self._closed:
                    return
                self._tickets = deque(self._waiting())
                batch = [t for t in self._tickets if t.engine is self._tickets[0].engine]
            if batch:
                self._serve(batch)

    def _serve(self, batch: list[Ticket]) -> None:
        started, tokens = perf_counter(), sum(ticket.work.remaining for ticket in batch)
        try:
            served = batch[: advance_first(batch[0].engine, [ticket.work for ticket in batch])]
        except Exception as error:
            self.failures_in_a_row += 1
            if batch[0].done.set_running_or_notify_cancel():
                batch[0].done.set_exception(error)
            return
        seconds = perf_counter() - started
        if not isinstance(batch[0].engine, SalienceEngine):
            self.failures_in_a_row = 0
        tokens -= sum(ticket.work.remaining for ticket in batch)
        self._seconds_a_token += 0.1 * (seconds / max(1, tokens) - self._seconds_a_token)
        with self._changed:
            for ticket in served:
                ticket.model_seconds += seconds
                self._tickets.remove(ticket)
                self._tickets.append(ticket)
        for ticket in batch:
            if not ticket.work.remaining and ticket.done.set_running_or_notify_cancel():
                ticket.done.set_result(None)
