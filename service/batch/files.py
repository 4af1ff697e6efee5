"""Which files to annotate, and where each result goes."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dialcoref.ua_format.errors import FormatError, UnknownFormatError
from dialcoref.ua_format.files import FORMATS, format_for_extension, read_documents

logger = logging.getLogger("dialcoref")


class UsageError(ValueError):
    pass


class Formats(NamedTuple):
    input: str | None
    output: str | None


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path

    @property
    def size(self) -> int:
        return self.source.stat().st_size if self.source.is_file() else 0


def _is_stray(path: Path, formats: Formats) -> bool:
    """As a corpus' README or licence is: nothing in its name or content says that it is data."""
    if format_for_extension(path) or formats.input:
        return False
    try:
        next(read_documents(path))
    except UnknownFormatError:
        return True
    except (FormatError, OSError):
        return False
    return path.suffix.lower() == ".md"


def _files_in(folder: Path, output: Path, formats: Formats) -> Iterator[Path]:
    results_are_inside = folder.resolve() in output.resolve().parents
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_result = results_are_inside and output.resolve() in path.resolve().parents
        if path.is_dir() or is_hidden or is_result:
            continue
        if _is_stray(path, formats):
            logger.warning("skipping %s, which is in no known format", path)
        else:
            yield path


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino


def plan_files(
    inputs: Sequence[Path], output: Path, into_folder: bool, formats: Formats
) -> list[Task]:
    def target(name: Path | str) -> Path:
        path = output / name
        return path.with_suffix(FORMATS[formats.output].EXTENSIONS[0]) if formats.output else path

    if len(inputs) == 1 and not (inputs[0].is_dir() or output.is_dir() or into_folder):
        tasks = [Task(inputs[0], output)]
    elif output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file, and a folder is needed")
    else:
        tasks = []
        for given in inputs:
            found = list(_files_in(given, output, formats)) if given.is_dir() else [given]
            if not found:
                raise FormatError("the folder has no file to annotate", file=str(given))
            tasks += [
                Task(p, target(p.name if p == given else p.relative_to(given))) for p in found
            ]
    tasks = list(dict.fromkeys(tasks))

    sources = {_identity(task.source) for task in tasks if task.source.exists()}
    writers: dict[Path, Path] = {}
    for task in tasks:
        if task.target.exists() and _identity(task.target) in sources:
            raise UsageError(f"{task.target} is an input; choose another path")
        if writers.setdefault(task.target, task.source) != task.source:
            raise UsageError(
                f"{writers[task.target]} and {task.source} would both become {task.target}"
            )
    return tasks
