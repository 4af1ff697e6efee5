"""`dialcoref resolve`"""

from __future__ import annotations

import io
import json
import sys
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer
from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, safe, say, warn
from dialcoref.ua_format.document import Document, reading_order
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.files import read_stream
from dialcoref.ua_format.formats import chat_json, jsonl
from dialcoref.ua_format.messages import Message, parse_messages, plain_text, turns_as_messages
from rich.text import Text

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")


def _read_one(file: Path | None, format: str | None) -> Document:
    if file is None or str(file) == "-":
        if sys.stdin.isatty():
            say("Type `Name: text` lines, then Ctrl-D.")
        name, content = "standard input", sys.stdin.buffer.read()
    else:
        name, content = str(file), file.read_bytes()
    first, *more = islice(read_stream(io.BytesIO(content), name, format, or_prose=True), 2)
    if more:
        raise FormatError("it has several documents; use `dialcoref annotate`", file=name)
    return first if first.places or not first.words else turns_as_messages(first)[1]


def _last_message(document: Document) -> tuple[int, Message]:
    source = document.source
    if source and source.format in (jsonl.NAME, chat_json.NAME):
        messages = parse_messages(jsonl.load(source.lines, 1)["messages"]) or [Message(content="")]
        return len(messages) - 1, messages[-1]
    if not document.places:
        return 0, Message(content="")
    last = document.places[-1]
    return last.message, Message(name=document.sentences[-1].speaker, content=last.content)


def _print_entities(document: Document) -> None:
    referring = [entity for entity in document.entities if entity.referring]
    chains = [entity for entity in referring if len(entity.spans) > 1 or entity.members]
    members = {member for entity in chains for member in entity.members}
    shown = [e for e in referring if len(e.spans) > 1 or e.members or e.id in members]
    labels = {
        e.id: (str(n), colour) for n, (e, colour) in enumerate(zip(shown, cycle(_COLOURS)), 1)
    }
    opening: dict[int, list[str]] = defaultdict(list)
    closing: dict[int, list[str]] = defaultdict(list)
    for span, id in sorted(
        ((s, e.id) for e in shown for s in e.spans), key=lambda m: reading_order(m[0])
    ):
        opening[span[0]].append(id)
        closing[span[1] - 1].insert(0, id)

    text, styles, previous = Text(), [""], None
    speakers = {sentence.start: sentence.speaker for sentence in document.sentences}
    for word, place in enumerate(document.places):
        if previous and previous[:2] == place[:2]:
            text.append(
                safe(place.content[previous.end : place.start].replace("\r", "")), styles[-1]
            )
        else:
            text.append(safe(previous.content[previous.end :].rstrip()) + "\n" if previous else "")
            text.append(f"{safe(speakers[word] or '')}: " if speakers[word] else "", "bold")
            text.append(safe(place.content[: place.start].lstrip()))
        for id in opening[word]:
            styles.append(labels[id][1])
            text.append("[", styles[-1])
        text.append(safe(document.words[word]), styles[-1])
        for id in closing[word]:
            text.append(f"]{labels[id][0]}", styles.pop())
        previous = place
    out.print(
        text,
        safe(previous.content[previous.end :].rstrip()) if previous else "",
        sep="",
        end="\n\n",
    )
    for entity in shown:
        number, colour = labels[entity.id]
        name = f"{entity.speaker} (speaker)" if entity.speaker else entity.name
        parts = " + ".join(labels[member][0] for member in entity.members)
        mentions = ", ".join(plain_text(document, span) for span in entity.spans)
        out.print(
            Text.assemble(
                (safe(f"{number} {name}{parts and ' = ' + parts}"), colour), safe(f": {mentions}")
            )
        )
    if lone := [entity.name or "" for entity in referring if entity.id not in labels]:
        out.print(safe(f"Mentioned once: {', '.join(lone)}"), style="dim")


def resolve(
    file: Annotated[Path | None, typer.Argument(help="By default standard input.")] = None,
    as_json: options.Json = False,
    rewrite: Annotated[
        bool, options.option("rewrite", "Make the last message stand alone.")
    ] = False,
    min_confidence: Annotated[
        float | None,
        options.option("min-confidence", "For --rewrite; by default the model's.", min=0, max=1),
    ] = None,
    explain: Annotated[
        bool, options.option("explain", "With --json, add the best candidates.")
    ] = False,
    offsets: Annotated[
        Literal["codepoints", "utf16"], options.option("offsets", "For --json.")
    ] = "codepoints",
    from_format: options.From = None,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Show the entities of one dialogue: `Name: text` lines, or messages as JSON."""
    from dialcoref.model.loading import load
    from dialcoref.model.rewriting import rules as rewriting
    from dialcoref.service.api.schemas import ResolveRequest, resolve_answer

    document = _read_one(file, from_format)
    loaded = load(options.model_choice(model, device, precision, threads, cache_dir))
    resolution = loaded.resolve(document)
    answer: object
    if rewrite:
        threshold = loaded.threshold(min_confidence)
        answer = rewritten = rewriting.rewrite(
            resolution.document, *_last_message(document), threshold, offsets
        )
        if not as_json:
            out.print(safe(rewritten.text.replace("\r\n", "\n")))
            if rewritten.unresolved:
                warn("left unresolved: " + ", ".join(span.text for span in rewritten.unresolved))
    elif as_json:
        request = ResolveRequest(messages=[], offsets=offsets, explain=explain)
        answer = resolve_answer(loaded.name, resolution, request)
    else:
        _print_entities(resolution.document)
    if as_json:
        print(json.dumps(msgspec.to_builtins(answer), indent=2))
