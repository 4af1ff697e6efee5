"""The inputs that a folder holds."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from dialcoref.ua_format.errors import FormatError, UnknownFormatError
from dialcoref.ua_format.reading import FORMATS, NO_COLUMNS, layout_of
from dialcoref.ua_format.transcripts import slack
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import brat_text, format_for_extension

logger = logging.getLogger("dialcoref")


def is_folder(path: Path) -> bool:
    """A Slack export is one input."""
    return path.is_dir() and not slack.is_export(path)


def files_of(path: Path) -> list[Path]:
    """All that is read for an input."""
    if path.is_dir():
        return [path, *path.glob("*.json"), *path.glob("*/*.json")]
    return [path, *[brat_text(path)] * (path.suffix == ".ann" and brat_text(path).is_file())]


def has_several_files(path: Path) -> bool:
    return len(files_of(path)) > 1


def inputs_in(folder: Path) -> Iterator[Path]:
    """Recursively. Not hidden files, nor the text that belongs to brat's annotation."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    texts = {brat_text(path) for path in paths if path.suffix == ".ann"}
    for path in paths:
        if not is_folder(path):
            yield from [path] * (path not in texts)
        elif not path.is_symlink():
            yield from inputs_in(path)


def why_stray(path: Path, format: str | None = None, columns: Columns = NO_COLUMNS) -> str | None:
    """As a corpus' README or licence is: nothing in its name or content says that it is data."""
    if format_for_extension(path) in FORMATS or format:
        return None
    try:
        is_text = path.suffix.lower() == ".md" or layout_of(path, None, columns) == "prose"
    except (FormatError, OSError) as error:
        return error.cause if isinstance(error, UnknownFormatError) else None
    return "it is in no known format" if is_text else None


def without_strays(
    paths: Iterable[Path], format: str | None = None, columns: Columns = NO_COLUMNS
) -> Iterator[Path]:
    for path in paths:
        if cause := why_stray(path, format, columns):
            logger.warning("skipping %s: %s", path, cause)
        else:
            yield path
