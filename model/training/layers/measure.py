"""How good the layers are, and which thresholds suit them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import mean

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.layers import deixis_entities, deixis_links
from dialcoref.ua_format.scoring import bridging
from dialcoref.ua_format.scoring.metrics import pooled
from dialcoref.ua_format.scoring.scorer import score

# F1 can favour even less, but a link that the head itself so doubts is of no use to a reader.
THRESHOLDS = tuple(step / 40 for step in range(4, 29))
_ABOUT_AS_GOOD = 0.98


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
    def sure(document: Document) -> Document:
        bridges = tuple(b for b in document.bridges if (b.confidence or 0) > least)
        return replace(document, bridges=bridges)

    # The whole scorer would spend its time on identity.
    pairs = zip(gold, map(sure, found), strict=True)
    counts = pooled(bridging.count(*pair, split=True)["bridging_entity"] for pair in pairs)
    return 100 * counts.f1 if counts.in_key else None


def deixis_f1(gold: Sequence[Document], found: Sequence[Document], least: float) -> float | None:
    def sure(document: Document) -> Document:
        links = (link for link in deixis_links(document) if (link.confidence or 0) > least)
        return document.with_entities((), deixis=deixis_entities(links))

    scores = score((replace(key, entities=()) for key in gold), map(sure, found)).deixis
    return scores.conll if scores else None


def best_threshold(measure: Callable[[float], float | None]) -> float | None:
    """The highest that is about as good as the best, since a wrong link is worse than none.

    Labels are few, so a threshold is judged together with its neighbours.
    """
    values = [value for value in map(measure, THRESHOLDS) if value is not None]
    if not values:
        return None
    smoothed = [mean(values[max(0, at - 1) : at + 2]) for at in range(len(values))]
    enough = _ABOUT_AS_GOOD * max(smoothed)
    if not enough:
        return None
    return max(t for t, value in zip(THRESHOLDS, smoothed, strict=True) if value >= enough)
