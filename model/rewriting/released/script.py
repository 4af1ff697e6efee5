"""What the editor can do to a turn. Trained editors depend on these values.

At a gap between words it inserts, or replaces the words that follow. What it puts there is up to
`MOST_PIECES` spans of the history, each with a linking word and an article before it, and then a
last linking word and article. So no content word can be invented.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.windows import Integers

MOST_REPLACED, MOST_PIECES, LONGEST_SPAN = 6, 3, 14
KEEP, INSERT = 0, 1
ACTIONS = 2 + MOST_REPLACED
"""`INSERT` + n replaces n words."""
STOP, MISSING, FIRST_SPAN = 0, 1, 2
"""A choice is to stop, that what is needed is not in the excerpt, or a span."""
LINKS = (
    "",
    *"""'s , and or it that if when of in for to on at with about from by as than during after
    between is are was were do does did can could should would""".split(),
    *"what is/what are/what did/when did/when was/where did/where is/why is/who is".split("/"),
    *"how do/how do I/can I/do I/should I/if I/if we/do we/it to".split("/"),
)
ARTICLES = ("", "the", "a")


class Piece(NamedTuple):
    choice: int
    link: str = ""
    article: str = ""
    lower_case: bool = False
    """Its first word has a capital only because it opened a sentence."""


class ReaderInput(NamedTuple):
    hidden: Floats  # [subwords, encoder width]
    first_subword: Integers  # [words]
    last_subword: Integers  # [words]
    word_cues: Integers  # [words, cues]
    turn: Integers  # [turn's words] index among the words
    span_first: Integers  # [spans]
    span_last: Integers  # [spans]
    span_cues: Integers  # [spans, cues]
    allowed: NDArray[np.bool_]  # [gaps, actions]


class PointerInput(NamedTuple):
    """Each row is one step of one edit."""

    gaps: Floats  # [gaps, width]
    choices: Floats  # [choices, width]
    prior: Floats  # [choices]
    gap: Integers  # [rows]
    action: Integers  # [rows]
    earlier: Integers  # [rows, MOST_PIECES] the edit's choices so far, filled up with STOP
    chosen: Integers  # [rows] what the words around it are asked for
    pair_cues: Integers  # [rows, choices, cues]
