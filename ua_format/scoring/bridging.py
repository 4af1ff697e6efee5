"""Bridging at the official scorer's three levels. An anaphor has one anchor."""

from __future__ import annotations

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.scoring.clusters import clusters_of
from dialcoref.ua_format.scoring.metrics import Counts

LEVELS = ("recognition", "mention", "entity")


def count(key: Document, response: Document, split: bool) -> dict[str, Counts]:
    gold, found = ({b.anaphor: b.anchor for b in side.bridges} for side in (key, response))
    clusters = clusters_of(key, singletons=True, split=split) if gold and found else []
    owner = {span: cluster for cluster in clusters for span in cluster.spans}
    anchors = [(gold[anaphor], anchor) for anaphor, anchor in found.items() if anaphor in gold]
    right = (
        len(anchors),
        sum(theirs == ours for theirs, ours in anchors),
        sum(theirs == ours or owner.get(theirs, 0) is owner.get(ours) for theirs, ours in anchors),
    )
    return {
        f"bridging_{level}": Counts(hits, len(gold), hits, len(found))
        for level, hits in zip(LEVELS, right, strict=True)
    }
