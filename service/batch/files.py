"""Which files to annotate, and where each result goes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dialcoref.model.engine.given import with_mentions
from dialcoref.service.batch.folders import files_of, inputs_in, is_folder, without_strays
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.exports import brat
from dialcoref.ua_format.reading import FORMATS, NO_COLUMNS, layout_of, read_documents
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import EXTENSIONS, brat_text, format_for_extension

# These say nothing about a format, so a file of that name keeps its input's.
_NEUTRAL_EXTENSIONS = frozenset(
    ".out .sys .response .key .gold .pred .annotated .new .tmp .bak".split()
) | {""}


class UsageError(ValueError):
    pass


class Formats(NamedTuple):
    input: str | None
    output: str | None
    columns: Columns = NO_COLUMNS
    gold_mentions: bool = False
    layers: bool = True

    def read(self, path: Path) -> Iterator[Document]:
        speaker, text = self.columns
        documents = read_documents(path, self.input, speaker_column=speaker, text_column=text)
        return with_mentions(documents, str(path)) if self.gold_mentions else documents


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    format: str | None = None
    """None for the input's own."""

    @property
    def size(self) -> int:
        return self.source.stat().st_size if self.source.is_file() else 0


def _is_imported(path: Path, formats: Formats) -> bool:
    with suppress(FormatError, OSError):  # Reading it will say why.
        is_whole = path.is_file() or path.is_dir()  # A pipe can be read only once.
        return is_whole and layout_of(path, formats.input, formats.columns) not in FORMATS
    return False


def _to_file(source: Path, target: Path, formats: Formats) -> Task:
    """An unchanged extension asks for no change, even if it belies the content."""
    suffix = target.suffix.lower()
    keeps_format = suffix == source.suffix.lower() and not _is_imported(source, formats)
    if formats.output or keeps_format or suffix in _NEUTRAL_EXTENSIONS:
        return Task(source, target, formats.output)
    if not (format := format_for_extension(target)):
        known = ", ".join(extensions[0] for extensions in EXTENSIONS.values())
        raise UsageError(
            f"cannot write {suffix} files. End the name in one of {known}, or use --to"
        )
    return Task(source, target, format)


def _to_folder(source: Path, target: Path, formats: Formats) -> Task:
    format = formats.output or (jsonl.NAME if _is_imported(source, formats) else None)
    return Task(source, target.with_suffix(EXTENSIONS[format][0]) if format else target, format)


def _files_in(folder: Path, output: Path, formats: Formats) -> Iterator[Path]:
    results_are_inside = folder.resolve() in output.resolve().parents
    paths = (
        path
        for path in inputs_in(folder)
        if not (results_are_inside and output.resolve() in path.resolve().parents)
    )
    return without_strays(paths, formats.input, formats.columns)


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino


def plan_files(
    inputs: Sequence[Path], output: Path, into_folder: bool, formats: Formats
) -> list[Task]:
    if len(inputs) == 1 and not (is_folder(inputs[0]) or output.is_dir() or into_folder):
        tasks = [_to_file(inputs[0], output, formats)]
    elif output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file, and a folder is needed")
    else:
        tasks = []
        for given in inputs:
            found = list(_files_in(given, output, formats)) if is_folder(given) else [given]
            if not found:
                raise FormatError("the folder has no file to annotate", file=str(given))
            tasks += [
                _to_folder(
                    p, output / (p.absolute().name if p == given else p.relative_to(given)), formats
                )
                for p in found
            ]
    tasks = list(dict.fromkeys(tasks))

    sources = {_identity(file) for task in tasks for file in files_of(task.source) if file.exists()}
    writers: dict[Path, Path] = {}
    for task in tasks:
        for written in (task.target, *[brat_text(task.target)] * (task.format == brat.NAME)):
            if written.exists() and _identity(written) in sources:
                raise UsageError(f"{written} is an input; choose another path")
        if writers.setdefault(task.target, task.source) != task.source:
            raise UsageError(
                f"{writers[task.target]} and {task.source} would both become {task.target}"
            )
    return tasks
