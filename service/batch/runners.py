"""The two ways to annotate a list of files. In both, a bad file or document stops no other."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Protocol

from model.loading import LoadedModel, ModelChoice, load
from service.batch.files import Formats, Task
from service.jobs.client import JobClient, JobError, QueueFullError
from ua_format.document import Document
from ua_format.errors import FormatError, quoted
from ua_format.files import atomic_output, check_room, read_documents, write_stream

Failure = Exception | str
Outcomes = Iterator[tuple[Task, list[Failure]]]
Advance = Callable[[float], None]
"""Takes the bytes of input that were just dealt with."""

_JOBS_AHEAD = 64
_FULL_QUEUE_SECONDS = 2


class Runner(Protocol):
    digest: str

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes: ...


class LocalRunner:
    def __init__(self, choice: ModelChoice, formats: Formats) -> None:
        self._choice, self._formats = choice, formats
        self.digest = choice.identify()[1]

    @cached_property
    def _model(self) -> LoadedModel:
        return load(self._choice)

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes:
        for task in tasks:
            failures: list[Failure] = []
            try:
                self._annotate(task, advance, failures)
            except (FormatError, OSError) as error:
                failures.append(error)
            yield task, failures

    def _annotate(self, task: Task, advance: Advance, failures: list[Failure]) -> None:
        if task.source.is_file():  # Read through once, so that a late error shows now.
            documents = sum(1 for _ in read_documents(task.source, self._formats.input))
            check_room(self._formats.output or "", documents)

        def resolved(document: Document) -> Document:
            engine = self._model.engine
            size = sum(map(len, document.source.lines)) if document.source else 0
            try:
                work = engine.begin(document)
                total = work.remaining
                while before := work.remaining:
                    engine.advance([work])
                    advance(size * (before - work.remaining) / total)
                return work.result().document
            except Exception as error:
                failures.append(
                    f"{task.source}: the model failed on {quoted(document.id)}: {error!r}"
                )
                return document.with_entities(())

        with atomic_output(task.target) as stream:
            originals = read_documents(task.source, self._formats.input)
            write_stream(map(resolved, originals), stream, self._formats.output)


class RemoteRunner:
    def __init__(self, client: JobClient, formats: Formats) -> None:
        self._client = client
        self._formats = {k: v for k, v in zip(("from", "to"), formats, strict=True) if v}
        self.digest = str(client.info["model_digest"])

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes:
        """Submits ahead of the file that it waits for, so that every worker has work."""
        unsent = deque(tasks)
        sent: deque[tuple[Task, str]] = deque()
        try:
            while unsent or sent:
                while unsent and len(sent) < _JOBS_AHEAD:
                    task = unsent[0]
                    try:
                        sent.append((task, self._client.submit(task.source, self._formats)))
                    except QueueFullError:
                        time.sleep(0 if sent else _FULL_QUEUE_SECONDS)
                        break
                    except JobError as error:
                        yield (
                            task,
                            [f"{task.source}: {error}".replace(f": {task.source.name}", "", 1)],
                        )
                    except OSError as error:
                        yield task, [error]
                    unsent.popleft()
                if sent:
                    task, job = sent[0]
                    yield task, self._collect(task, job, advance)
                    self._client.discard(sent.popleft()[1])
        except KeyboardInterrupt:
            for _, job in sent:
                self._client.discard(job)
            raise

    def _collect(self, task: Task, job: str, advance: Advance) -> list[Failure]:
        shown = 0.0

        def on_progress(share: float) -> None:
            nonlocal shown
            advance(task.size * (share - shown))
            shown = share

        try:
            errors = self._client.wait(job, on_progress)["errors"]
            self._client.save_result(job, task.target)
        except JobError as error:
            return [f"{task.source}: {error}"]
        except OSError as error:
            return [error]
        return [
            f"{task.source}: {quoted(error['document'])} failed: {error['detail']}"
            for error in errors
        ]
