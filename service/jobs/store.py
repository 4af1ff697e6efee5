"""A job's state in Redis, and its tasks in dramatiq's queue.

Format version 1, under `dialcoref:v1:`:

- `job:<id>`: a hash of the counters, and of `name:N`, `words:N` and `input:N` or `output:N` for
  each document. `job:<id>:errors`: a hash from N to the cause.
- `active`: a hash from each live job's id to the words left in it. `events`: totals for metrics.
- `workers:<digest>`: the workers of a model, scored by when they were last seen.

The job's hash is the truth. A task is only a prompt to look at it, so a repeated task does no
harm and a lost one is sent again.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dramatiq
import redis
from dramatiq.brokers.redis import RedisBroker
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from dialcoref.service.jobs import scripts
from dialcoref.service.jobs.status import DocumentError, Job, Status
from dialcoref.ua_format.files import named, parse_document
from dialcoref.ua_format.writing import document_text, encode

PREFIX = "dialcoref:v1"
ACTOR = "annotate_document"
LEASE_SECONDS = 8
_JOB_ID = re.compile(r"[0-9a-f]{32}")
_LIVE_JOB_SECONDS = 30 * 24 * 3600
_UNADMITTED_JOB_SECONDS = 600
_WORKER_SILENCE_SECONDS = 15
_RESULT_BATCH = 32
_OLDEST_REDIS = 6
# Annotated as JSON, a word takes up to this much, and a document's task and fields the other.
_RESULT_BYTES_A_WORD, _BYTES_A_DOCUMENT = 160, 1000
_USABLE_MEMORY_SHARE = 0.9


class RedisFullError(Exception):
    pass


class UnsupportedRedisError(Exception):
    pass


class UnknownJobError(KeyError):
    pass


@dataclass(frozen=True)
class NewJob:
    model: str
    digest: str
    input_format: str
    format: str
    header: str
    documents: Sequence[tuple[str, str, int]]
    """Each one's id, text and number of words."""


@dataclass(frozen=True)
class Load:
    jobs: int
    words: int
    workers: int
    events: dict[str, int]


def queue_name(digest: str) -> str:
    """Each model has a queue of its own, so two never mix in one result."""
    return f"documents-{digest}"


def _keys(id: str) -> list[str]:
    if not _JOB_ID.fullmatch(id):
        raise UnknownJobError
    return [
        f"{PREFIX}:job:{id}",
        f"{PREFIX}:job:{id}:errors",
        f"{PREFIX}:active",
        f"{PREFIX}:events",
    ]


