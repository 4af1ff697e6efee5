"""`dialcoref convert`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from dialcoref.service.cli import options
from dialcoref.service.cli.console import warn
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.files import (
    atomic_output,
    format_for_extension,
    read_documents,
    write_stream,
)
from dialcoref.ua_format.losses import conversion_losses


def convert(
    file: Annotated[Path, typer.Argument(metavar="INPUT")],
    output: Annotated[Path, options.option("output", "Its extension sets the format.", "-o")],
    to_format: options.To = None,
    from_format: options.From = None,
) -> None:
    """Convert a file to another format. To the same format, every byte is kept."""
    options.refuse_overwriting(output, file)
    # An unchanged extension asks for no change, even if it belies the content.
    same_extension = file.suffix.lower() == output.suffix.lower()
    format = to_format or (None if same_extension else format_for_extension(output))
    losses: Counter[str] = Counter()

    def documents() -> Iterator[Document]:
        for document in read_documents(file, from_format):
            if format:
                losses.update(conversion_losses(document, format))
            yield document

    with atomic_output(output) as stream:
        write_stream(documents(), stream, format)
    if losses:
        dropped = (f"{kind} ({count})" if count else kind for kind, count in sorted(losses.items()))
        warn(f"converting to {format} dropped: {'; '.join(dropped)}")
