"""Scores a response against a key, document by document."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, get_args

from dialcoref.ua_format.corpora.base import duplicates
from dialcoref.ua_format.document import UNTITLED, Document, Span
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.scoring import bridging, metrics
from dialcoref.ua_format.scoring.clusters import Cluster, clusters_of, non_referring_of
from dialcoref.ua_format.scoring.head_matching import aligned
from dialcoref.ua_format.scoring.metrics import Counts, pooled

Match = Literal["exact", "head"]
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
    bridging: Mapping[str, Score] | None = None
    """At the levels `recognition`, `mention` and `entity`. None if the key lacks the layer."""
    deixis: Scores | None = None


def _matches(key: set[Span], response: set[Span]) -> Counts:
    return Counts(len(key & response), len(key), len(key & response), len(response))


def _mentions(clusters: Iterable[Cluster]) -> set[Span]:
    return {span for cluster in clusters for span in cluster.spans}


def _count(
    key: Document, response: Document, singletons: bool, split: bool, match: Match = "exact"
) -> dict[str, Counts]:
    sides = [clusters_of(side, singletons=singletons, split=split) for side in (key, response)]
    if match == "head":
        matched = aligned(key, response, *map(_mentions, sides))
        sides[1] = clusters_of(matched, singletons=singletons, split=split)
    counts = {name: metrics.measure(metric, *sides) for name, metric in _CLUSTER_METRICS.items()}
    return counts | {
        "mentions": _matches(*map(_mentions, sides)),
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


def _doubts(side: str, document: Document, match: Match) -> Iterator[str]:
    doubts = list(document.source.doubts if document.source else ())
    uses = Counter(span for entity in document.entities for span in entity.spans)
    if shared := [span for span, count in uses.items() if count > 1]:
        doubts.append(f"has {duplicates(document, shared)} in different entities; each counts")
    if match == "head" and uses and not document.heads:
        doubts.append("has no heads, so first words stand for them")
    return (f"the {side}'s document {quoted(document.id)} {doubt}" for doubt in doubts)


def _total(by_document: Sequence[Mapping[str, Counts]], *names: str) -> Score:
    """The mean over those of the named counts that either side has."""
    parts = [pooled(counts[name] for counts in by_document) for name in names]
    values = [(c.recall, c.precision, c.f1) for c in parts if c.in_key or c.in_response]
    columns = zip(*values or [(0, 0, 0)], strict=True)
    return Score(*(100 * sum(column) / len(column) for column in columns))


def _scores(by_document: Sequence[Mapping[str, Counts]], names: Iterable[str]) -> Scores:
    scores = {n: _total(by_document, *(_BLANC_PARTS if n == "blanc" else (n,))) for n in names}
    conll = sum(scores[name].f1 for name in CONLL_METRICS) / len(CONLL_METRICS)
    return Scores(conll, scores, (), by_document)


def score(
    key: Iterable[Document],
    response: Iterable[Document],
    *,
    singletons: bool = True,
    split_antecedents: bool = True,
    match: Match = "exact",
) -> Scores:
    """Counts are pooled over documents. Raises `FormatError` if the two sides do not line up.

    `match="head"` with neither singletons nor split antecedents is the CorefUD scorer's default.
    The options are for identity: deixis and bridging have only one setting in the task.
    """
    if match not in get_args(Match):
        raise ValueError(f"`match` is one of {get_args(Match)}")
    identity, deixis = [], []
    warnings: list[str] = []
    for gold, guess in paired_documents(key, response):
        warnings += differing_words(gold, guess)
        warnings += [*_doubts("key", gold, match), *_doubts("response", guess, match)]
        counts = _count(gold, guess, singletons, split_antecedents, match)
        identity.append(counts | bridging.count(gold, guess, split_antecedents))
        statements, guessed = (replace(side, entities=side.deixis) for side in (gold, guess))
        deixis.append(_count(statements, guessed, singletons=True, split=True))
    scores = replace(_scores(identity, REPORTED), warnings=tuple(warnings))
    if any(counts["bridging_entity"].in_key for counts in identity):
        levels = {level: _total(identity, f"bridging_{level}") for level in bridging.LEVELS}
        scores = replace(scores, bridging=levels)
    if any(counts["mentions"].in_key for counts in deixis):
        names = (name for name in REPORTED if name != "non_referring")
        scores = replace(scores, deixis=_scores(deixis, names))
    return scores
