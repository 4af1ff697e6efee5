"""The dependency trees and semantic roles of a CoNLL-U document, for training only."""

from __future__ import annotations

from dataclasses import dataclass, field

from model.errors import ModelError
from ua_format.document import Document, Span
from ua_format.formats import corefud

ROOT = -1
_PREDICATE_COLUMN = 10
_NO_ROLE = ("_", "V", "C-V")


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


def read_tree(document: Document) -> Tree:
    """Roles stand in Universal Propositions' columns: the predicates, then one for each."""
    source = document.source
    is_conllu = source is not None and source.format == corefud.NAME
    rows = corefud.word_rows(source) if source and is_conllu else []
    if not is_conllu or not all(row[6].isdecimal() for row in rows):
        raise ModelError(f"document {document.id!r} is not CoNLL-U with dependency trees")
    tree = Tree()
    for sentence in document.sentences:
        words = rows[sentence.start : sentence.end]
        predicates = [
            word
            for word, row in enumerate(words, sentence.start)
            if row[_PREDICATE_COLUMN : _PREDICATE_COLUMN + 1] not in ([], ["_"])
        ]
        for row in words:
            head = sentence.start + int(row[6]) - 1 if int(row[6]) else ROOT
            arguments = zip(predicates, row[_PREDICATE_COLUMN + 1 :], strict=False)
            roles = {predicate: role for predicate, role in arguments if role not in _NO_ROLE}
            relation = row[7].partition(":")[0]
            tree.append(Node(row[2].lower(), row[3], row[5], head, relation, roles=roles))
    for word, node in enumerate(tree):
        if node.head != ROOT:
            tree[node.head].children.append(word)
    return tree
