"""A step's output is kept under a digest of all that it depends on, and is never made twice."""

from __future__ import annotations

import hashlib
import logging
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from dialcoref.model.errors import ModelError
from dialcoref.ua_format.writing import atomic_output

Result = dict[str, Any]
Make = Callable[[Path], Result]
"""Fills a folder, which holds whatever an interrupted call left there. The result is JSON."""

_RECORD, _RUNNING = "step.json", ".running"
_DIGEST_LENGTH = 16
logger = logging.getLogger("dialcoref")


class _Record(msgspec.Struct):
    name: str
    result: Result
    sizes: dict[str, int]
    """Of its files, by which a copy that broke off is known."""


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:_DIGEST_LENGTH]


def _record(folder: Path) -> _Record:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        record = msgspec.json.decode((folder / _RECORD).read_bytes(), type=_Record)
        if all((folder / name).stat().st_size == size for name, size in record.sizes.items()):
            return record
    raise ModelError(f"the step in {folder} is not whole: copy it again, or delete it")


class Store:
    """Finished steps are looked for in all of its folders, and new ones go into the first."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(folders)

    def find(self, digest: str) -> Path | None:
        return next((path for root in self.folders for path in root.glob(f"*-{digest}")), None)

    def scratch(self, name: str) -> Path:
        """For work that several steps share, and that none needs once it is finished."""
        return self.folders[0] / "scratch" / name

    def complete(self, name: str, digest: str, make: Make) -> Path:
        lock = self._lock(digest)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another run to finish %s.", name)
            lock.acquire()
        try:
            return self.find(digest) or self._made(name, digest, make)
        finally:
            lock.release()

    def _lock(self, digest: str) -> FileLock:
        self.scratch("locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.scratch("locks") / digest)

    def _made(self, name: str, digest: str, make: Make) -> Path:
        root, stem = self.folders[0], re.sub(r"[^\w-]+", ".", name)
        running = next(root.glob(f"*-{digest}{_RUNNING}"), root / f"{stem}-{digest}{_RUNNING}")
        for abandoned in set(root.glob(f"{stem}-{'?' * _DIGEST_LENGTH}{_RUNNING}")) - {running}:
            with suppress(Timeout), self._lock(abandoned.stem[-_DIGEST_LENGTH:]).acquire(0):
                shutil.rmtree(abandoned, ignore_errors=True)
        running.mkdir(exist_ok=True)
        if not (running / _RECORD).exists():
            result = make(running)
            files = [path for path in running.rglob("[!.]*") if path.is_file()]
            sizes = {path.relative_to(running).as_posix(): path.stat().st_size for path in files}
            with atomic_output(running / _RECORD) as file:
                file.write(msgspec.json.format(msgspec.json.encode(_Record(name, result, sizes))))
        for passing in list(running.rglob(".*")):
            passing.unlink()
        return running.rename(running.with_suffix(""))


class Step:
    """Files in its folder whose names start with a dot are deleted once it is finished."""

    def __init__(
        self,
        store: Store,
        name: str,
        settings: object,
        inputs: Iterable[Step],
        make: Make,
        reads: Iterable[tuple[Step, float]] = (),
    ) -> None:
        """`reads` are the steps that read its corpora, with how often it goes through each."""
        self.name, self.inputs, self.reads = name, list(inputs), list(reads)
        self.digest: str = digest_of([settings, [step.digest for step in self.inputs]])
        self.scores: Step | None = None
        """Follows this one, but is no reason to run it."""
        self._store, self._make = store, make

    @property
    def is_done(self) -> bool:
        return self._store.find(self.digest) is not None

    def complete(self) -> Path:
        folder = self._store.find(self.digest)
        return folder or self._store.complete(self.name, self.digest, self._make)

    @property
    def folder(self) -> Path:
        folder = self.complete()
        _record(folder)
        return folder

    @property
    def result(self) -> Result:
        return _record(self.complete()).result


class Given(Step):
    """What training finds ready, such as a part of a shipped model."""

    def __init__(self, folder: Path, digest: str, result: Result) -> None:
        self.name, self.inputs, self.reads, self.scores = str(folder), [], [], None
        self.digest, self._folder, self._result = digest, folder, result

    @property
    def is_done(self) -> bool:
        return True

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def result(self) -> Result:
        return self._result


def in_order(targets: Iterable[Step]) -> list[Step]:
    """All that lead to these, each after its inputs and before its scores."""
    ordered: dict[Step, None] = {}

    def visit(step: Step | None) -> None:
        if step and step not in ordered and not isinstance(step, Given):
            for earlier in step.inputs:
                visit(earlier)
            ordered[step] = None
            visit(step.scores)

    for target in targets:
        visit(target)
    # Corpora are read first, so that a bad file shows now and not hours later.
    return sorted(ordered, key=lambda step: bool(step.inputs))


def still_to_run(targets: Sequence[Step]) -> set[str]:
    """Their digests. A finished step needs none of its inputs."""
    wanted: set[str] = set()

    def want(step: Step) -> None:
        if step.digest not in wanted and not step.is_done:
            wanted.add(step.digest)
            for earlier in step.inputs:
                want(earlier)

    for target in targets:
        want(target)
    for step in in_order(targets):
        if step.scores and (step.digest in wanted or step.is_done):
            want(step.scores)
    return wanted
