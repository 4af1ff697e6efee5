"""The words that a rewrite may use, as a tree of their subwords."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from dialcoref.model.english.terms import STOP_WORDS
from dialcoref.model.rewriting.spelling import Atom, Ids, Speller

FREE_WORDS = (STOP_WORDS - set("d ll m re s t ve".split())) | frozenset(
    """across along although among another anything around away behind cannot compared despite
    either even every given however including instead less like many may might much must near
    neither next onto per please rather regarding shall since something still though toward towards
    unless us using versus via vs whether within without yet
    i'm i've i'd i'll it's isn't aren't wasn't don't doesn't didn't can't won't hasn't haven't
    im ive isnt dont doesnt didnt cant hasnt whats they're you're someone anyone outside due
    tell give explain show describe list find want need know mean get make use help""".split()
)
"""Function words and verbs of asking. Every other word has to come from the chat."""
_MARKS = (*".,;:!?()\"'-", "'s")
_PART = re.compile(r"[^\W_]+")
_ENDINGS = (
    ("", "s"), ("", "es"), ("", "ed"), ("", "ing"), ("y", "ies"), ("y", "ied"), ("e", "ed"),
    ("e", "ing"),
)  # fmt: skip


def inflections(word: str) -> set[str]:
    """Regular ones, in both directions. Some are no words, but the generator never picks those."""
    if not word.isalpha() or len(word) < 3 or word.lower() in FREE_WORDS:
        return set()
    endings = (*_ENDINGS, ("", word[-1] + "ing"), ("", word[-1] + "ed"))
    stems = {word.removesuffix(long) + short for short, long in _ENDINGS if word.endswith(long)}
    stems |= {stem[:-1] for stem in stems if len(stem) > 3 and stem[-1] == stem[-2]}
    stems = {stem for stem in stems if len(stem) > 2} or {word}
    if word[0].isupper():
        endings = endings[:1]
    return stems | {
        stem.removesuffix(short) + long
        for stem in stems
        for short, long in endings
        if stem.endswith(short)
    }


@dataclass(slots=True)
class Node:
    following: dict[int, Node] = field(default_factory=dict)
    atom: Atom | None = None
    """What is written if the subwords end here."""


def _cased(word: str) -> tuple[str, ...]:
    return word, word.lower(), word[0].upper() + word[1:]


@cache
def _free(speller: Speller) -> list[tuple[Ids, Atom]]:
    free = [Atom(form, 0, True, True) for word in sorted(FREE_WORDS) for form in _cased(word)[1:]]
    free += [Atom(mark, 0, False, False) for mark in _MARKS]
    free += [Atom(mark, 0, False, True) for mark in "(\"'-"]
    return [(speller.of(atom), atom) for atom in free]


def _forms(said: list[Atom]) -> Iterator[Atom]:
    """Those that were said come first, and so win where two have the same subwords."""
    yield from said
    words = dict.fromkeys(atom.text for atom in said if atom.is_word)
    words |= dict.fromkeys(part for word in words for part in _PART.findall(word) if part[1:])
    for word in words:
        for form in (*_cased(word), *sorted(inflections(word))):
            yield Atom(form, 0, True, True)


def vocabulary(speller: Speller, said: Iterable[Atom]) -> Node:
    root = Node()
    spelt = [(speller.of(atom), atom) for atom in _forms(list(said))]
    for ids, atom in spelt + _free(speller):
        node = root
        for id in ids:
            node = node.following.get(id) or node.following.setdefault(id, Node())
        node.atom = node.atom or atom
    return root


def subwords(node: Node) -> set[int]:
    return set(node.following).union(*map(subwords, node.following.values()))


def can_spell(root: Node, ids: Ids) -> bool:
    """Whether these are the subwords of one word."""
    node: Node | None = root
    for id in ids:
        node = node and node.following.get(id)
    return bool(node and node.atom)
