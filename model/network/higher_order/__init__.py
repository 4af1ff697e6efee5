"""The higher-order methods that Xu and Choi (2020) compared. Each is a kind of `Linker`."""

from __future__ import annotations

from dialcoref.model.network.higher_order.attended_antecedent import AttendedAntecedent
from dialcoref.model.network.higher_order.cluster_merging import ClusterMerging
from dialcoref.model.network.higher_order.entity_equalization import EntityEqualization
from dialcoref.model.network.higher_order.span_clustering import SpanClustering
from dialcoref.model.network.ranking_heads import Linker

LINKERS: dict[str, type[Linker]] = {
    "attended-antecedent": AttendedAntecedent,
    "entity-equalization": EntityEqualization,
    "span-clustering": SpanClustering,
    "cluster-merging": ClusterMerging,
}
