"""A document's entities as the metrics see them."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import TopologicalSorter

from dialcoref.ua_format.document import Document, Span

Spans = frozenset[Span]


@dataclass(frozen=True, slots=True)
class Cluster:
    spans: Spans
    members: frozenset[Spans] = frozenset()
    """The entities behind a plural. Together they count as one more mention."""

    @property
    def size(self) -> int:
        return len(self.spans) + bool(self.members)


def clusters_of(document: Document, *, singletons: bool, split: bool) -> list[Cluster]:
    entities = {entity.id: entity for entity in document.entities}
    # A member that is itself a plural stands for its own members.
    leaves: dict[str, frozenset[Spans]] = {}
    plurals = {id: entity.members for id, entity in entities.items() if entity.members and split}
    for id in TopologicalSorter(plurals).static_order():
        if id in plurals:
            leaves[id] = frozenset().union(*(leaves[member] for member in plurals[id]))
        else:
            leaves[id] = frozenset([frozenset(entities[id].spans)])

    clusters: list[Cluster] = []
    by_members: dict[frozenset[Spans], Spans] = {}
    for id, entity in entities.items():
        if entity.referring and id in plurals:
            by_members[leaves[id]] = by_members.get(leaves[id], frozenset()).union(entity.spans)
        elif entity.referring:
            clusters.append(Cluster(frozenset(entity.spans)))
    clusters += [Cluster(spans, members) for members, spans in by_members.items()]
    return [cluster for cluster in clusters if singletons or cluster.size > 1]


def non_referring_of(document: Document) -> set[Span]:
    return {entity.spans[0] for entity in document.entities if not entity.referring}
