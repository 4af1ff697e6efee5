"""The words that a rewrite may use, as a tree of their subwords."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dialcoref.model.english.terms import STOP_WORDS
from dialcoref.model.rewriting.prompt import History, Turn
from dialcoref.model.rewriting.spelling import UNKNOWN, Atom, Ids, Speller, atoms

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
    endings = [*_ENDINGS, ("", word[-1] + "ing"), ("", word[-1] + "ed")]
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
    is_ambiguous: bool = False
    """Several words of the chat end here, which differ in letters that T5 lacks."""


def _cased(word: str) -> tuple[str, ...]:
    return word, word.lower(), word[0].upper() + word[1:]


_FREE = [
    *(Atom(form, 0, True, True) for word in sorted(FREE_WORDS) for form in _cased(word)[1:]),
    *(Atom(mark, 0, False, False) for mark in _MARKS),
    *(Atom(mark, 0, False, True) for mark in "(\"'-"),
]


def forms(word: str) -> list[str]:
    """All that a word of the chat allows: it and its parts, in either case, and inflected."""
    parts = dict.fromkeys([word, *(part for part in _PART.findall(word) if part[1:])])
    return [form for part in parts for form in (*_cased(part), *sorted(inflections(part)))]


def vocabulary_of(speller: Speller, history: History, turns: Sequence[Turn]) -> Node:
    said = [word.atom for turn in turns for word in turn.words]
    said += [word.atom for word in history.words]
    said += atoms(" ".join([*history.names, *(turn.name for turn in turns)]))
    words = dict.fromkeys(atom.text for atom in said if atom.is_word)
    others = (Atom(form, 0, True, True) for word in words for form in forms(word))
    root = Node()
    # Those that were said come first, and so win where two have the same subwords.
    for index, atom in enumerate([*said, *others, *_FREE]):
        node = root
        for id in speller.of(atom):
            node = node.following.get(id) or node.following.setdefault(id, Node())
        node.atom = node.atom or atom
        if index < len(said) and UNKNOWN in speller.of(atom):
            node.is_ambiguous |= atom.text.lower() != node.atom.text.lower()
    return root


def subwords(node: Node) -> set[int]:
    return set(node.following).union(*map(subwords, node.following.values()))


def can_spell(root: Node, ids: Ids) -> bool:
    """Whether these are the subwords of one word."""
    node: Node | None = root
    for id in ids:
        node = node and node.following.get(id)
    return bool(node and node.atom)
