"""Scores a response against a key, document by document."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from dialcoref.ua_format.document import UNTITLED, Document, Span
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.scoring import metrics
from dialcoref.ua_format.scoring.clusters import clusters_of, non_referring_of
from dialcoref.ua_format.scoring.metrics import Counts, pooled

CONLL_METRICS = ("muc", "bcub", "ceafe")
_BLANC_PARTS = ("blanc_links", "blanc_non_links")
_CLUSTER_METRICS: dict[str, metrics.Metric] = {
    "muc": metrics.muc,
    "bcub": metrics.b_cubed,
    "ceafe": metrics.ceaf_entities,
    "ceafm": metrics.ceaf_mentions,
    "lea": metrics.lea,
    "blanc_links": metrics.blanc_links,
    "blanc_non_links": metrics.blanc_non_links,
}
REPORTED = (
    *CONLL_METRICS,
    "ceafm",
    "lea",
    "blanc",
    "mentions",
    "non_referring",
    "split_antecedents",
)


@dataclass(frozen=True)
class Score:
    """In percent."""

    recall: float
    precision: float
    f1: float


@dataclass(frozen=True)
class Scores:
    conll: float
    """The mean F1 of MUC, B³ and CEAF-e, in percent."""
    metrics: Mapping[str, Score]
    warnings: tuple[str, ...]
    by_document: Sequence[Mapping[str, Counts]]


def _matches(key: set[Span], response: set[Span]) -> Counts:
    return Counts(len(key & response), len(key), len(key & response), len(response))


def _count(key: Document, response: Document, singletons: bool, split: bool) -> dict[str, Counts]:
    sides = [clusters_of(side, singletons=singletons, split=split) for side in (key, response)]
    counts = {name: metrics.measure(metric, *sides) for name, metric in _CLUSTER_METRICS.items()}
    return counts | {
        "mentions": _matches(*({span for c in side for span in c.spans} for side in sides)),
        "non_referring": _matches(non_referring_of(key), non_referring_of(response)),
        "split_antecedents": metrics.split_antecedents(*sides),
    }


def _has_id(document: Document) -> bool:
    return document.id != UNTITLED and (document.source is None or document.source.has_id)


def paired_documents(
    key: Iterable[Document], response: Iterable[Document]
) -> Iterator[tuple[Document, Document]]:
    """Pairs by id, and those without one in order. Files in the same order are read in step."""
    responses = iter(response)
    waiting: dict[str, deque[Document]] = defaultdict(deque)

    def take(gold: Document) -> Document | None:
        while not (waiting[gold.id] or (waiting[UNTITLED] and not _has_id(gold))):
            if (following := next(responses, None)) is None:
                return None
            is_known = _has_id(following) or following.id == gold.id
            waiting[following.id if is_known else UNTITLED].append(following)
        return (waiting[gold.id] or waiting[UNTITLED]).popleft()

    for gold in key:
        if (guess := take(gold)) is None:
            other = next(chain(*waiting.values()), None)
            hint = f"; it has {quoted(other.id)}" if other else ""
            raise FormatError(f"the response lacks the document {quoted(gold.id)}{hint}")
        if len(gold.words) != len(guess.words):
            raise FormatError(
                f"the document {quoted(gold.id)} has {len(gold.words)} words in the key "
                f"and {len(guess.words)} in the response"
            )
        yield gold, guess
    for extra in chain(*waiting.values(), responses):
        raise FormatError(f"the key lacks the document {quoted(extra.id)}")


def differing_words(key: Document, response: Document) -> Iterator[str]:
    differing = [i for i, word in enumerate(key.words) if word != response.words[i]]
    if differing:
        first = differing[0]
        yield (
            f"the document {quoted(key.id)} differs in {len(differing)} of its words, first in "
            f"word {first + 1}: {quoted(key.words[first])} in the key, "
            f"{quoted(response.words[first])} in the response"
        )


def score(
    key: Iterable[Document],
    response: Iterable[Document],
    *,
    singletons: bool = True,
    split_antecedents: bool = True,
) -> Scores:
    """Counts are pooled over documents. Raises `FormatError` if the two sides do not line up."""
    by_document = []
    warnings: list[str] = []
    for gold, guess in paired_documents(key, response):
        warnings += differing_words(gold, guess)
        by_document.append(_count(gold, guess, singletons, split_antecedents))

    def total(name: str) -> Counts:
        return pooled(counts[name] for counts in by_document)

    def mean(parts: Sequence[Counts]) -> Score:
        values = [(c.recall, c.precision, c.f1) for c in parts if c.in_key or c.in_response]
        columns = zip(*values or [(0, 0, 0)], strict=True)
        return Score(*(100 * sum(column) / len(column) for column in columns))

    scores = {
        name: mean([total(part) for part in (_BLANC_PARTS if name == "blanc" else (name,))])
        for name in REPORTED
    }
    conll = sum(scores[name].f1 for name in CONLL_METRICS) / len(CONLL_METRICS)
    return Scores(conll, scores, tuple(warnings), by_document)
