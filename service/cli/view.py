"""`dialcoref view`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dialcoref.service.cli import options
from dialcoref.service.cli.reading import read_input
from dialcoref.ua_format.chats.messages import as_messages
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.reading import read_documents
from dialcoref.ua_format.scoring.scorer import differing_words, paired_documents
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import atomic_output, encode


def view(
    file: Annotated[
        Path, typer.Argument(help="Its annotation is shown; if it has none, the model's.")
    ],
    output: Annotated[Path, options.option("output", "The HTML file to write.", "-o")],
    gold: Annotated[
        Path | None, options.option("gold", "A key to score against and mark errors by.")
    ] = None,
    resolve: Annotated[
        bool,
        options.option("resolve", "Run the model anyway, and take the file's annotation as gold."),
    ] = False,
    from_format: options.From = None,
    speaker_column: options.SpeakerColumn = None,
    text_column: options.TextColumn = None,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Write the playground's view of a file as one HTML file, to keep or send."""
    from dialcoref.model.loading import load
    from dialcoref.model.rewriting.chat import Chat
    from dialcoref.model.rewriting.released import rules
    from dialcoref.service.playground import page
    from dialcoref.service.playground.view import File, describe, stored_resolution

    options.refuse_overwriting(output, file, gold or file)
    documents = read_input(file, from_format, Columns(speaker_column, text_column))
    keys = documents if resolve else [document.with_entities(()) for document in documents]
    pairs = list(paired_documents(read_documents(gold) if gold else keys, documents))
    for difference in (found for pair in pairs for found in differing_words(*pair)):
        raise FormatError(difference, file=f"{gold} and {file}")
    loaded, views = None, []
    if resolve or not any(document.entities for document in documents):
        choice = options.model_choice(model, device, precision, threads, cache_dir)
        loaded = load(replace(choice, rewrites=True))
    whole = File.of([document for _, document in pairs])
    for key, document in pairs:
        placed = as_messages(document)[1]
        gold_side = placed.with_entities(key.entities, bridges=key.bridges, deixis=key.deixis)
        resolution = loaded.resolve(placed) if loaded else stored_resolution(placed)
        chat = Chat.ending(resolution.document, "utf16")
        rewrite = loaded.rewrite(chat, is_resolved=True) if loaded else rules.rewrite(chat, 0)
        name = loaded.name if loaded else file.name
        views.append(describe(whole, resolution, name, rewrite, gold_side))
    with atomic_output(output) as stream:
        stream.write(encode(page.saved_page(file.name, views)))
