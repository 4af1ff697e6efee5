"""Calls saved against turns that differ, at each threshold. Shares are in percent."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from scipy.special import betaincinv

from dialcoref.model.rewriting.result import is_unsure
from dialcoref.service.evaluation.comparison import Comparison

_STEPS = 20


class Point(Struct, frozen=True):
    unsure_below: float
    saved: float
    """Of all turns, those that are not `unsure`."""
    wrong: float
    """Of the saved turns, those that differ."""
    wrong_at_most: float
    """The upper end of Clopper and Pearson's 95% interval."""


class Report(Struct, kw_only=True):
    model: str
    turns: int
    bad_lines: int
    unsure_below: float
    saved: float
    wrong: float
    wrong_at_most: float
    max_wrong: float
    recommended: Point | None
    """It saves most, of the thresholds that keep to `max_wrong`."""
    curve: list[Point]
    worst: list[Comparison]


def _saved(turns: Sequence[Comparison], threshold: float) -> list[Comparison]:
    return [turn for turn in turns if not is_unsure(turn.confidence, turn.kind, threshold)]


def _counts(turns: Sequence[Comparison], threshold: float) -> tuple[int, int]:
    saved = _saved(turns, threshold)
    return len(saved), sum(turn.differs for turn in saved)


def _point(turns: Sequence[Comparison], threshold: float) -> Point:
    saved, wrong = _counts(turns, threshold)
    at_most = float(betaincinv(wrong + 1, saved - wrong, 0.975)) if wrong < saved else 1.0
    shares = saved / len(turns), wrong / max(1, saved), at_most
    return Point(threshold, *(round(100 * share, 1) for share in shares))


def _recommended(turns: Sequence[Comparison], max_wrong: float) -> Point | None:
    for threshold in sorted({turn.confidence for turn in turns}):
        saved, wrong = _counts(turns, threshold)
        if saved and 100 * wrong <= max_wrong * saved:
            return _point(turns, threshold)
    return None


def report(
    model: str,
    turns: Sequence[Comparison],
    bad_lines: int,
    unsure_below: float,
    max_wrong: float,
    most_worst: int,
) -> Report:
    now, recommended = _point(turns, unsure_below), _recommended(turns, max_wrong)
    thresholds = {step / _STEPS for step in range(_STEPS + 1)} | {unsure_below}
    thresholds |= {recommended.unsure_below} if recommended else set()
    wrong = [turn for turn in _saved(turns, unsure_below) if turn.differs]
    return Report(
        model=model,
        turns=len(turns),
        bad_lines=bad_lines,
        unsure_below=unsure_below,
        saved=now.saved,
        wrong=now.wrong,
        wrong_at_most=now.wrong_at_most,
        max_wrong=max_wrong,
        recommended=recommended,
        curve=[_point(turns, threshold) for threshold in sorted(thresholds)],
        worst=sorted(wrong, key=lambda turn: -turn.confidence)[:most_worst],
    )
