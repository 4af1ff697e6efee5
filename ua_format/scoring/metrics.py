"""MUC, B³, CEAF, LEA and BLANC, with partial credit for split antecedents (Paun et al., 2022).

A plural's set of members is one more mention. Key and response sets are paired one to one, and a
pair counts as a shared mention in proportion to the same metric's score between the two sets.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dialcoref.ua_format.document import Span
from dialcoref.ua_format.scoring.clusters import Cluster

Pair = tuple[int, int]
"""A key cluster and a response cluster, by index."""


class Counts(NamedTuple):
    recalled: float = 0.0
    in_key: float = 0.0
    precise: float = 0.0
    in_response: float = 0.0

    @property
    def recall(self) -> float:
        return self.recalled / self.in_key if self.in_key else 0.0

    @property
    def precision(self) -> float:
        return self.precise / self.in_response if self.in_response else 0.0

    @property
    def f1(self) -> float:
        total = self.recall + self.precision
        return 2 * self.recall * self.precision / total if total else 0.0


def pooled(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


@dataclass(frozen=True)
class Comparison:
    key: Sequence[Cluster]
    response: Sequence[Cluster]
    shared: Mapping[Pair, int]
    credit: Mapping[Pair, Counts]
    """For paired sets of members."""
    of_members: bool = False

    def flipped(self) -> Comparison:
        shared = {(r, k): count for (k, r), count in self.shared.items()}
        credit = {(r, k): Counts(*c[2:], *c[:2]) for (k, r), c in self.credit.items()}
        return Comparison(self.response, self.key, shared, credit, self.of_members)

    def overlaps(self, weight: Callable[[Counts], float]) -> dict[Pair, float]:
        overlaps: dict[Pair, float] = dict(self.shared)
        for pair, counts in self.credit.items():
            overlaps[pair] = overlaps.get(pair, 0) + weight(counts)
        return overlaps


Metric = Callable[[Comparison], Counts]


def best_pairs(similarity: Mapping[Pair, float]) -> list[Pair]:
    """The one-to-one pairing with the greatest total."""
    if not similarity:
        return []
    # Imported here, because everything that reads a file would otherwise wait for SciPy.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows, columns = (1 + max(side) for side in zip(*similarity, strict=True))
    ceiling = 1 + max(similarity.values())
    # Each row also gets a column of its own, which stands for staying unpaired.
    costs = {pair: ceiling - value for pair, value in similarity.items()}
    costs |= {(row, columns + row): ceiling for row in range(rows)}
    matrix = csr_matrix((list(costs.values()), tuple(zip(*costs, strict=True))))
    paired = zip(
        *(side.tolist() for side in min_weight_full_bipartite_matching(matrix)), strict=True
    )
    return [pair for pair in paired if pair in similarity]


def _both_ways(recall: Callable[[Comparison], tuple[float, float]]) -> Metric:
    return lambda comparison: Counts(*recall(comparison), *recall(comparison.flipped()))


def _lone_matches(comparison: Comparison) -> int:
    key, response = comparison.key, comparison.response
    return sum(key[k].size == response[r].size == 1 for k, r in comparison.shared)


@_both_ways
def muc(comparison: Comparison) -> tuple[float, float]:
    found: float = sum(count - 1 for count in comparison.shared.values())
    found += sum(c.recall for pair, c in comparison.credit.items() if pair in comparison.shared)
    links = sum(cluster.size - 1 for cluster in comparison.key)
    if comparison.of_members:  # Else a set of entities mentioned once could never score.
        found += _lone_matches(comparison)
        links += sum(cluster.size == 1 for cluster in comparison.key)
    return found, links


@_both_ways
def b_cubed(comparison: Comparison) -> tuple[float, float]:
    overlaps = comparison.overlaps(lambda counts: counts.recall)
    found = sum(overlap**2 / comparison.key[k].size for (k, _), overlap in overlaps.items())
    return found, sum(cluster.size for cluster in comparison.key)


@_both_ways
def lea(comparison: Comparison) -> tuple[float, float]:
    found: float = _lone_matches(comparison)
    for pair, count in comparison.shared.items():
        size = comparison.key[pair[0]].size
        if size > 1:
            links = _links(count) + count * comparison.credit.get(pair, Counts()).recall
            found += size * links / _links(size)
    return found, sum(cluster.size for cluster in comparison.key)


def ceaf_entities(comparison: Comparison) -> Counts:
    key, response = comparison.key, comparison.response
    similarity = {
        (k, r): 2 * overlap / (key[k].size + response[r].size)
        for (k, r), overlap in comparison.overlaps(lambda counts: counts.f1).items()
    }
    total = sum(similarity[pair] for pair in best_pairs(similarity))
    return Counts(total, len(key), total, len(response))


def ceaf_mentions(comparison: Comparison) -> Counts:
    similarity = comparison.overlaps(lambda counts: counts.f1)
    total = sum(similarity[pair] for pair in best_pairs(similarity))
    key, response = (sum(c.size for c in side) for side in (comparison.key, comparison.response))
    return Counts(total, key, total, response)


def _links(mentions: float) -> float:
    return mentions * (mentions - 1) / 2


def _spans_after_members(cluster: Cluster) -> set[Span]:
    """The mentions that follow the set of members in the official scorer's hash order."""

    def hashed(span: Span) -> frozenset[int]:
        return frozenset((span[0], span[1] - 1))

    members = frozenset(tuple(map(hashed, sorted(spans))) for spans in cluster.members)
    spans = {hashed(span): span for span in sorted(cluster.spans)}
    order: list[Hashable] = list({*spans, members})
    later = set(order[order.index(members) :])
    return {span for key, span in spans.items() if key in later}


