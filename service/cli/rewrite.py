"""`dialcoref rewrite`"""

from __future__ import annotations

import io
import json
from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from dialcoref.service.cli import options
from dialcoref.service.cli.chat_lines import ChatLines
from dialcoref.service.cli.console import out, safe, say, warn
from dialcoref.service.cli.reading import read_input
from dialcoref.ua_format.chats.answer import Units
from dialcoref.ua_format.chats.logs import REQUEST_KEYS, parse_messages
from dialcoref.ua_format.chats.messages import Whose, as_messages
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.reading import read_stream
from dialcoref.ua_format.transcripts.summary import Summary
from dialcoref.ua_format.transcripts.turns import Columns

if TYPE_CHECKING:
    from dialcoref.model.rewriting.chat import Chat
    from dialcoref.model.rewriting.result import Rewrite

Of = Annotated[Whose, options.option("of", "The last spoken message, or the user's last.")]
UnsureBelow = Annotated[
    float | None,
    options.option(
        "unsure-below", "The confidence for `unsure`; by default the model's.", min=0, max=1
    ),
]


def _chat_in(fields: dict[str, Any], context: Sequence[str], units: Units, of: Whose) -> Chat:
    from dialcoref.model.rewriting.chat import Chat, context_strings

    own_context = context_strings(fields.get("context") or ())
    return Chat.of(parse_messages(fields), [*context, *own_context], units, whose=of)


def _fields_of(document: Document) -> dict[str, Any]:
    source = document.source
    is_json = source and source.format in jsonl.JSON_FORMATS
    return jsonl.load(source.lines, source.first_line) if source and is_json else {}


def chat_of(document: Document, context: Sequence[str], units: Units, of: Whose = "last") -> Chat:
    from dialcoref.model.rewriting.chat import Chat

    if not (document.source and (fields := _fields_of(document))):
        return Chat.of(as_messages(document)[0], context, units, whose=of)
    try:
        return _chat_in(fields, context, units, of)
    except FormatError as error:
        raise FormatError(error.cause, document.source.first_line) from None


def _line_id(lines: ChatLines, number: int, fields: dict[str, Any]) -> str:
    """Without one of its own, it is named after the file, as a document is."""
    if fields.get("id") not in (None, ""):
        return str(fields["id"])
    place = bisect_left(lines.lines, number, key=lambda line: line[0]) + 1
    return lines.file.stem + f"-{place}" * (place > 1) if lines.file else UNTITLED


def _documents(lines: ChatLines, format: str | None, columns: Columns) -> list[Document]:
    if lines.file and lines.file.is_file():
        return read_input(lines.file, format, columns)
    # A pipe can be read only once.
    documents = list(read_stream(io.BytesIO(lines.content), lines.name, format, columns))
    say(f"Read {lines.name} as {Summary.of(documents)}.")
    return documents


def _read_chats(
    lines: ChatLines,
    format: str | None,
    columns: Columns,
    context: Sequence[str],
    units: Units,
    of: Whose,
) -> list[tuple[str, dict[str, Any], Chat]]:
    """Each with its id, and its fields if it came as JSON."""
    if not (format == jsonl.NAME if format else not any(columns) and lines.holds_chats()):
        documents = _documents(lines, format, columns)
        return [(d.id, _fields_of(d), chat_of(d, context, units, of)) for d in documents]

    def read(number: int, fields: dict[str, Any]) -> tuple[str, dict[str, Any], Chat]:
        return _line_id(lines, number, fields), fields, _chat_in(fields, context, units, of)

    chats = lines.each(read)
    say(f"Read {lines.name} as JSON Lines: {len(chats)} of {len(lines.lines)} chats.")
    return chats


def _answer_line(id: str, fields: dict[str, Any], result: Rewrite) -> str:
    """A field of the input that the answer has too is kept as `input_NAME`."""
    answer = msgspec.to_builtins(result)
    kept = {
        f"input_{key}" if key in answer else key: value
        for key, value in fields.items()
        if key != "id" and not (key in REQUEST_KEYS and isinstance(value, list))
    }
    return json.dumps({"id": id} | kept | answer)


def show_rewrite(result: Rewrite, as_json: bool) -> None:
    if as_json:
        print(json.dumps(msgspec.to_builtins(result), indent=2))
        return
    out.print(safe(result.text.replace("\r\n", "\n")))
    if result.unresolved:
        warn("left unresolved: " + ", ".join(span.text for span in result.unresolved))


def rewrite(
    file: options.InputFile = None,
    as_json: options.Json = False,
    as_lines: Annotated[
        bool, options.option("jsonl", "Print a line of JSON for each chat, even for one.")
    ] = False,
    context: Annotated[
        list[str] | None,
        options.option(
            "context", "Text that the user can see, such as a page's title.", envvar=None
        ),
    ] = None,
    min_confidence: options.MinConfidence = None,
    unsure_below: UnsureBelow = None,
    of: Of = "last",
    entities: Annotated[
        bool,
        options.option(
            "entities/--no-entities", "Give each edit its entity's id.", envvar="DIALCOREF_ENTITIES"
        ),
    ] = True,
    offsets: options.Offsets = "codepoints",
    from_format: options.From = None,
    speaker_column: options.SpeakerColumn = None,
    text_column: options.TextColumn = None,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Make a chat's last turn stand alone. For several chats, print a line of JSON for each."""
    from dataclasses import replace

    from dialcoref.model.loading import load
    from dialcoref.model.rewriting.options import RewriteOptions

    lines = ChatLines(file, prompt="Type `Name: text` lines, then Ctrl-D.")
    columns = Columns(speaker_column, text_column)
    chats = _read_chats(lines, from_format, columns, context or (), offsets, of)
    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(replace(choice, cache_mb=64, rewrites=True))
    for id, fields, chat in chats:
        result = loaded.rewrite(chat, RewriteOptions(min_confidence, unsure_below, entities))
        if as_lines or len(chats) + lines.bad_lines > 1:
            print(_answer_line(id, fields, result), flush=True)
        else:
            show_rewrite(result, as_json)
    if lines.bad_lines:
        raise typer.Exit(1)
