"""The entry point. Exit status: 0 done, 1 bad input or a failed document, 2 wrong usage."""

from __future__ import annotations

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from dialcoref.model.errors import ModelError
from dialcoref.service.cli import (
    annotate,
    bench,
    console,
    convert,
    evaluate,
    inspection,
    resolve,
    rewrite,
    scoring,
    serving,
    training,
    view,
)
from dialcoref.ua_format.errors import FormatError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    resolve.resolve,
    rewrite.rewrite,
    evaluate.evaluate,
    inspection.inspect,
    *(annotate.annotate, scoring.score, scoring.compare, convert.convert),
    *(view.view, serving.serve, serving.worker, serving.prepare, training.train, bench.bench),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dialcoref {version('dialcoref')}")
        raise typer.Exit


@app.callback()
def _start(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Tells who and what each "I", "you" and "it" refers to in an English conversation.

    Any option can also be set in the environment: `--cache-dir` as `DIALCOREF_CACHE_DIR`.
    """
    console.show_log()


def main() -> None:
    # Dialogue may hold any character, whatever the terminal can show.
    for stream in (sys.stdout, sys.stderr):
        # Windows would write a file or a pipe in a legacy code page.
        encoding = None if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (FormatError, ModelError, OSError) as error:
        console.complain(error)
        sys.exit(1)