def blanc_links(comparison: Comparison) -> Counts:
    key, response = comparison.key, comparison.response
    found = 0.0
    for (k, r), count in comparison.shared.items():
        found += _links(count)
        if key[k].members and key[k].members == response[r].members:
            found += count
        elif (k, r) in comparison.credit:
            # The official scorer gives partial credit only for links that start at the set.
            linked = _spans_after_members(key[k]) & response[r].spans
            found += len(linked) * comparison.credit[k, r].f1
    in_key, in_response = (sum(_links(c.size) for c in side) for side in (key, response))
    return Counts(found, in_key, found, in_response)


def blanc_non_links(comparison: Comparison) -> Counts:
    def across(groups: Iterable[float]) -> float:
        sizes = list(groups)
        return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) / 2

    overlaps = comparison.overlaps(lambda counts: counts.f1)
    by_key: dict[int, float] = defaultdict(float)
    by_response: dict[int, float] = defaultdict(float)
    for (k, r), overlap in overlaps.items():
        by_key[k] += overlap
        by_response[r] += overlap
    found = across(by_key.values()) + across(by_response.values()) - across(overlaps.values())
    key, response = (across(c.size for c in side) for side in (comparison.key, comparison.response))
    return Counts(found, key, found, response)


def _shared(key: Sequence[Cluster], response: Sequence[Cluster]) -> Counter[Pair]:
    owner = {span: r for r, cluster in enumerate(response) for span in cluster.spans}
    return Counter((k, owner[s]) for k, c in enumerate(key) for s in c.spans if s in owner)


def _between_members(metric: Metric, key: Cluster, response: Cluster) -> Counts:
    sides = [[Cluster(spans) for spans in cluster.members] for cluster in (key, response)]
    return metric(Comparison(sides[0], sides[1], _shared(*sides), {}, of_members=True))


def _credit(
    metric: Metric, key: Sequence[Cluster], response: Sequence[Cluster]
) -> dict[Pair, Counts]:
    sides = [[Cluster(frozenset().union(*c.members)) for c in side] for side in (key, response)]
    scores = {
        (k, r): _between_members(metric, key[k], response[r])
        for k, mine in enumerate(sides[0])
        if mine.spans
        for r, theirs in enumerate(sides[1])
        if not mine.spans.isdisjoint(theirs.spans)
    }
    similarity = {pair: counts.f1 for pair, counts in scores.items() if counts.f1 > 0}
    return {pair: scores[pair] for pair in best_pairs(similarity)}


def measure(metric: Metric, key: Sequence[Cluster], response: Sequence[Cluster]) -> Counts:
    return metric(Comparison(key, response, _shared(key, response), _credit(metric, key, response)))


def split_antecedents(key: Sequence[Cluster], response: Sequence[Cluster]) -> Counts:
    """LEA over the sets of members alone."""
    paired = pooled(_credit(lea, key, response).values())
    in_key, in_response = (sum(len(m) for c in side for m in c.members) for side in (key, response))
    return Counts(paired.recalled, in_key, paired.precise, in_response)
