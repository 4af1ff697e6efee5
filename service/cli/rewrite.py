"""`dialcoref rewrite`"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec

from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, safe, warn
from dialcoref.service.cli.reading import read_input
from dialcoref.ua_format.chats.answer import Units
from dialcoref.ua_format.chats.logs import parse_messages
from dialcoref.ua_format.chats.messages import Whose, as_messages
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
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


def chat_of(document: Document, context: Sequence[str], units: Units, of: Whose = "last") -> Chat:
    from dialcoref.model.rewriting.chat import Chat, context_strings

    source = document.source
    if not (source and source.format in jsonl.JSON_FORMATS):
        return Chat.of(as_messages(document)[0], context, units, whose=of)
    dialogue = jsonl.load(source.lines, source.first_line)
    try:
        own_context = context_strings(dialogue.get("context") or ())
    except FormatError as error:
        raise FormatError(error.cause, source.first_line) from None
    return Chat.of(parse_messages(dialogue), [*context, *own_context], units, whose=of)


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

    documents = read_input(file, from_format, Columns(speaker_column, text_column))
    chats = [chat_of(document, context or (), offsets, of) for document in documents]
    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(replace(choice, cache_mb=64, rewrites=True))
    for document, chat in zip(documents, chats, strict=True):
        result = loaded.rewrite(chat, RewriteOptions(min_confidence, unsure_below, entities))
        if len(chats) == 1:
            show_rewrite(result, as_json)
        else:
            print(json.dumps({"id": document.id} | msgspec.to_builtins(result)), flush=True)
