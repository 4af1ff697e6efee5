"""Reading a command's one input, and saying what it was read as."""

from __future__ import annotations

import io
import sys
from pathlib import Path

from dialcoref.service.batch.files import Formats
from dialcoref.service.cli.console import say
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import STANDARD_INPUT, read_stream
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.transcripts.turns import Columns


def read_input(file: Path | None, format: str | None, columns: Columns) -> list[Document]:
    if file is None or str(file) == "-":
        if sys.stdin.isatty():
            say("Type `Name: text` lines, then Ctrl-D.")
        name = STANDARD_INPUT
        documents = list(read_stream(io.BytesIO(sys.stdin.buffer.read()), name, format, columns))
    else:
        name, documents = str(file), list(Formats(format, None, columns).read(file))
    say(f"Read {name} as {Summary.of(documents)}.")
    return documents
