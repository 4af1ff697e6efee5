"""Prints the labels of an annotated file without its text, as a recipe's `labels` takes them.

Usage: strip_labels.py ANNOTATED TEXT, where TEXT has the same documents without annotation.
"""

import sys
from pathlib import Path

import msgspec

from dialcoref.model.training.corpora.labels import labels_of
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.corpora.reading import read_corpus


def read(file, **options):
    return read_corpus(file, ResolverCorpus((file,), **options), Path())


if __name__ == "__main__":
    texts = {text.id: text for text in read(sys.argv[2], teacher="none")}
    for marked in read(sys.argv[1]):
        if marked.id not in texts or marked.words != texts[marked.id].words:
            sys.exit(f"{sys.argv[2]} has no document {marked.id} with the same words.")
        print(msgspec.json.encode(labels_of(marked, texts[marked.id])).decode())
