"""Runs the layers' heads on a window, and adds what they find to its findings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dialcoref.model.engine.findings import Finding, Relation, RelationKind
from dialcoref.model.ranking.backend import Floats, Heads
from dialcoref.model.ranking.decoding import softmax
from dialcoref.model.ranking.layers import inputs
from dialcoref.model.ranking.layers.inputs import Recent, Seen
from dialcoref.model.ranking.windows import Window
from dialcoref.model.store.manifest import LayersManifest
from dialcoref.ua_format.document import Discontinuous, Span, words_of
from dialcoref.ua_format.layers import ENTITY_TYPES

_Link = tuple[int, RelationKind, Span, float]
"""The row of a mention, and its kind of link, target and probability."""


class LayerReader:
    def __init__(self, heads: Heads, settings: LayersManifest) -> None:
        self._heads, self._settings = heads, settings

    def described(self, window: Window, words: Floats, found: Sequence[Finding]) -> list[Finding]:
        """With their heads and types."""
        given, starts, word = inputs.head_input(words, *window.locate([f.span for f in found]))
        outputs = self._heads.run("naming", given)
        scores, position = outputs["head_logits"].tolist(), window.words[word].tolist()
        best, bounds = [], [*starts.tolist(), len(scores)]
        for finding, (start, end) in zip(found, pairwise(bounds), strict=True):
            options: Sequence[int] = range(start, end)
            if isinstance(finding.span, Discontinuous):
                options = [o for o in options if position[o] in words_of(finding.span)] or options
            best.append(max(options, key=scores.__getitem__) if end - start > 1 else start)
        types = softmax(outputs["type_logits"][best])
        return [
            finding.named(
                min(position[option], finding.span[1] - 1), ENTITY_TYPES[type], confidence
            )
            for finding, option, type, confidence in zip(
                found, best, types.argmax(axis=1).tolist(), types.max(axis=1).tolist(), strict=True
            )
        ]

    def related(self, seen: Seen, recent: Recent, found: Sequence[Finding]) -> list[Finding]:
        """With their anchors and the statements that they stand for."""
        related = list(found)
        referring = [index for index, finding in enumerate(found) if finding.referring]
        # A word that stands for a statement needs no anchor.
        for row, kind, target, confidence in {
            link[0]: link for link in (*self._bridges(seen), *self._deixis(seen, recent))
        }.values():
            finding = found[referring[row]]
            relation = Relation(kind, finding.span, target, confidence)
            related[referring[row]] = finding._replace(relations=(*finding.relations, relation))
        return related

    def _bridges(self, seen: Seen) -> Iterator[_Link]:
        """An anchor is the entity whose mentions have the most probability in sum."""
        if not len(rows := inputs.bridge_anaphors(seen)):
            return
        chances = softmax(self._heads.run("bridging", inputs.bridge_input(seen, rows))["logits"])
        threshold, entities = self._settings.bridging_threshold, seen.table["entity"]
        for index in np.flatnonzero(1 - chances[:, 0] > threshold).tolist():
            votes = np.bincount(entities, chances[index, 1:])
            if votes[entity := votes.argmax()] > threshold:
                anchor = seen.table[np.argmax(chances[index, 1:] * (entities == entity))]
                span = int(anchor["start"]), int(anchor["end"])
                yield int(rows[index]), "bridges-to", span, float(votes[entity])

    def _deixis(self, seen: Seen, recent: Recent) -> Iterator[_Link]:
        if not len(rows := inputs.deixis_anaphors(seen)):
            return
        given = inputs.deixis_input(seen, rows, recent)
        chances = softmax(self._heads.run("deixis", given)["logits"])[:, 1:]
        for row, own, candidates in zip(rows.tolist(), chances, given.candidates, strict=True):
            piece = recent.pieces[candidates[own.argmax()]]
            if own.max() > self._settings.deixis_threshold and len(piece.subwords) > 1:
                yield row, "stands-for", piece.span, float(own.max())
