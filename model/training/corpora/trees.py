"""The dependency trees and semantic roles of a CoNLL-U document, for training only."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from dialcoref.model.errors import ModelError
from dialcoref.ua_format.corpora import corefud
from dialcoref.ua_format.document import Document, Span
from dialcoref.ua_format.errors import quoted
from dialcoref.ua_format.reading import read_stream

ROOT = -1
_COLUMNS = 10
_NO_ROLE = ("", "_", "V", "C-V")


@dataclass(slots=True)
class Node:
    lemma: str
    tag: str
    features: str
    head: int
    """A word of the document, or `ROOT`."""
    relation: str
    """Without its subtype."""
    children: list[int] = field(default_factory=list)
    roles: dict[int, str] = field(default_factory=dict)
    """The PropBank role that this word heads, by predicate."""


class Tree(list[Node]):
    """A node for each word of a document."""

    def dependants(self, word: int, *relations: str) -> list[int]:
        return [child for child in self[word].children if self[child].relation in relations]

    def head_of(self, span: Span) -> int:
        start, end = span
        tops = [word for word in range(start, end) if not start <= self[word].head < end]
        return min(tops, key=lambda word: (self[word].tag == "PUNCT", -len(self[word].children)))


@dataclass(frozen=True, slots=True)
class ParsedDocument(Document):
    tree: Tree = field(default_factory=Tree)


def _tree(document: Document, rows: Sequence[list[str]]) -> Tree:
    tree = Tree()
    for sentence in document.sentences:
        words = rows[sentence.start : sentence.end]
        predicates = [
            word
            for word, row in enumerate(words, sentence.start)
            if row[_COLUMNS : _COLUMNS + 1] not in ([], ["_"], [""])
        ]
        for row in words:
            if len(row) < _COLUMNS or not row[6].isdecimal() or int(row[6]) > len(words):
                raise ModelError(f"document {quoted(document.id)} lacks a full dependency tree")
            head = sentence.start + int(row[6]) - 1 if int(row[6]) else ROOT
            arguments = zip(predicates, row[_COLUMNS + 1 :], strict=False)
            roles = {predicate: role for predicate, role in arguments if role not in _NO_ROLE}
            relation = row[7].partition(":")[0]
            tree.append(Node(row[2].lower(), row[3], row[5], head, relation, roles=roles))
    for word, node in enumerate(tree):
        if node.head != ROOT:
            tree[node.head].children.append(word)
    return tree


def read_treebank(stream: IO[bytes], name: str) -> Iterator[ParsedDocument]:
    """CoNLL-U. Universal Propositions add a column of predicates, then one of roles for each."""
    rows = [line.split(b"\t") for line in stream.read().splitlines()]
    plain = io.BytesIO(b"".join(b"\t".join(row[:_COLUMNS]) + b"\n" for row in rows))
    words = ([cell.decode() for cell in row] for row in rows if row[0].split(b" ")[0].isdigit())
    for document in read_stream(plain, name, corefud.NAME):
        tree = _tree(document, list(islice(words, len(document.words))))
        parts = document.id, document.words, document.sentences, document.entities
        yield ParsedDocument(*parts, tree=tree, bridges=document.bridges)
