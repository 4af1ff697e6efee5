"""95% intervals for CoNLL F1, by resampling documents."""

from __future__ import annotations

from random import Random

from dialcoref.ua_format.scoring.metrics import pooled
from dialcoref.ua_format.scoring.scorer import CONLL_METRICS, Scores

SAMPLES = 2000
_SEED = 0


def _conll(scores: Scores, sample: list[int]) -> float:
    parts = (pooled(scores.by_document[index][name] for index in sample) for name in CONLL_METRICS)
    return 100 * sum(part.f1 for part in parts) / len(CONLL_METRICS)


def interval(scores: Scores, baseline: Scores | None = None) -> tuple[float, float]:
    """For the score; with a `baseline` on the same documents, for its paired gain over that."""
    random, documents = Random(_SEED), range(len(scores.by_document))
    samples = (random.choices(documents, k=len(documents)) for _ in range(SAMPLES))
    values = sorted(_conll(scores, s) - (_conll(baseline, s) if baseline else 0) for s in samples)
    tail = SAMPLES // 40
    return values[tail], values[-1 - tail]
