"""`dialcoref inspect`"""

from __future__ import annotations

import json
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from dialcoref.service.batch.files import Formats
from dialcoref.service.batch.folders import inputs_in, is_folder, why_stray
from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, safe
from dialcoref.ua_format.chats.messages import plain_text
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.transcripts.turns import Columns

_SHOWN_WORDS = 20


def _opening(document: Document, turns: int) -> list[dict[str, Any]]:
    """The words that the model would read."""
    shown = []
    for _, group in islice(groupby(document.sentences, lambda sentence: sentence.turn), turns):
        sentences = list(group)
        start, end = sentences[0].start, sentences[-1].end
        text = plain_text(document, (start, min(end, start + _SHOWN_WORDS)))
        text += " …" * (end > start + _SHOWN_WORDS)
        shown.append({"speaker": sentences[0].speaker, "text": text})
    return shown


def _report(path: Path, formats: Formats, turns: int) -> tuple[str, dict[str, Any]]:
    """In words, and as JSON."""
    summary, opening = Summary(), list[dict[str, Any]]()
    try:
        for document in formats.read(path):
            summary.add(document)
            opening = opening or _opening(document, turns)
    except (FormatError, OSError) as error:
        cause = (
            error.strerror
            if isinstance(error, OSError)
            else str(FormatError(error.cause, error.line))
        )
        return f"refused: {cause}", {"refused": cause}
    counts = {"layout": summary.layout, "documents": summary.documents, "turns": summary.turns}
    return str(summary), counts | {"speakers": list(summary.speakers), "first_turns": opening}


def inspect(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files or folders.")],
    turns: Annotated[int, options.option("turns", "How many to show of each file.", min=0)] = 3,
    as_json: options.Json = False,
    from_format: options.From = None,
    speaker_column: options.SpeakerColumn = None,
    text_column: options.TextColumn = None,
) -> None:
    """Say what each file would be read as, with its first turns. No model runs."""
    formats, reports = Formats(from_format, None, Columns(speaker_column, text_column)), []
    for given in inputs:
        paths = list(inputs_in(given)) if is_folder(given) else [given]
        if not paths:
            raise FormatError("the folder has no file", file=str(given))
        for path in paths:
            if path != given and (cause := why_stray(path, from_format, formats.columns)):
                line, report = f"skipped: {cause}", dict[str, Any](skipped=cause)
            else:
                line, report = _report(path, formats, turns)
            reports.append({"file": str(path), **report})
            if as_json:
                continue
            out.print(safe(f"{path}: {line}"), style="red" if "refused" in report else "bold")
            for turn in report.get("first_turns", ()):
                out.print(safe(f"  {turn['speaker'] or '(no speaker)'}: {turn['text']}"))
    if as_json:
        print(json.dumps(reports, indent=2))
    if any("refused" in report for report in reports):
        raise typer.Exit(1)
