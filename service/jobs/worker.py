"""A worker: annotates one document at a time, and looks after jobs that have stalled."""

from __future__ import annotations

import logging
import secrets
import signal
import threading
import time

import dramatiq
import redis

from dialcoref.model.loading import LoadedModel
from dialcoref.service.jobs.store import ACTOR, JobStore, queue_name
from dialcoref.ua_format.files import named, parse_document
from dialcoref.ua_format.writing import document_text

MAX_ATTEMPTS = 3
_TICK_SECONDS = 2
_STALLED_SECONDS = 15
_ORPHANED_SECONDS = 60
_POLL_MILLISECONDS = 25
_STOP_SECONDS = 8

logger = logging.getLogger("dialcoref")


class Worker:
    def __init__(self, model: LoadedModel, redis_url: str) -> None:
        self._model, self._id = model, secrets.token_hex(8)
        self._store = JobStore(redis_url, patient=True)
        # Sweeping must not hang while Redis is away, since the same thread waits for signals.
        self._sweeper = JobStore(redis_url)
        self._stopping = threading.Event()
        self._current: tuple[str, int, str] | None = None
        self._orphaned_since: dict[str, float] = {}

    def handle(self, job: str, index: int) -> None:
        store, holder = self._store, secrets.token_hex(8)
        # Counted at the start, because a document that kills its worker never reaches an end.
        attempt = store.claim(job, index, holder)
        fields = {"fields": {"job": job, "document": index, "attempt": attempt}}
        if attempt > MAX_ATTEMPTS:
            logger.error("document abandoned", extra=fields)
            store.fail(job, index, f"its worker died {MAX_ATTEMPTS} times while on this document")
        elif attempt:
            self._current = job, index, holder
            try:
                self._annotate(job, index)
            except redis.RedisError:
                logger.exception(
                    "Redis refused a write; the document will be retried", extra=fields
                )
                store.release(job, index)
            except Exception as error:
                logger.exception("document failed", extra=fields)
                store.fail(job, index, f"the model failed on it ({type(error).__name__})")
            finally:
                self._current = None

    def _annotate(self, job: str, index: int) -> None:
        store, engine, started = self._store, self._model.engine, time.monotonic()
        text, name, input_format, format = store.fields(
            job, f"input:{index}", f"name:{index}", "input_format", "format"
        )
        if not text:
            return
        work = engine.begin(named(parse_document(text, input_format), name))
        while work.remaining:
            if self._stopping.is_set():
                store.release(job, index)
                store.enqueue(job, self._model.digest, [index])
                return
            if store.fields(job, "cancelled", "total")[0]:
                return
            engine.advance([work])
        store.finish(job, index, document_text(work.result().document, format))
        fields = {"job": job, "document": index, "ms": round(1000 * (time.monotonic() - started))}
        logger.info("document done", extra={"fields": fields})

    def sweep(self) -> None:
        store, digest = self._sweeper, self._model.digest
        store.announce_worker(digest, self._id)
        if current := self._current:
            store.claim(*current)
        orphaned_since, self._orphaned_since = self._orphaned_since, {}
        queue_is_empty = store.queue_is_empty(digest)
        for job in store.active_jobs():
            job_digest, model = store.fields(job, "digest", "model")
            if job_digest in (digest, ""):
                if queue_is_empty:
                    store.enqueue(job, digest, store.take_stalled(job, _STALLED_SECONDS))
            elif not store.live_workers(job_digest):
                since = self._orphaned_since[job] = orphaned_since.get(job, time.monotonic())
                if time.monotonic() - since > _ORPHANED_SECONDS:
                    for index in store.take_stalled(job, 0):
                        store.fail(
                            job, index, f"no worker runs this job's model, {model} ({job_digest})"
                        )

    def run(self) -> None:
        """Until SIGTERM or SIGINT, when the document in hand goes back to the queue."""
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: self._stopping.set())
        broker = self._store.broker
        queue = queue_name(self._model.digest)
        dramatiq.actor(actor_name=ACTOR, queue_name=queue, broker=broker)(self.handle)
        consumer = dramatiq.Worker(broker, worker_threads=1, worker_timeout=_POLL_MILLISECONDS)
        # A task held in reserve would wait here while another worker stands idle.
        consumer.queue_prefetch = 1
        consumer.start()
        was_connected = None
        while not self._stopping.is_set():
            try:
                if not was_connected:
                    self._sweeper.check_version()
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
        # In a thread, because it would wait for ever if Redis is away.
        stopper = threading.Thread(target=consumer.stop, daemon=True)
        stopper.start()
        stopper.join(_STOP_SECONDS)
        logger.info("Stopped.")