class JobStore:
    def __init__(self, url: str, *, patient: bool = False) -> None:
        """A patient store waits for Redis without end, as a worker must to lose nothing."""
        self.redis: Any = redis.Redis.from_url(
            url,
            retry=Retry(ConstantBackoff(0.5 if patient else 0.05), -1 if patient else 1),
            retry_on_error=[redis.ConnectionError, redis.TimeoutError],
            socket_connect_timeout=1,
            socket_timeout=30 if patient else 5,
        )
        # These redeliver a killed worker's task in ten seconds; the defaults take minutes.
        self.broker = RedisBroker(
            client=self.redis,
            namespace=f"{PREFIX}:queue",
            middleware=[],
            heartbeat_timeout=10_000,
            maintenance_chance=500_000,
        )

    def _run(self, script: str, id: str, *arguments: object) -> int:
        return self.redis.register_script(script)(_keys(id), [id, *arguments]) or 0

    def fields(self, id: str, *names: str) -> list[str]:
        """Fields of a job's hash; those that are absent are empty."""
        return [(value or b"").decode() for value in self.redis.hmget(_keys(id)[0], names)]

    def check_version(self) -> None:
        version = str(self.redis.info("server")["redis_version"])
        if int(version.partition(".")[0]) < _OLDEST_REDIS:
            raise UnsupportedRedisError(f"jobs need Redis {_OLDEST_REDIS} or later, not {version}")

    def _check_memory(self, new: NewJob) -> None:
        """There must be room for this job, and for the results of all that are unfinished."""
        memory = self.redis.info("memory")
        if not memory.get("maxmemory"):
            return
        queued = sum(map(int, self.redis.hvals(f"{PREFIX}:active")))
        needed = queued * _RESULT_BYTES_A_WORD + sum(
            len(text) + words * _RESULT_BYTES_A_WORD + _BYTES_A_DOCUMENT
            for _, text, words in new.documents
        )
        if memory["used_memory"] + needed > memory["maxmemory"] * _USABLE_MEMORY_SHARE:
            raise RedisFullError

    def submit(self, new: NewJob, max_queued_words: int, expiry_seconds: int) -> Job | None:
        """None if the queue has no room."""
        self.check_version()
        self._check_memory(new)
        id, total = secrets.token_hex(16), len(new.documents)
        about = {
            name: getattr(new, name)
            for name in ("model", "digest", "input_format", "format", "header")
        }
        with self.redis.pipeline() as transaction:
            counters = {"total": total, "done": 0, "failed": 0, "expiry": expiry_seconds}
            transaction.hset(_keys(id)[0], mapping=about | counters)
            for index, (name, text, words) in enumerate(new.documents):
                stored = {"name": encode(name), "input": encode(text), "words": words}
                transaction.hset(
                    _keys(id)[0], mapping={f"{k}:{index}": v for k, v in stored.items()}
                )
            transaction.expire(_keys(id)[0], _UNADMITTED_JOB_SECONDS)
            transaction.execute()
        words = sum(document[2] for document in new.documents)
        if not self._run(scripts.ADMIT, id, words, max_queued_words, _LIVE_JOB_SECONDS):
            return None
        # The job is accepted by now: if queueing breaks off, a worker's sweep completes it.
        with suppress(redis.RedisError):
            self.enqueue(id, new.digest, range(total))
        return Job(id, "queued", new.model, new.format, total, 0, 0, [])

    def enqueue(self, id: str, digest: str, indices: Iterable[int]) -> None:
        for index in indices:
            self.broker.enqueue(dramatiq.Message(queue_name(digest), ACTOR, (id, index), {}, {}))

    def job(self, id: str) -> Job:
        names = ("model", "format", "total", "done", "failed", "started", "cancelled")
        # Not a transaction, which a full Redis refuses. A cause is stored with its count.
        values, causes = self.redis.hmget(_keys(id)[0], names), self.redis.hgetall(_keys(id)[1])
        if values[0] is None:
            raise UnknownJobError
        total, done, failed = map(int, values[2:5])
        status: Status = "running" if values[5] else "queued"
        if values[6]:
            status = "cancelled"
        elif done + failed == total:
            status = "failed" if failed else "done"
        failures = sorted((int(index), cause.decode()) for index, cause in causes.items())
        ids = self.fields(id, *(f"name:{index}" for index, _ in failures)) if failures else []
        errors = [
            DocumentError(name, cause) for name, (_, cause) in zip(ids, failures, strict=True)
        ]
        return Job(id, status, values[0].decode(), values[1].decode(), total, done, failed, errors)

    def result(self, id: str) -> Iterator[bytes]:
        """An ended job's file, in pieces. A failed document comes without annotation."""
        header, total, input_format, format = self.fields(
            id, "header", "total", "input_format", "format"
        )
        yield encode(header)
        for first in range(0, int(total), _RESULT_BATCH):
            indices = range(first, min(int(total), first + _RESULT_BATCH))
            outputs = self.redis.hmget(_keys(id)[0], [f"output:{index}" for index in indices])
            for index, output in zip(indices, outputs, strict=True):
                if output is None:
                    text, name = self.fields(id, f"input:{index}", f"name:{index}")
                    if not text:  # It expired just now. Breaking off tells the client so.
                        raise UnknownJobError
                    output = encode(
                        document_text(
                            named(parse_document(text, input_format), name).with_entities(()),
                            format,
                        )
                    )
                yield output

    def cancel_or_erase(self, id: str) -> None:
        if not self._run(scripts.CANCEL_OR_ERASE, id):
            raise UnknownJobError

    def claim(self, id: str, index: int, holder: str) -> int:
        """Takes or renews a document's lease. Returns the attempt's number, or 0 to leave it be."""
        return self._run(scripts.CLAIM, id, index, holder, LEASE_SECONDS)

    def release(self, id: str, index: int) -> None:
        self._run(scripts.RELEASE, id, index)

    def finish(self, id: str, index: int, output: str) -> None:
        self._run(scripts.FINISH, id, index, "done", encode(output))

    def fail(self, id: str, index: int, cause: str) -> None:
        self._run(scripts.FINISH, id, index, "failed", cause)

    def active_jobs(self) -> list[str]:
        return [id.decode() for id in self.redis.hkeys(f"{PREFIX}:active")]

    def take_stalled(self, id: str, seconds: int) -> list[int]:
        """The unfinished documents of a job that nobody has worked on for that long."""
        if not self._run(scripts.TAKE_STALLED, id, seconds):
            return []
        failed = {int(index) for index in self.redis.hkeys(_keys(id)[1])}
        inputs = (name[6:] for name in self.redis.hkeys(_keys(id)[0]) if name.startswith(b"input:"))
        return sorted(set(map(int, inputs)) - failed)

    def queue_is_empty(self, digest: str) -> bool:
        return not self.redis.llen(f"{self.broker.namespace}:{queue_name(digest)}")

    def announce_worker(self, digest: str, worker: str) -> None:
        key, now = f"{PREFIX}:workers:{digest}", self.redis.time()[0]
        with self.redis.pipeline() as transaction:
            transaction.zadd(key, {worker: now}).zremrangebyscore(
                key, 0, now - _WORKER_SILENCE_SECONDS
            )
            transaction.expire(key, _WORKER_SILENCE_SECONDS).execute()

    def live_workers(self, digest: str) -> int:
        return int(self.redis.zcard(f"{PREFIX}:workers:{digest}"))

    def load(self, digest: str) -> Load:
        words = [int(count) for count in self.redis.hvals(f"{PREFIX}:active")]
        events = {k.decode(): int(v) for k, v in self.redis.hgetall(f"{PREFIX}:events").items()}
        return Load(len(words), sum(words), self.live_workers(digest), events)
