"""A job's state in Redis, and its tasks.

Format version 1, under `dialcoref:v1:`:

- `job:<id>`: a hash of the counters, and of `name:N`, `words:N` and `input:N` or `output:N` for
  each document. `format:N` overrides the job's `input_format`, and `original:N` is the input of a
  result that cannot be read back. `gold_mentions` is 1 if the input's mentions are to be linked,
  and `no_layers` if only identity is wanted. `job:<id>:errors`: a hash from N to the cause.
- `tasks:<digest>`: a stream with an entry for each document that a model has still to do. A job
  without the field `streamed` has no entries yet, and a worker adds them, as it does if they
  are lost. The job's `last_task`, if it has one, is the id of its latest entry.
- `active`: a hash from each live job's id to the words left in it. `events`: totals for metrics.
- `workers:<digest>`: the workers of a model, scored by when they were last seen.

Redelivery is the stream's: a task that its worker stops touching is claimed by another, and Redis
counts the deliveries. The job's hash is the truth, so a repeated task does no harm.
"""

from __future__ import annotations

import logging
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import redis

from dialcoref.service.jobs import scripts
from dialcoref.service.jobs.connection import connect
from dialcoref.service.jobs.status import DocumentError, Job, Status
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import FORMATS, named, parse_document
from dialcoref.ua_format.writing import document_text, encode

PREFIX = "dialcoref:v1"
_SILENT_TASK_MILLISECONDS, _WAIT_MILLISECONDS = 8000, 1000
_MOST_WORKERS = 10_000
_CONSUMER = "worker"  # Whose a task is does not matter, only whether it is being touched.
_JOB_ID = re.compile(r"[0-9a-f]{32}")
_LIVE_JOB_SECONDS = 30 * 24 * 3600
_UNADMITTED_JOB_SECONDS = 600
_WORKER_SILENCE_SECONDS = 15
_RESULT_BATCH = 32
_OLDEST_REDIS = 6
# Annotated as JSON, a word takes up to this much, and a document's task and fields the other.
_RESULT_BYTES_A_WORD, _BYTES_A_DOCUMENT = 220, 1000
_USABLE_MEMORY_SHARE = 0.9

logger = logging.getLogger("dialcoref")


class RedisFullError(Exception):
    pass


class JobTooLargeError(Exception):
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
    gold_mentions: bool = False
    layers: bool = True


@dataclass(frozen=True)
class Load:
    jobs: int
    words: int
    workers: int
    events: dict[str, int]


@dataclass(frozen=True)
class Task:
    id: bytes
    digest: str
    job: str
    index: int
    attempt: int


