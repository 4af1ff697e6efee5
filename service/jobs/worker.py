"""A worker: annotates one document at a time, and looks after jobs that no worker's model fits."""

from __future__ import annotations

import logging
import re
import secrets
import signal
import threading
import time

import redis

from dialcoref.model.loading import LoadedModel
from dialcoref.service.jobs.store import JobStore, Task
from dialcoref.ua_format.writing import document_text

MAX_ATTEMPTS = 3
_TICK_SECONDS = 2
_ORPHANED_SECONDS = 60
_STOP_SECONDS = 8
_RELEASE = re.compile(r"(.*)-(\d+)")

logger = logging.getLogger("dialcoref")


def _release(name: str) -> tuple[str, int]:
    numbered = _RELEASE.fullmatch(name)
    return (numbered[1], int(numbered[2])) if numbered else (name, 0)


def _is_later_release(name: str, other: str) -> bool:
    """As `base-3` is of `base-2`. Two fine-tuned models may share a name and nothing else."""
    ours, theirs = _release(name), _release(other)
    return ours[0] == theirs[0] and ours > theirs


class Worker:
    def __init__(self, model: LoadedModel, redis_url: str) -> None:
        self._model, self._id = model, secrets.token_hex(8)
        self._store = JobStore(redis_url, patient=True)
        # Sweeping must not hang while Redis is away, since the same thread waits for signals.
        self._sweeper = JobStore(redis_url)
        self._stopping, self._connected = threading.Event(), threading.Event()
        self._current: Task | None = None
        self._orphaned_since: dict[str, float] = {}

    def _handle(self, task: Task) -> None:
        store = self._store
        fields = {"fields": {"job": task.job, "document": task.index, "attempt": task.attempt}}
        if not store.start(task):
            return
        if task.attempt > MAX_ATTEMPTS:
            logger.error("document abandoned", extra=fields)
            store.fail(task, f"its worker died {MAX_ATTEMPTS} times while on this document")
            return
        if task.attempt > 1:
            logger.warning("document redelivered", extra=fields)
        try:
            self._annotate(task)
        except redis.RedisError:
            raise
        except Exception as error:
            logger.exception("document failed", extra=fields)
            store.fail(task, f"the model failed on it ({type(error).__name__})")

    def _annotate(self, task: Task) -> None:
        store, engine, started = self._store, self._model.engine, time.monotonic()
        if not (document := store.document(task.job, task.index)):
            return
        format, gold, no_layers = store.fields(task.job, "format", "gold_mentions", "no_layers")
        work = engine.begin(document, gold == "1", no_layers != "1")
        while work.remaining:
            if self._stopping.is_set():
                store.hand_back(task)
                return
            if not store.start(task):
                return
            engine.advance([work])
        store.finish(task, document_text(work.result().document, format))
        milliseconds = round(1000 * (time.monotonic() - started))
        fields = {"job": task.job, "document": task.index, "ms": milliseconds}
        logger.info("document done", extra={"fields": fields})

    def _consume(self) -> None:
        self._connected.wait()
        while not self._stopping.is_set():
            try:
                if task := self._store.next_task(self._model.digest):
                    self._current = task
                    self._handle(task)
            except redis.RedisError:
                logger.exception("Redis refused a command; any document in hand will be retried")
                self._stopping.wait(_TICK_SECONDS)
            except Exception:
                logger.exception("the worker cannot go on")
                return
            finally:
                self._current = None

    def sweep(self) -> None:
        store, model = self._sweeper, self._model
        if task := self._current:
            store.keep(task)
        store.announce_worker(model.digest, self._id)
        orphaned_since, self._orphaned_since = self._orphaned_since, {}
        for job in store.active_jobs():
            digest, name = store.fields(job, "digest", "model")
            if digest in (model.digest, ""):
                store.take_up(job, model.digest)
            elif not store.live_workers(digest):
                since = self._orphaned_since[job] = orphaned_since.get(job, time.monotonic())
                # The worker of a later release gets there first.
                is_later = _is_later_release(model.name, name)
                if time.monotonic() - since <= _ORPHANED_SECONDS / (1 + is_later):
                    continue
                if is_later:
                    store.move(job, digest, model.name, model.digest)
                else:
                    store.abandon(
                        job, digest, f"no worker runs this job's model, {name} ({digest})"
                    )

    def run(self) -> bool:
        """Until SIGTERM or SIGINT, when the document in hand goes back to the queue.

        False if an error stopped it instead.
        """
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: self._stopping.set())
        # A daemon, because it would wait for ever if Redis is away.
        consumer = threading.Thread(target=self._consume, daemon=True)
        consumer.start()
        was_connected = None
        while not self._stopping.is_set() and consumer.is_alive():
            try:
                if not was_connected:
                    self._sweeper.check_server()
                    self._connected.set()
                self.sweep()
            except redis.RedisError as error:
                if was_connected is not False:
                    logger.warning("Waiting for Redis (%s).", type(error).__name__)
                was_connected = False
            else:
                if not was_connected:
                    logger.info("Ready for jobs.")
                was_connected = True
            self._stopping.wait(_TICK_SECONDS)
        logger.info("Stopping.")
        self._connected.set()
        consumer.join(_STOP_SECONDS)
        logger.info("Stopped.")
        return self._stopping.is_set()
