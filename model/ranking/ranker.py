"""The mention-ranking engine: it reads window by window, and can take up a dialogue it has seen."""

from __future__ import annotations

import hashlib
import marshal
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from cachetools import LRUCache

from dialcoref.model.engine.findings import Finding, Resolution, assemble
from dialcoref.model.engine.protocol import Steps
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    FusionInput,
    LinkInput,
    Ranking,
    SpanInput,
)
from dialcoref.model.ranking.decoding import Link, detect_mentions, link_mentions
from dialcoref.model.ranking.features import (
    MENTION,
    Mentions,
    describe_mentions,
    name_spans,
    pair_features,
    possible_spans,
    spans_with_letters,
)
from dialcoref.model.ranking.memory import first_of_entity, mentions_to_keep, shortlist_bias
from dialcoref.model.ranking.participants import Participants
from dialcoref.model.ranking.windows import Cast, Layout, Window, WindowCutter
from dialcoref.model.store.architecture import Architecture, Decoding
from dialcoref.ua_format.document import Document, Relation

# A new turn reopens the last window, and an edited or regenerated one may reopen the one before.
_CACHED_LAST_WINDOWS = 3
_FINDING_BYTES = 1200
_ENTRY_BYTES = 2000


@dataclass(frozen=True)
class Progress:
    """All that is known after some windows. It is shared through the cache, so never changed."""

    findings: tuple[tuple[Finding, ...], ...]
    cast: Cast
    mentions: Mentions
    vectors: Floats
    next_number: int
    participants: Participants

    def size(self) -> int:
        findings = sum(map(len, self.findings)) * _FINDING_BYTES
        return _ENTRY_BYTES + findings + self.mentions.nbytes + self.vectors.nbytes


@dataclass
class Reading:
    document: Document
    unread: deque[tuple[bytes, Window]]
    progress: Progress
    remaining: int
    reused: int
    singletons: bool

    def result(self) -> Resolution:
        return assemble(self.document, chain(*self.progress.findings), self.singletons)


def _prefix_keys(document: Document, layouts: Sequence[Layout]) -> list[bytes]:
    """For each window, a hash of all that the answer depends on up to its end."""
    digest, keys = hashlib.blake2b(digest_size=20), []
    for _, body, _, _ in layouts:
        pieces = [(p.start, len(p.subwords), p.sentence, p.turn, p.speaker_name) for p in body]
        words = document.words[body[0].start : body[-1].start + len(body[-1].subwords)]
        # Version 2 writes equal values alike, whether or not they are the same object.
        digest.update(marshal.dumps((pieces, words), 2))
        keys.append(digest.digest())
    return keys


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
    ) -> None:
        self._backend, self._cutter = backend, cutter
        self._architecture, self._decoding = architecture, decoding
        self._scheme = np.array([scheme], dtype=np.int64)
        self._cache: LRUCache[bytes, Progress] = LRUCache(cache_bytes, Progress.size)
        self._cache_lock = threading.Lock()
        no_vectors = np.empty((0, architecture.mention_width), np.float32)
        self._nothing = Progress((), Cast(), np.empty(0, MENTION), no_vectors, 0, Participants())

    def begin(self, document: Document) -> Reading:
        layouts = list(self._cutter.layouts(document))
        keys = _prefix_keys(document, layouts)
        with self._cache_lock:
            known = next((n for n in range(len(keys), 0, -1) if keys[n - 1] in self._cache), 0)
            progress = self._cache[keys[known - 1]] if known else self._nothing
        lengths = [layout.subwords for layout in layouts]
        return Reading(
            document,
            deque(zip(keys[known:], map(self._cutter.window, layouts[known:]), strict=True)),
            progress,
            sum(lengths[known:]),
            sum(lengths[:known]),
            self._decoding.singletons,
        )

    def advance(self, works: Sequence[Steps]) -> int:
        readings = [work for work in works if isinstance(work, Reading)]
        self._backend.expect(window.ids for reading in readings for _, window in reading.unread)
        batch = self._batch(readings)
        encoded = self._backend.encode([window.ids for _, window in batch])
        for (reading, window), hidden in zip(batch, encoded, strict=True):
            reading.progress = self._read(reading.document, window, hidden, reading.progress)
            key, _ = reading.unread.popleft()
            reading.remaining -= len(window.ids)
            fits = reading.progress.size() <= self._cache.maxsize
            if fits and len(reading.unread) < _CACHED_LAST_WINDOWS:
                with self._cache_lock:
                    self._cache[key] = reading.progress
        return min(len(batch), len(readings))

    def _batch(self, readings: Sequence[Reading]) -> list[tuple[Reading, Window]]:
        """A window from each reading in turn, for as long as the padded batch fits the budget."""
        batch: list[tuple[Reading, Window]] = []
        longest = depth = 0
        while deep_enough := [reading for reading in readings if len(reading.unread) > depth]:
            for reading in deep_enough:
                _, window = next(islice(reading.unread, depth, None))
                longest = max(longest, len(window.ids))
                if batch and longest * (len(batch) + 1) > self._backend.batch_subwords:
                    return batch
                batch.append((reading, window))
            depth += 1
        return batch

    def _read(
        self, document: Document, window: Window, hidden: Floats, before: Progress
    ) -> Progress:
        before = replace(before, cast=before.cast.extended(window))
        if self._architecture.fusion:
            hidden = self._backend.run("fusion", FusionInput.of(window, hidden))["fused"]
        found = self._detect(document, window, hidden, before.cast)
        return self._link(document, window, hidden, found, before)

    def _detect(
        self, document: Document, window: Window, hidden: Floats, cast: Cast
    ) -> list[Finding]:
        words, max_words = document.words, self._architecture.max_mention_words
        possible = possible_spans(window, max_words) & spans_with_letters(words, window, max_words)
        given = SpanInput(
            hidden,
            window.first_subword,
            window.last_subword,
            name_spans(words, window, cast, max_words),
            self._scheme,
            possible,
        )
        logits, position = self._backend.run("spans", given)["logits"], window.words.tolist()
        return [
            Finding((position[first], position[last] + 1), probability, referring)
            for first, last, referring, probability in detect_mentions(
                logits, possible, self._decoding
            )
        ]

    def _link(
        self,
        document: Document,
        window: Window,
        hidden: Floats,
        found: Sequence[Finding],
        before: Progress,
    ) -> Progress:
        """`found` are the window's mentions in reading order, wherever they came from."""
        architecture = self._architecture
        spans = [(f.span[0], f.span[1] - 1) for f in found if f.referring]
        if not spans:
            return replace(before, findings=(*before.findings, tuple(found)))
        first, last = np.searchsorted(window.words, spans).T
        mentions = describe_mentions(document.words, window, first, last, before.next_number)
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
        links = iter(link_mentions(table, ranking, self._decoding, participants))
        linked = tuple([_linked(f, next(links)) if f.referring else f for f in found])
        kept = mentions_to_keep(table, architecture)
        return Progress(
            findings=(*before.findings, linked),
            cast=before.cast,
            mentions=table[kept],
            vectors=np.concatenate([before.vectors, ranking.vectors])[kept],
            next_number=before.next_number + len(mentions),
            participants=participants,
        )
