"""Remembers which outputs are finished, so that a second run can skip them."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from dialcoref.model.store.pretrained import sha256
from dialcoref.service.batch.files import Task
from dialcoref.service.batch.folders import has_several_files


class Ledger:
    """An empty file for each (input, settings, output), named by their contents' hash.

    So a changed input, another model, an upgrade or an edited output all count as not done.
    Where the cache is read-only, nothing is remembered.
    """

    def __init__(self, cache: Path, settings: object) -> None:
        self._folder, self._settings = cache / "annotated", (version("dialcoref"), settings)

    def _entry(self, task: Task) -> Path | None:
        if not (task.source.is_file() and task.target.is_file()):
            return None
        if has_several_files(task.source):  # Its other file may have changed.
            return None
        contents = repr((sha256(task.source), self._settings, task.format, sha256(task.target)))
        return self._folder / hashlib.sha256(contents.encode()).hexdigest()[:32]

    def is_done(self, task: Task) -> bool:
        with suppress(OSError):
            entry = self._entry(task)
            return entry is not None and entry.exists()
        return False

    def record(self, task: Task) -> None:
        with suppress(OSError):
            if entry := self._entry(task):
                self._folder.mkdir(parents=True, exist_ok=True)
                entry.touch()
