"""The probability that a text is right: a logistic model over the generator's probabilities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import log, log1p

import numpy as np

from dialcoref.model.ranking.decoding import sigmoid
from dialcoref.model.rewriting.choice import Choice
from dialcoref.model.rewriting.result import NEEDING_NOTHING, Kind

_CERTAIN = 1e-3
_MOST_LOST = 2


def _odds(probability: float) -> float:
    clipped = min(max(probability, _CERTAIN), 1 - _CERTAIN)
    return log(clipped / (1 - clipped))


def left_alone(kinds: Mapping[Kind, float], terms: int) -> list[float]:
    """1 for the intercept, the log odds that the turn needs nothing, and how much it says."""
    return [1.0, _odds(sum(kinds[kind] for kind in NEEDING_NOTHING)), log1p(terms)]


def edited(kinds: Mapping[Kind, float], terms: int, choice: Choice) -> list[float]:
    """The same for a rewrite, and whether it drops words of the turn."""
    odds = _odds(choice.support), _odds(kinds["follow_up"])
    return [1.0, *odds, log1p(terms), min(choice.lost, _MOST_LOST)]


def probability_right(evidence: Sequence[float], weights: Sequence[float]) -> float:
    """Never quite 1, so that the threshold 1 makes every turn `unsure`."""
    return min(float(sigmoid(np.dot(weights, evidence))), 1 - _CERTAIN)
