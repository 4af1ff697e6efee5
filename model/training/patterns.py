"""Fills patterns of dialogue from pools of words."""

from __future__ import annotations

import re
from random import Random

Lines = list[tuple[str, str]]
"""Speakers and marked texts."""

_SLOT = re.compile(r"\{(\w+?)(\d?)(?:\.(\d))?\}")


def capitalised(text: str) -> str:
    """Each sentence's first word, on both sides of a mark that opens the text."""
    for opening in (r"^\[?|[.?!] ", r"^\[[^>\]]*>"):
        text = re.sub(rf"({opening})([a-z])(?![A-Z])", lambda m: m[1] + m[2].upper(), text)
    return text


def filled(pattern: str, pools: dict[str, list[str]], random: Random) -> Lines:
    """`{city}` and `{city2}` are two draws from a pool; `{thing.1}` is a field of `a/b/c`."""
    drawn: dict[tuple[str, str], str] = {}

    def fill(slot: re.Match[str]) -> str:
        pool, draw, field = slot.groups()
        if (pool, draw) not in drawn:
            drawn[pool, draw] = random.choice([v for v in pools[pool] if v not in drawn.values()])
        return _SLOT.sub(fill, drawn[pool, draw].split("/")[int(field or 0)])

    lines = (_SLOT.sub(fill, line).partition(": ") for line in pattern.split(" // "))
    return [(speaker, capitalised(text)) for speaker, _, text in lines]
