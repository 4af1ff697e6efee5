"""A text's terms: the content words by which rewrites are compared."""

from __future__ import annotations

import re
from functools import lru_cache

STOP_WORDS = frozenset(
    """a about above after again against all also am an and any are as at be because been before
    being below besides between both but by can could d did do does doing down during each else few
    for from further had has have having he her here hers herself him himself his how i if in into
    is it its itself just ll m me more most my myself no nor not now of off on once one ones only or
    other our ours out over own re s same she should so some such t than that the their theirs them
    themselves then there these they this those through to too under until up ve very was we were
    what when where which while who whom whose why will with would you your yours""".split()
)
_RUN = re.compile("[a-z0-9]+")
_TELLING_LETTERS = 40  # Keeps the cache's keys small.


def terms(text: str) -> set[str]:
    return {run.removesuffix("s") for run in _RUN.findall(text.lower()) if run not in STOP_WORDS}


@lru_cache(maxsize=1 << 14)
def _term(word: str) -> str:
    is_function_word = word in ("n't", "n’t", "nt") or not any(map(str.isalnum, word))
    if is_function_word or word.lstrip("'’") in STOP_WORDS:
        return ""
    return word.removesuffix("s")


def term_of(word: str) -> str:
    """For one word of a document, in any script. Empty for function words and punctuation."""
    return word if word in ("US", "IT", "WHO") else _term(word[:_TELLING_LETTERS].lower())
