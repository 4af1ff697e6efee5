"""`dialcoref convert`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from dialcoref.service.batch.files import Formats, UsageError, plan_files
from dialcoref.service.batch.folders import is_folder
from dialcoref.service.cli import options
from dialcoref.service.cli.console import say, warn
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.exports import table
from dialcoref.ua_format.exports.losses import conversion_losses
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import write_file


def convert(
    file: Annotated[Path, typer.Argument(metavar="INPUT")],
    output: Annotated[
        Path, options.option("output", "Its extension sets the format.", "-o", dir_okay=False)
    ],
    to_format: options.To = None,
    from_format: options.From = None,
    speaker_column: options.SpeakerColumn = None,
    text_column: options.TextColumn = None,
) -> None:
    """Convert a file to another format. To the same format, every byte is kept."""
    if is_folder(file):
        raise typer.BadParameter("it is a folder, and no Slack export", param_hint="INPUT")
    formats = Formats(from_format, to_format, Columns(speaker_column, text_column))
    try:
        (task,) = plan_files([file], output, False, formats)
    except UsageError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    losses, summary, has_mentions = Counter[str](), Summary(), False

    def documents() -> Iterator[Document]:
        nonlocal has_mentions
        for document in formats.read(file):
            summary.add(document)
            has_mentions = has_mentions or bool(document.entities)
            if task.format:
                losses.update(conversion_losses(document, task.format))
            yield document

    write_file(documents(), output, task.format)
    say(f"Read {file} as {summary}.")
    if task.format in table.SEPARATORS and not has_mentions:
        warn(
            "the table has a row for each mention, and the file has none; use `dialcoref annotate`"
        )
    if losses:
        dropped = (f"{kind} ({count})" if count else kind for kind, count in sorted(losses.items()))
        warn(f"converting to {task.format} dropped: {'; '.join(dropped)}")
