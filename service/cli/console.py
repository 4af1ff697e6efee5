"""The terminal: results go to standard output, messages and progress to standard error."""

from __future__ import annotations

import logging
import re

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal only shows them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    err.print(safe(message))


def warn(message: str) -> None:
    err.print(f"warning: {safe(message)}", style="yellow")


def complain(error: Exception | str) -> None:
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    err.print(f"error: {safe(str(error))}", style="red")


def progress_bar() -> Progress:
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else say)(record.getMessage())


def show_log() -> None:
    logger = logging.getLogger("dialcoref")
    logger.handlers = [_Handler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
