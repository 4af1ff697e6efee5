"""Finds and reads the documents that a recipe's corpus names."""

from __future__ import annotations

import gzip
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import IO, cast

import msgspec

from dialcoref.model.errors import ModelError
from dialcoref.model.training import contrasts
from dialcoref.model.training.arrau_style import in_arrau_style
from dialcoref.model.training.files import is_chosen, matching_files
from dialcoref.model.training.layers.gum import read_gumbridge, with_layers
from dialcoref.model.training.recipe import Corpus
from dialcoref.model.training.trees import ParsedDocument, read_treebank
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import read_stream


def _read(path: Path, corpus: Corpus) -> Iterator[Document]:
    if path.suffix == ".toml":
        yield from (d for d in contrasts.generate(path) if is_chosen(d.id, corpus))
        return
    has_trees = corpus.arrau_style or corpus.from_trees or corpus.teaches in ("syntax", "roles")
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        read = read_treebank if has_trees else read_stream
        for document in read(cast(IO[bytes], stream), str(path)):
            if not is_chosen(document.id, corpus):
                continue
            if corpus.from_trees and isinstance(document, ParsedDocument):
                yield with_layers(document, corpus.arrau_style)
            elif corpus.arrau_style and isinstance(document, ParsedDocument):
                yield in_arrau_style(document)
            else:  # Training needs neither, and they are most of a document's memory.
                yield replace(document, source=None, places=())


def _with_bridges(document: Document, files: Iterable[Path]) -> Document:
    more = (bridge for file in files for bridge in read_gumbridge(file, document))
    return replace(document, bridges=(*document.bridges, *more))


def read_corpus(name: str, corpus: Corpus, data: Path) -> list[Document]:
    documents = [d for path in matching_files(name, corpus, data) for d in _read(path, corpus)]
    if corpus.gumbridge:
        files = matching_files(
            name, msgspec.structs.replace(corpus, files=(corpus.gumbridge,)), data
        )
        documents = [
            _with_bridges(d, (file for file in files if file.stem == d.id)) for d in documents
        ]
    needs_entities = corpus.teaches in ("coreference", "layers") and not corpus.teacher
    if not any(document.entities if needs_entities else document.words for document in documents):
        raise ModelError(f"corpus {name!r} has no {'annotated ' * needs_entities}document")
    if corpus.max_words:
        Random(0).shuffle(documents)
        totals = list(accumulate(len(document.words) for document in documents))
        del documents[bisect_left(totals, corpus.max_words) + 1 :]
    return documents
