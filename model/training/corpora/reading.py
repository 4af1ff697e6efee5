"""Finds and reads the documents that a recipe's corpus names."""

from __future__ import annotations

import gzip
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import IO, cast

from dialcoref.model.errors import ModelError
from dialcoref.model.training.corpora import contrasts
from dialcoref.model.training.corpora.arrau_style import in_arrau_style
from dialcoref.model.training.corpora.gum import read_gumbridge, with_layers
from dialcoref.model.training.corpora.labels import Labels, Relations, labelled
from dialcoref.model.training.corpora.options import (
    DocumentCorpus,
    LayerCorpus,
    ResolverCorpus,
    SyntaxCorpus,
)
from dialcoref.model.training.corpora.trees import ParsedDocument, read_treebank
from dialcoref.model.training.files import is_chosen, matching_files
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import read_stream


def _read(path: Path, corpus: DocumentCorpus) -> Iterator[Document]:
    if path.suffix == ".toml":
        yield from (d for d in contrasts.generate(path) if is_chosen(d.id, corpus))
        return
    from_trees = isinstance(corpus, LayerCorpus) and corpus.from_trees
    has_trees = corpus.arrau_style or from_trees or isinstance(corpus, SyntaxCorpus)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        read = read_treebank if has_trees else read_stream
        for document in read(cast(IO[bytes], stream), str(path)):
            if not is_chosen(document.id, corpus):
                continue
            if from_trees and isinstance(document, ParsedDocument):
                yield with_layers(document, corpus.arrau_style)
            elif corpus.arrau_style and isinstance(document, ParsedDocument):
                yield in_arrau_style(document)
            else:  # Training needs neither, and they are most of a document's memory.
                yield replace(document, source=None, places=())


def _with_bridges(document: Document, files: Iterable[Path]) -> Document:
    more = (bridge for file in files for bridge in read_gumbridge(file, document))
    return replace(document, bridges=(*document.bridges, *more))


def read_corpus(name: str, corpus: DocumentCorpus, data: Path) -> list[Document]:
    paths = matching_files(name, corpus.files, data)
    documents = [document for path in paths for document in _read(path, corpus)]
    labels = corpus.labels if isinstance(corpus, ResolverCorpus | LayerCorpus) else None
    relations = corpus.relations if isinstance(corpus, LayerCorpus) else None
    is_wanted = partial(is_chosen, corpus=corpus)
    for kind, pattern in (Labels, labels), (Relations, relations):
        if pattern:
            files = matching_files(name, [pattern], data)
            documents = [d for file in files for d in labelled(documents, file, kind, is_wanted)]
    if isinstance(corpus, LayerCorpus) and corpus.gumbridge:
        files = matching_files(name, [corpus.gumbridge], data)
        documents = [
            _with_bridges(d, (file for file in files if file.stem == d.id)) for d in documents
        ]
    needs_entities = not (isinstance(corpus, SyntaxCorpus) or corpus.teacher)
    if not any(document.entities if needs_entities else document.words for document in documents):
        raise ModelError(f"corpus {name!r} has no {'annotated ' * needs_entities}document")
    if corpus.max_words:
        Random(0).shuffle(documents)
        totals = list(accumulate(len(document.words) for document in documents))
        del documents[bisect_left(totals, corpus.max_words) + 1 :]
    return documents