def _stream(digest: str) -> str:
    """Each model has one of its own, so two never mix in one result."""
    return f"{PREFIX}:tasks:{digest}"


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
        self.redis, self._has_warned = connect(url, patient), False

    def _run(self, script: str, id: str, digest: str, *arguments: object) -> int:
        keys = [*_keys(id), _stream(digest)]
        return self.redis.register_script(script)(keys, [id, *arguments]) or 0

    def fields(self, id: str, *names: str) -> list[str]:
        """Fields of a job's hash; those that are absent are empty."""
        return [(value or b"").decode() for value in self.redis.hmget(_keys(id)[0], names)]

    def _info(self, section: str) -> dict[str, Any]:
        """Empty where INFO is refused, as under the rule `-@dangerous`."""
        try:
            return dict(self.redis.info(section))
        except redis.ResponseError:
            return {}

    def check_server(self) -> None:
        """Refuses an old Redis, and warns once of one that may lose jobs."""
        version = str(self._info("server").get("redis_version", _OLDEST_REDIS))
        if int(version.partition(".")[0]) < _OLDEST_REDIS:
            raise UnsupportedRedisError(f"jobs need Redis {_OLDEST_REDIS} or later, not {version}")
        policy = self._info("memory").get("maxmemory_policy")
        if policy != "noeviction" and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "Redis' maxmemory-policy is %s. Any but noeviction loses jobs when memory is full.",
                policy or "unknown, since INFO is refused",
            )

    def _check_memory(self, new: NewJob) -> None:
        """There must be room for this job, and for the results of all that are unfinished."""
        memory = self._info("memory")
        if not (room := memory.get("maxmemory", 0) * _USABLE_MEMORY_SHARE):
            return
        needed = sum(
            len(text) + words * _RESULT_BYTES_A_WORD + _BYTES_A_DOCUMENT
            for _, text, words in new.documents
        )
        if memory.get("used_memory_startup", 0) + needed > room:
            raise JobTooLargeError
        queued = sum(map(int, self.redis.hvals(f"{PREFIX}:active")))
        if memory["used_memory"] + queued * _RESULT_BYTES_A_WORD + needed > room:
            raise RedisFullError

    def submit(self, new: NewJob, max_queued_words: int, expiry_seconds: int) -> Job | None:
        """None if the queue has no room."""
        self._check_memory(new)
        try:
            return self._add(new, max_queued_words, expiry_seconds)
        except redis.ResponseError as error:
            if "maxmemory" in str(error):
                raise RedisFullError from None
            raise

    def _add(self, new: NewJob, max_queued_words: int, expiry_seconds: int) -> Job | None:
        id, total = secrets.token_hex(16), len(new.documents)
        about = {
            name: getattr(new, name)
            for name in ("model", "digest", "input_format", "format", "header")
        }
        with self.redis.pipeline() as transaction:
            counters = {"total": total, "done": 0, "failed": 0, "expiry": expiry_seconds}
            counters["keeps_originals"] = int(new.format not in FORMATS or new.gold_mentions)
            counters["gold_mentions"] = int(new.gold_mentions)
            counters["no_layers"] = int(not new.layers)
            transaction.hset(_keys(id)[0], mapping=about | counters)
            for index, (name, text, words) in enumerate(new.documents):
                stored = {"name": encode(name), "input": encode(text), "words": words}
                transaction.hset(
                    _keys(id)[0], mapping={f"{k}:{index}": v for k, v in stored.items()}
                )
            transaction.expire(_keys(id)[0], _UNADMITTED_JOB_SECONDS)
            transaction.execute()
        words = sum(document[2] for document in new.documents)
        if not self._run(scripts.ADMIT, id, new.digest, words, max_queued_words, _LIVE_JOB_SECONDS):
            return None
        return Job(id, "queued", new.model, new.format, total, 0, 0, [])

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

    def document(self, id: str, index: int) -> Document | None:
        """One that is still to do, or has failed."""
        own = (f"{field}:{index}" for field in ("input", "name", "format"))
        text, name, own_format, format = self.fields(id, *own, "input_format")
        return named(parse_document(text, own_format or format), name) if text else None

    def result(self, id: str) -> Iterator[bytes]:
        """An ended job's file, in pieces. A failed document comes without annotation."""
        header, total, format = self.fields(id, "header", "total", "format")
        yield encode(header)
        for first in range(0, int(total), _RESULT_BATCH):
            indices = range(first, min(int(total), first + _RESULT_BATCH))
            outputs = self.redis.hmget(_keys(id)[0], [f"output:{index}" for index in indices])
            for index, output in zip(indices, outputs, strict=True):
                if output is None:
                    if not (document := self.document(id, index)):
                        raise UnknownJobError  # It expired just now. Breaking off tells the client.
                    output = encode(document_text(document.with_entities(()), format))
                yield output

    def cancel_or_erase(self, id: str) -> None:
        if not self._run(scripts.CANCEL_OR_ERASE, id, ""):
            raise UnknownJobError

    def next_task(self, digest: str) -> Task | None:
        """One that a dead worker left, else a new one. Waits a moment for that."""
        stream, group, attempt = _stream(digest), scripts.GROUP, 1
        try:
            entries: list[Any] = []
            for taken in self.redis.xpending_range(stream, group, "-", "+", _MOST_WORKERS):
                if not entries and taken["time_since_delivered"] > _SILENT_TASK_MILLISECONDS:
                    claim = _SILENT_TASK_MILLISECONDS, [taken["message_id"]]
                    entries = self.redis.xclaim(stream, group, _CONSUMER, *claim)
                    attempt = taken["times_delivered"] + 1
            if not entries:
                found = self.redis.xreadgroup(
                    group, _CONSUMER, {stream: ">"}, 1, _WAIT_MILLISECONDS
                )
                entries, attempt = found[0][1] if found else [], 1
        except redis.ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            with suppress(redis.ResponseError):  # Another worker was first.
                self.redis.xgroup_create(stream, group, "0", mkstream=True)
            return None
        for id, fields in entries:
            if fields:
                return Task(id, digest, fields[b"job"].decode(), int(fields[b"index"]), attempt)
        return None

    def start(self, task: Task) -> bool:
        """False, and the task is gone, if its document is no longer to do."""
        return bool(
            self._run(scripts.START, task.job, task.digest, task.id, task.index, task.digest)
        )

    def keep(self, task: Task) -> None:
        """Shows that its worker is alive."""
        self.redis.xclaim(_stream(task.digest), scripts.GROUP, _CONSUMER, 0, [task.id], justid=True)

    def hand_back(self, task: Task) -> None:
        self._run(scripts.HAND_BACK, task.job, task.digest, task.id, task.index)

    def _end(self, task: Task, outcome: str, text: bytes) -> None:
        self._run(
            scripts.FINISH, task.job, task.digest, task.id, task.index, task.digest, outcome, text
        )

    def finish(self, task: Task, output: str) -> None:
        self._end(task, "done", encode(output))

    def fail(self, task: Task, cause: str) -> None:
        self._end(task, "failed", encode(cause))

    def active_jobs(self) -> list[str]:
        return [id.decode() for id in self.redis.hkeys(f"{PREFIX}:active")]

    def take_up(self, id: str, digest: str) -> None:
        self._run(scripts.TAKE_UP, id, digest)

    def move(self, id: str, old_digest: str, model: str, digest: str) -> None:
        self._run(scripts.MOVE, id, digest, old_digest, model, digest)

    def abandon(self, id: str, digest: str, cause: str) -> None:
        for index in range(int(self.fields(id, "total")[0] or 0)):
            self.fail(Task(b"", digest, id, index, 0), cause)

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
