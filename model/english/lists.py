"""The items of lists, and the words that pick one of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

LAST = -1
_ORDINALS = {
    word: number
    for number, words in enumerate(
        """first/1st/former second/2nd third/3rd fourth/4th fifth/5th sixth/6th seventh/7th
        eighth/8th ninth/9th tenth/10th""".split(),
        1,
    )
    for word in words.split("/")
} | dict.fromkeys(("last", "latter", "final"), LAST)
_NUMBERS = {
    word: number
    for number, name in enumerate("one two three four five six seven eight nine ten".split(), 1)
    for word in (name, str(number))
}
_BEFORE_NUMBER = frozenset("# number no option item step point choice tip idea".split())
_NUMBERED = re.compile(r"(?<![^\s*(])(\d{1,2})[.):][*_]{0,2}[ \t]++(?=\S)")
_BULLET = re.compile(r"^[ \t]{0,1}[-*+•][ \t]++", re.MULTILINE)
_HEADING = re.compile(r"^#{2,4}[ \t]++|^(?=\*\*)", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\|(?![-:| ]++$)(?!.*+\n\|[-:| ]++$)", re.MULTILINE)


class Item(NamedTuple):
    start: int
    number: int
    is_last: bool


def _numbered(text: str) -> list[list[int]]:
    """A number counts only in a run from 1, so that "He is 2. Is that young?" is no list."""
    runs: list[list[int]] = []
    for match in _NUMBERED.finditer(text):
        if match[1] == "1":
            runs.append([match.end()])
        elif runs and int(match[1]) == len(runs[-1]) + 1:
            runs[-1].append(match.end())
    return [run for run in runs if len(run) > 1]


def list_items(text: str) -> list[Item]:
    """Numbered items; failing those bullets, table rows or headings. `start` is in code points."""
    lists = _numbered(text)
    for marker in (_BULLET, _TABLE_ROW, _HEADING):
        if not lists and len(starts := [match.end() for match in marker.finditer(text)]) > 1:
            lists = [starts]
    return [
        Item(start, number, number == len(starts))
        for starts in lists
        for number, start in enumerate(starts, 1)
    ]


def ordinals(words: Sequence[str]) -> list[int]:
    """For each word the item that it picks, `LAST`, or 0."""
    lowered = [word.lower() for word in words]
    return [
        _ORDINALS.get(word) or (_NUMBERS.get(word, 0) if before in _BEFORE_NUMBER else 0)
        for before, word in zip(["", *lowered], lowered, strict=False)
    ]


def picks(ordinal: int, item: Item) -> bool:
    return item.is_last if ordinal == LAST else ordinal == item.number
