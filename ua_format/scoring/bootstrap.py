"""95% intervals for F1, by resampling documents."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from dialcoref.ua_format.scoring.metrics import pooled
from dialcoref.ua_format.scoring.scorer import CONLL_METRICS, Scores

SAMPLES = 2000
_SEED = 0


def _mean_f1(scores: Scores, sample: list[int], metrics: Sequence[str]) -> float:
    parts = (pooled(scores.by_document[index][name] for index in sample) for name in metrics)
    return 100 * sum(part.f1 for part in parts) / len(metrics)


def interval(
    scores: Scores, baseline: Scores | None = None, metrics: Sequence[str] = CONLL_METRICS
) -> tuple[float, float]:
    """For the score; with a `baseline` on the same documents, for its paired gain over that."""
    random, documents = Random(_SEED), range(len(scores.by_document))
    samples = (random.choices(documents, k=len(documents)) for _ in range(SAMPLES))
    values = sorted(
        _mean_f1(scores, s, metrics) - (_mean_f1(baseline, s, metrics) if baseline else 0)
        for s in samples
    )
    tail = SAMPLES // 40
    return values[tail], values[-1 - tail]
