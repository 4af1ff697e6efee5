"""The two ways to annotate a list of files. In both, a bad file or document stops no other."""

from __future__ import annotations

import errno
import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Protocol

from dialcoref.model.engine.streaming import Advance, resolve_stream
from dialcoref.model.loading import LoadedModel, ModelChoice, load
from dialcoref.service.batch.errors import JobError, QueueFullError
from dialcoref.service.batch.files import Formats, Task
from dialcoref.service.batch.folders import has_several_files
from dialcoref.service.heap import settle_heap
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.exports.losses import dropped_layers
from dialcoref.ua_format.reading import NO_COLUMNS
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.writing import check_room, write_file

if TYPE_CHECKING:
    from dialcoref.service.batch.patient import JobClient

Failure = Exception | str
Outcomes = Iterator[tuple[Task, list[Failure]]]

_END_OF_FILE = Document("", (), ())
_HELD_BYTES = 8 * 2**20
_JOBS_AHEAD = 64
_FULL_QUEUE_SECONDS = 2
logger = logging.getLogger("dialcoref")


class Runner(Protocol):
    digest: str

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes: ...


def _check_writable(target: Path) -> None:
    """So that no time is spent on a result that cannot be saved."""
    if target.is_file() or not target.exists():
        folder = target.resolve().parent
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))


class _Inspector:
    """Says what each file was read as, and once which layers of annotation are lost."""

    def __init__(self, predicts_layers: bool) -> None:
        self._predicts_layers, self._has_warned = predicts_layers, False

    def inspect(self, path: Path, documents: Iterable[Document]) -> int:
        summary = Summary()
        for document in documents:
            summary.add(document)
            if not self._has_warned and (lost := dropped_layers(document, self._predicts_layers)):
                logger.warning(
                    "the input's annotation is replaced, which drops: %s", "; ".join(sorted(lost))
                )
                self._has_warned = True
        logger.info("Read %s as %s.", path, summary)
        return summary.documents


class LocalRunner:
    def __init__(self, choice: ModelChoice, formats: Formats) -> None:
        self._choice, self._formats = replace(choice, read_ahead=True), formats
        layers = (formats.layers and choice.layers_digest()) or ""
        self.digest, self._inspector = choice.identify()[1] + layers, _Inspector(bool(layers))

    @cached_property
    def model(self) -> LoadedModel:
        loaded = load(self._choice)
        settle_heap()
        return loaded

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes:
        """All files go through one stream, so that a folder of short chats uses every core."""
        refused: dict[Task, Exception] = {}

        def documents() -> Iterator[Document]:
            for task in tasks:
                try:
                    found = self._read(task)
                    _check_writable(task.target)
                    yield from found
                except (FormatError, OSError) as error:
                    refused[task] = error
                yield _END_OF_FILE

        def resolved() -> Iterator[tuple[Document, Document | Exception]]:
            unread = documents()
            for first in unread:  # The model is not loaded until a file proves readable.
                if first is _END_OF_FILE:
                    yield first, first
                else:
                    yield from resolve_stream(
                        self.model.engine,
                        chain([first], unread),
                        advance,
                        self._formats.gold_mentions,
                        self._formats.layers,
                    )

        stream = resolved()
        for task in tasks:
            own = takewhile(lambda pair: pair[0] is not _END_OF_FILE, stream)
            failures: list[Failure] = []
            try:
                self._write(task, own, failures, refused)
            except (FormatError, OSError) as error:
                failures.append(error)
                deque(own, maxlen=0)
            yield task, failures

    def _read(self, task: Task) -> Iterable[Document]:
        """A file is read through first, so that a late error shows at once."""
        documents = self._formats.read(task.source)
        held = list(documents) if task.size <= _HELD_BYTES else None
        check_room(task.format or "", self._inspector.inspect(task.source, held or documents))
        return held or self._formats.read(task.source)

    def _write(
        self,
        task: Task,
        outcomes: Iterator[tuple[Document, Document | Exception]],
        failures: list[Failure],
        refused: dict[Task, Exception],
    ) -> None:
        def documents() -> Iterator[Document]:
            for original, outcome in outcomes:
                if isinstance(outcome, Exception):
                    cause = f"the model failed on {quoted(original.id)}: {outcome!r}"
                    failures.append(f"{task.source}: {cause}")
                yield original.with_entities(()) if isinstance(outcome, Exception) else outcome
            if task in refused:
                raise refused[task]

        annotated = documents()
        first = next(annotated)  # A refused file must not leave an empty folder behind.
        write_file(chain([first], annotated), task.target, task.format)


class RemoteRunner:
    def __init__(self, client: JobClient, formats: Formats) -> None:
        self._client, self._formats = client, formats
        has_layers = formats.layers and bool(client.info.get("layers"))
        self._inspector = _Inspector(has_layers)
        self.digest = f"{client.info['model_digest']} {has_layers}"

    def run(self, tasks: Sequence[Task], advance: Advance) -> Outcomes:
        """Submits ahead of the file that it waits for, so that every worker has work."""
        unsent = deque(tasks)
        sent: deque[tuple[Task, str]] = deque()
        try:
            while unsent or sent:
                while unsent and len(sent) < _JOBS_AHEAD:
                    task = unsent[0]
                    try:
                        sent.append((task, self._submit(task)))
                    except QueueFullError:
                        time.sleep(0 if sent else _FULL_QUEUE_SECONDS)
                        break
                    except JobError as error:
                        yield (
                            task,
                            [f"{task.source}: {error}".replace(f": {task.source.name}", "", 1)],
                        )
                    except (FormatError, OSError) as error:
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

    def _submit(self, task: Task) -> str:
        if has_several_files(task.source):
            return self._submit_as_one_file(task)
        job = self._client.submit(task.source, self._formats._replace(output=task.format))
        if task.source.is_file():
            with suppress(FormatError):  # The server's reading is the one that counts.
                self._inspector.inspect(task.source, self._formats.read(task.source))
        return job

    def _submit_as_one_file(self, task: Task) -> str:
        documents = list(self._formats.read(task.source))
        self._inspector.inspect(task.source, documents)
        formats = self._formats._replace(input=jsonl.NAME, output=task.format, columns=NO_COLUMNS)
        with TemporaryDirectory() as folder:
            write_file(documents, packed := Path(folder, "dialogues.jsonl"), jsonl.NAME)
            return self._client.submit(packed, formats)

    def _collect(self, task: Task, job: str, advance: Advance) -> list[Failure]:
        shown = 0.0

        def on_progress(share: float) -> None:
            nonlocal shown
            advance(task.size * (share - shown))
            shown = share

        try:
            errors = self._client.wait(job, on_progress).errors
            self._client.save_result(job, task.target)
        except JobError as error:
            return [f"{task.source}: {error}"]
        except OSError as error:
            return [error]
        return [
            f"{task.source}: {quoted(error.document)} failed: {error.detail}" for error in errors
        ]
