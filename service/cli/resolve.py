"""`dialcoref resolve`"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Annotated

import msgspec
from rich.text import Text

from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, safe
from dialcoref.service.cli.reading import read_input
from dialcoref.service.cli.rewrite import chat_of, show_rewrite
from dialcoref.ua_format.chats.messages import as_messages, plain_text
from dialcoref.ua_format.document import Document, reading_order
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.layers import deixis_links
from dialcoref.ua_format.transcripts.turns import Columns

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")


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
    text_of = partial(plain_text, document)
    for anaphor, anchor, _ in document.bridges:
        out.print(safe(f"“{text_of(anaphor)}” bridges to “{text_of(anchor)}”"), style="dim")
    for anaphor, said, _ in deixis_links(document):
        out.print(safe(f"“{text_of(anaphor)}” stands for “{text_of(said[0])}”"), style="dim")


def resolve(
    file: options.InputFile = None,
    as_json: options.Json = False,
    rewrite: Annotated[
        bool, options.option("rewrite", "Make the last message stand alone.")
    ] = False,
    min_confidence: options.MinConfidence = None,
    explain: Annotated[
        bool, options.option("explain", "With --json, add the best candidates.")
    ] = False,
    no_layers: options.NoLayers = False,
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
    """Show the entities of one dialogue: a transcript, or messages as JSON."""
    from dialcoref.model.loading import load
    from dialcoref.model.rewriting.options import RewriteOptions
    from dialcoref.service.api.schemas import ResolveRequest, resolve_answer

    document, *more = read_input(file, from_format, Columns(speaker_column, text_column))
    if more:
        name = str(file) if file else None
        raise FormatError("it has several documents; use `dialcoref annotate`", file=name)
    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(replace(choice, rewrites=rewrite))
    if rewrite:
        chat = chat_of(document, (), offsets)
        show_rewrite(loaded.rewrite(chat, RewriteOptions(min_confidence)), as_json)
        return
    resolution = loaded.resolve(as_messages(document)[1], layers=not no_layers)
    if as_json:
        request = ResolveRequest(offsets=offsets, explain=explain)
        answer = resolve_answer(loaded.name, resolution, request)
        print(json.dumps(msgspec.to_builtins(answer), indent=2))
    else:
        _print_entities(resolution.document)
