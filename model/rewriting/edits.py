"""The difference between a turn and its rewrite, as changes to the message's own characters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from math import prod

from dialcoref.model.rewriting.decoding import Written
from dialcoref.model.rewriting.prompt import Word
from dialcoref.model.rewriting.result import Change
from dialcoref.model.rewriting.sources import Sources
from dialcoref.model.rewriting.spelling import Atom, Speller
from dialcoref.ua_format.document import Place

# A longer run of the user's words that a rewrite leaves out is one of their other sentences.
_LONGEST_DELETION = 6
_CLOSERS, _OPENERS = re.compile(r"[*_`~}>]*"), "*_`~{<"


def _is_spaced(before: Atom, after: Atom) -> bool:
    if before.text in "([“‘" or (before.text in "\"'" and before.is_spaced):
        return False
    if before.text in "-/" and not before.is_spaced:
        return False
    return after.is_word or after.is_spaced


def _joined(atoms: Sequence[Atom]) -> str:
    return atoms[0].text + "".join(" " * _is_spaced(a, b) + b.text for a, b in pairwise(atoms))


def _gap(before: Word | None, after: Word | None) -> str | None:
    """What lies between two words of one text."""
    if before and after and before.part == after.part:
        return before.content[before.atom.end : after.atom.start]
    return None


def _is_blank(gap: str | None) -> bool:
    return gap is not None and not gap.strip(" ")


def _runs(turn: Sequence[Word], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Only spaces lie inside a run, so replacing it takes no emoji, line break or code along."""
    for index in range(first + 1, last):
        if not _is_blank(_gap(turn[index - 1], turn[index])):
            yield first, index
            first = index
    yield first, last


def _inserted(
    before: Word | None, after: Word | None, text: str, spaced: tuple[bool, bool]
) -> tuple[Place, str]:
    if before is None:
        assert after
        at = len(after.content[: after.atom.start].rstrip(_OPENERS))
        return after.place._replace(start=at, end=at), text + " " * spaced[1]
    limit = after.atom.start if after and after.part == before.part else len(before.content)
    closers = _CLOSERS.match(before.content, before.atom.end, limit)
    at = closers.end() if closers else before.atom.end
    lacks_space = spaced[1] and not before.content[at : at + 1].isspace()
    return before.place._replace(start=at, end=at), " " * spaced[0] + text + " " * lacks_space


def _replaced(
    turn: Sequence[Word], first: int, last: int, text: str, spaced: tuple[bool, bool]
) -> tuple[Place, str]:
    before, after = (turn[n] if 0 <= n < len(turn) else None for n in (first - 1, last))
    if first == last:
        return _inserted(before, after, text, spaced)
    start, end = turn[first].atom.start, turn[last - 1].atom.end
    left, right = _gap(before, turn[first]), _gap(turn[last - 1], after)
    if not text:
        spaced = not (left and _is_blank(left)), before is not None
    if left and _is_blank(left) and not spaced[0]:
        start -= len(left)
    if right and _is_blank(right) and not spaced[1]:
        end += len(right)
    if text:
        text = " " * (left == "" and spaced[0]) + text + " " * (right == "" and spaced[1])
    return turn[first].place._replace(start=start, end=end), text


def changes(
    speller: Speller, turn: Sequence[Word], rewrite: Sequence[Written], sources: Sources
) -> list[Change]:
    """In reading order."""
    old, new = [word.atom for word in turn], [written.atom for written in rewrite]
    typed, wanted = ([speller.word(atom.text) for atom in atoms] for atoms in (old, new))
    difference = SequenceMatcher(None, typed, wanted, autojunk=False)
    found: list[Change] = []
    for tag, first, last, start, end in difference.get_opcodes():
        added, gone = new[start:end], old[first:last]
        is_recased = [a.text.lower() for a in added] == [a.text.lower() for a in gone]
        if tag == "equal" or (is_recased and first and start):
            continue
        if not added and len(gone) > _LONGEST_DELETION:
            continue
        spaced = (
            bool(added) and start > 0 and _is_spaced(new[start - 1], added[0]),
            bool(added) and end < len(new) and _is_spaced(added[-1], new[end]),
        )
        text, origins = _joined(added) if added else "", sources.of(added)
        confidence = prod(written.probability for written in rewrite[start:end])
        for run in _runs(turn, first, last):
            place, text = _replaced(turn, *run, text, spaced)
            if found and found[-1].place.part == place.part:
                place = place._replace(start=max(place.start, found[-1].place.end))
            found.append(Change(place, text, "", confidence, origins))
            text, origins = "", []
    return found
