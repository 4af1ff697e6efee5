"""Fits the rewriter's confidence to how often it is right on dev."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy.optimize import minimize

from dialcoref.model.rewriting.released.confidence import evidence
from dialcoref.model.rewriting.released.editor import Editing
from dialcoref.model.store.manifest import Calibration, Weights
from dialcoref.model.training.rewriting.measure import FollowUp

# Holds the weights near their earlier values, so that a small dev set cannot do harm.
_PULL = 2.0


def _fitted(rows: list[list[float]], right: list[bool], earlier: Weights) -> list[float]:
    table, signs = np.reshape(rows, (-1, len(earlier))), np.where(right, 1, -1)

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp(0, -signs * (table @ weights)).sum()
        return float(misfit + _PULL * np.square(weights - earlier).sum())

    return [round(float(weight), 4) for weight in minimize(loss, earlier).x]


def calibrate(
    turns: Sequence[FollowUp], works: Sequence[Editing], earlier: Calibration
) -> Calibration:
    cases = [
        (t, work, work.drafts[0])
        for t, work in zip(turns, works, strict=True)
        if len(work.drafts) == 1
    ]
    fitted = {}
    for name, is_edited in (("left_alone", False), ("edited", True)):
        own = [case for case in cases if bool(case[2].proposals) == is_edited]
        right = [turn.is_right(work.result().text) for turn, work, _ in own]
        fitted[name] = _fitted(
            [evidence(draft) for *_, draft in own], right, getattr(earlier, name)
        )
    return msgspec.convert(fitted, Calibration)
