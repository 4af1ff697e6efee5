"""Finds and reads the documents that a recipe's corpus names."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from model.errors import ModelError
from model.training.recipe import Corpus
from ua_format.document import Document
from ua_format.files import read_documents

_BUILT_IN = "builtin:"


def _matches(document: Document, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(document.id, pattern) for pattern in patterns)


def read_corpus(name: str, corpus: Corpus, data: Path) -> list[Document]:
    documents = []
    for pattern in corpus.files:
        root = Path(__file__).parent if pattern.startswith(_BUILT_IN) else data
        names = glob(pattern.removeprefix(_BUILT_IN), root_dir=root, recursive=True)
        found = (root / name for name in sorted(names))
        paths = [path for path in found if path.is_file()]
        if not paths:
            raise ModelError(f"corpus {name!r}: no file under {root} matches {pattern!r}")
        documents += [
            document
            for path in paths
            for document in read_documents(path)
            if _matches(document, corpus.documents) and not _matches(document, corpus.exclude)
        ]
    if not any(document.entities for document in documents):
        raise ModelError(f"corpus {name!r} has no annotated document")
    return documents
