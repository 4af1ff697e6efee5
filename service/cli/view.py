"""`dialcoref view`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from dialcoref.service.cli import options
from dialcoref.ua_format.files import atomic_output, encode, read_documents
from dialcoref.ua_format.scoring.scorer import paired_documents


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
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Write the playground's view of a file as one HTML file, to keep or send."""
    from dialcoref.model.loading import load
    from dialcoref.service.playground import page
    from dialcoref.service.playground.view import describe, open_document, stored_resolution

    options.refuse_overwriting(output, file, gold or file)
    documents = list(read_documents(file, from_format))
    keys = documents if resolve else [document.with_entities(()) for document in documents]
    pairs = list(paired_documents(read_documents(gold) if gold else keys, documents))
    needs_model = resolve or not any(document.entities for document in documents)
    loaded = (
        load(options.model_choice(model, device, precision, threads, cache_dir))
        if needs_model
        else None
    )
    ids, views = [key.id for key, _ in pairs], []
    for key, document in pairs:
        opened = open_document(document.with_entities(key.entities), ids)
        if loaded:
            views.append(
                describe(
                    opened, loaded.name, loaded.resolve(opened.document), loaded.min_confidence
                )
            )
        else:
            stored = stored_resolution(replace(opened.document, entities=document.entities))
            views.append(describe(opened, file.name, stored, 0))
    with atomic_output(output) as stream:
        stream.write(encode(page.saved_page(file.name, views)))
