"""How good the layers are, and which thresholds suit them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.layers import deixis_entities, deixis_links
from dialcoref.ua_format.scoring.scorer import score

THRESHOLDS = tuple(step / 40 for step in range(2, 29))


def head_accuracy(gold: Sequence[Document], found: Sequence[Document]) -> float | None:
    """In percent, over the mentions of several words that both sides have."""
    right = [
        guess.heads[span] == head
        for key, guess in zip(gold, found, strict=True)
        for span, head in key.heads.items()
        if span[1] - span[0] > 1 and span in guess.heads
    ]
    return 100 * sum(right) / len(right) if right else None


def type_accuracy(gold: Sequence[Document], found: Sequence[Document]) -> float | None:
    """In percent, over the mentions that have a type on both sides."""
    right = []
    for pair in zip(gold, found, strict=True):
        key, guess = ({s: e.type for e in d.entities if e.type for s in e.spans} for d in pair)
        right += [key[span] == guess[span] for span in key.keys() & guess.keys()]
    return 100 * sum(right) / len(right) if right else None


def bridging_f1(gold: Sequence[Document], found: Sequence[Document], least: float) -> float | None:
    sure = (
        replace(d, entities=(), bridges=tuple(b for b in d.bridges if (b.confidence or 0) > least))
        for d in found
    )
    levels = score(gold, sure).bridging
    return levels["entity"].f1 if levels else None


def deixis_f1(gold: Sequence[Document], found: Sequence[Document], least: float) -> float | None:
    def sure(document: Document) -> Document:
        links = (link for link in deixis_links(document) if (link.confidence or 0) > least)
        return document.with_entities((), deixis=deixis_entities(links))

    scores = score((replace(key, entities=()) for key in gold), map(sure, found)).deixis
    return scores.conll if scores else None


def best_threshold(measure: Callable[[float], float | None]) -> float | None:
    """Dev sets are small, so a threshold is judged together with its neighbours."""
    values = [value for value in map(measure, THRESHOLDS) if value is not None]
    if not values:
        return None
    around = [values[max(0, at - 2) : at + 3] for at in range(len(values))]
    return max(zip((sum(near) / len(near) for near in around), THRESHOLDS, strict=True))[1]
