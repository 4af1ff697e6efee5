"""Fits the rewriter's confidence to how often it is right on dev."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from scipy.optimize import minimize

from dialcoref.model.rewriting.confidence import probability_right
from dialcoref.model.rewriting.generator import Writing
from dialcoref.model.rewriting.result import UNSURE_KINDS
from dialcoref.model.store.manifest import GeneratorCalibration
from dialcoref.model.training.rewriter.measure import Case

# Holds the weights near their earlier values, so that a small dev set cannot do harm.
_PULL = 2.0
_FOLDS = 5


class Judged(NamedTuple):
    chat: str
    is_edited: bool
    evidence: list[float]
    """Empty where the verdict is `unsure` at any threshold."""
    is_right: bool
    needs_repair: bool

    def confidence(self, calibration: GeneratorCalibration) -> float:
        weights = calibration.edited if self.is_edited else calibration.left_alone
        return probability_right(self.evidence, weights) if self.evidence else 0.0


def judged(case: Case, work: Writing) -> Judged:
    rewrite = work.result(0, 0)
    is_weighed = work.kinds and rewrite.kind not in UNSURE_KINDS and not work.turn.passed_over
    evidence = work.evidence if is_weighed else []
    is_right = case.is_right(rewrite.text)
    return Judged(case.chat_id, rewrite.changed, evidence, is_right, case.needs_repair)


def _fitted(turns: Sequence[Judged], earlier: Sequence[float]) -> list[float]:
    table = np.reshape([turn.evidence for turn in turns], (-1, len(earlier)))
    signs = np.where([turn.is_right for turn in turns], 1, -1)

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp(0, -signs * (table @ weights)).sum()
        return float(misfit + _PULL * np.square(weights - earlier).sum())

    return [round(float(weight), 4) for weight in minimize(loss, earlier).x]


def fit(turns: Sequence[Judged], earlier: GeneratorCalibration) -> GeneratorCalibration:
    fitted = {
        name: _fitted([t for t in turns if t.evidence and t.is_edited == is_edited], own)
        for name, is_edited, own in (
            ("left_alone", False, earlier.left_alone),
            ("edited", True, earlier.edited),
        )
    }
    return msgspec.convert(fitted, GeneratorCalibration)


def cross_validated(turns: Sequence[Judged], earlier: GeneratorCalibration) -> list[float]:
    """Each turn's confidence by a fit that has not seen its chat."""
    folds = [crc32(turn.chat.encode()) % _FOLDS for turn in turns]
    fits = [
        fit([turn for turn, own in zip(turns, folds, strict=True) if own != fold], earlier)
        for fold in range(_FOLDS)
    ]
    return [turn.confidence(fits[fold]) for turn, fold in zip(turns, folds, strict=True)]
