"""The mention-ranking engine: it reads window by window, and can take up a dialogue it has seen."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

import numpy as np
from cachetools import LRUCache

from dialcoref.model.engine.assembly import Assembly
from dialcoref.model.engine.findings import Finding, Relation
from dialcoref.model.engine.protocol import Steps
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    FusionInput,
    LinkInput,
    Ranking,
)
from dialcoref.model.ranking.decoding import (
    Link,
    calibrated,
    link_mentions,
)
from dialcoref.model.ranking.detection import Detector
from dialcoref.model.ranking.features import (
    MENTION,
    describe_mentions,
    pair_features,
)
from dialcoref.model.ranking.layers.inputs import Recent, Seen, word_vectors
from dialcoref.model.ranking.memory import first_of_entity, mentions_to_keep, shortlist_bias
from dialcoref.model.ranking.participants import Participants, voices
from dialcoref.model.ranking.plans import Given, Planner
from dialcoref.model.ranking.progress import Progress, Reading, Unread
from dialcoref.model.ranking.windows import Cast, Window, WindowCutter
from dialcoref.model.store.architecture import Architecture, Decoding
from dialcoref.ua_format.document import Document

# A new turn reopens the last window, and an edited or regenerated one may reopen the one before.
_CACHED_LAST_WINDOWS = 3
_PLANS_SHARE = 4


class Layers(Protocol):
    def described(
        self, window: Window, words: Floats, found: Sequence[Finding]
    ) -> list[Finding]: ...

    def related(self, seen: Seen, recent: Recent, found: Sequence[Finding]) -> list[Finding]: ...


def _linked(mention: Finding, link: Link) -> Finding:
    relations = tuple([Relation("member-of", member, mention.span) for member in link.members])
    confidence = mention.confidence * link.probability
    return Finding(mention.span, confidence, True, link.entity, relations, link.weighing)


class Ranker:
    def __init__(
        self,
        backend: Backend,
        cutter: WindowCutter,
        architecture: Architecture,
        decoding: Decoding,
        cache_bytes: int = 0,
        scheme: int = 0,
        layers: Layers | None = None,
        takes_turns: bool = False,
    ) -> None:
        """If it `takes_turns`, no document's later windows get ahead of another's next one."""
        self._windows_ahead = 1 if takes_turns else None
        self._backend, self._cutter, self._layers = backend, cutter, layers
        self._architecture, self._decoding = architecture, decoding
        self._scheme = np.array([scheme], dtype=np.int64)
        self._detector = Detector(backend, architecture, decoding, self._scheme)
        for_plans = cache_bytes // _PLANS_SHARE
        self._planner = Planner(cutter, for_plans)
        self._cache: LRUCache[bytes, Progress] = LRUCache(cache_bytes - for_plans, Progress.size)
        self._cache_lock = threading.Lock()
        no_vectors = np.empty((0, architecture.mention_width), np.float32)
        self._nothing = Progress(
            Assembly(), (), Cast(), np.empty(0, MENTION), no_vectors, 0, Participants(), Recent()
        )

    def begin(
        self, document: Document, gold_mentions: bool = False, layers: bool = True
    ) -> Reading:
        plan = self._planner.plan(document, gold_mentions)
        if not layers:  # What is found without them is cached apart.
            plan = [planned._replace(key=planned.key + b"-") for planned in plan]
        with self._cache_lock:
            known = next((n for n in range(len(plan), 0, -1) if plan[n - 1].key in self._cache), 0)
            progress = self._cache[plan[known - 1].key] if known else self._nothing
        lengths = [planned.layout.subwords for planned in plan]
        return Reading(
            document,
            deque(Unread(key, self._cutter.window(own), given) for key, own, given in plan[known:]),
            progress,
            sum(lengths[known:]),
            sum(lengths[:known]),
            self._decoding.singletons or gold_mentions,
            layers and self._layers is not None,
        )

    def advance(self, works: Sequence[Steps]) -> int:
        readings = [work for work in works if isinstance(work, Reading)]
        ahead = (islice(reading.unread, self._windows_ahead) for reading in readings)
        self._backend.expect(unread.window.ids for own in ahead for unread in own)
        batch = self._batch(readings)
        encoded = self._backend.encode([window.ids for _, window in batch])
        for (reading, window), hidden in zip(batch, encoded, strict=True):
            key, _, given = reading.unread[0]
            reading.progress = self._read(reading, window, hidden, given)
            reading.unread.popleft()
            reading.remaining -= len(window.ids)
            if len(reading.unread) < _CACHED_LAST_WINDOWS:
                reading.progress = reading.progress.assembled(reading.document)
                if reading.progress.size() <= self._cache.maxsize:
                    with self._cache_lock:
                        self._cache[key] = reading.progress
        return min(len(batch), len(readings))

    def _batch(self, readings: Sequence[Reading]) -> list[tuple[Reading, Window]]:
        """A window from each reading in turn, for as long as the padded batch fits the budget."""
        batch: list[tuple[Reading, Window]] = []
        longest = depth = 0
        while deep_enough := [reading for reading in readings if len(reading.unread) > depth]:
            for reading in deep_enough:
                window = next(islice(reading.unread, depth, None)).window
                longest = max(longest, len(window.ids))
                if batch and longest * (len(batch) + 1) > self._backend.batch_subwords:
                    return batch
                batch.append((reading, window))
            depth += 1
        return batch

    def _read(
        self, reading: Reading, window: Window, hidden: Floats, given: Given | None
    ) -> Progress:
        document, before = reading.document, reading.progress
        before, encoded = replace(before, cast=before.cast.extended(window)), hidden
        if self._architecture.fusion:
            hidden = self._backend.run("fusion", FusionInput.of(window, hidden))["fused"]
        found = self._detector.mentions(document, window, hidden, before.cast, given)
        after, found, seen = self._link(document, window, hidden, found, before)
        if (calibration := self._decoding.calibration) and given is None:
            found = [calibrated(finding, document.words, calibration) for finding in found]
        if self._layers and reading.has_layers:
            words = word_vectors(window, self._backend.on_host(encoded))
            after = replace(after, recent=before.recent.extended(window, words))
            found = self._layers.described(window, words, found) if found else found
            found = self._layers.related(seen(words), after.recent, found) if seen else found
        return replace(after, unassembled=(*before.unassembled, found))

    def _link(
        self,
        document: Document,
        window: Window,
        hidden: Floats,
        found: list[Finding],
        before: Progress,
    ) -> tuple[Progress, list[Finding], Callable[[Floats], Seen] | None]:
        """`found` are the window's mentions in reading order, wherever they came from.

        They are returned linked, with all that the layers need but the words' vectors.
        """
        architecture = self._architecture
        if not (spans := [finding.span for finding in found if finding.referring]):
            return before, found, None
        first, last = window.locate(spans)
        mentions = describe_mentions(document.words, window, first, last, before.next_number)
        mentions["start"], mentions["end"] = np.array(spans).T
        table = np.concatenate([before.mentions, mentions])
        given = LinkInput(
            hidden=hidden,
            first_subword=window.first_subword[first],
            last_subword=window.last_subword[last],
            form=mentions["form"].astype(np.int64),
            scheme=self._scheme,
            remembered=before.vectors,
            features=pair_features(mentions, table, before.cast),
            bias=shortlist_bias(len(before.mentions), len(mentions), architecture),
            shortlisted=np.array(min(architecture.ranked_candidates, len(table)), dtype=np.int64),
            entities=first_of_entity(before.mentions["entity"], len(mentions)),
            higher_order=np.array(self._decoding.higher_order),
        )
        ranking = Ranking(**self._backend.run("links", given))
        participants = Participants(before.participants)
        said = voices(document.words, window, mentions, before.cast)
        links = link_mentions(table, ranking, self._decoding, participants, said, document.words)
        unused = iter(links)
        linked = [_linked(f, next(unused)) if f.referring else f for f in found]
        vectors = np.concatenate([before.vectors, ranking.vectors])
        kept = mentions_to_keep(table, architecture)
        after = replace(
            before,
            mentions=table[kept],
            vectors=vectors[kept],
            next_number=before.next_number + len(mentions),
            participants=participants,
        )

        def seen(words: Floats) -> Seen:
            new = np.array([link.weighing.new_entity for link in links], np.float32)
            return Seen(window, words, table, vectors, given.features, ranking, new, first, last)

        return after, linked, seen
