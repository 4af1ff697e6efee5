"""A document's windows, with a cache key for each. A longer dialogue is laid out from its last."""

from __future__ import annotations

import hashlib
import marshal
import threading
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from cachetools import LRUCache

from dialcoref.model.engine.findings import Finding
from dialcoref.model.engine.given import given_mentions, leaves_referring_open
from dialcoref.model.ranking.windows import Layout, Piece, WindowCutter
from dialcoref.ua_format.document import Document

_NEW_TURNS_AT_MOST = 8
_WORD_BYTES, _ENTRY_BYTES = 300, 2000
_MARK_LENGTH = 16


class Given(NamedTuple):
    """The mentions that start in a window, if they are not to be found."""

    mentions: Sequence[Finding]
    may_not_refer: bool


class Planned(NamedTuple):
    key: bytes
    """A hash of all that the answer depends on, up to the window's end."""
    layout: Layout
    given: Given | None


def _as_typed(document: Document, piece: Piece) -> tuple[object, ...]:
    """Names and offsets are cached too, and depend on spacing and Markdown."""
    message, part, start, _, content = document.places[piece.start]
    end = document.places[piece.span[1] - 1].end
    return message, part, start, content[max(0, start - _MARK_LENGTH) : end + _MARK_LENGTH]


def _planned(document: Document, before: bytes, layout: Layout, given: Given | None) -> Planned:
    body = layout.body
    pieces = [(p.start, len(p.subwords), p.sentence, p.turn, p.speaker_name) for p in body]
    typed = [_as_typed(document, piece) for piece in body] if document.places else []
    words = document.words[body[0].start : body[-1].span[1]]
    # Version 2 writes equal values alike, whether or not they are the same object.
    read = marshal.dumps((before, pieces, words, typed, repr(given)), 2)
    return Planned(hashlib.blake2b(read, digest_size=20).digest(), layout, given)


def _given_by_window(document: Document, layouts: Sequence[Layout]) -> list[Given | None]:
    mentions, is_open = given_mentions(document), leaves_referring_open(document)
    starts = [mention.span[0] for mention in mentions]
    cuts = [0, *(bisect_left(starts, layout.body[-1].span[1]) for layout in layouts[:-1]), None]
    return [Given(mentions[cuts[n] : cuts[n + 1]], is_open) for n in range(len(layouts))]


def _turn_ends(document: Document) -> Iterator[int]:
    """In sentences, the last first."""
    sentences = document.sentences
    for end in range(len(sentences), 0, -1):
        if end == len(sentences) or sentences[end].turn != sentences[end - 1].turn:
            yield end


def _name(document: Document, sentences: int) -> Hashable:
    last = document.sentences[sentences - 1]
    return last, hash(document.words[: last.end])


class _Plan(NamedTuple):
    document: Document
    windows: list[Planned]

    def size(self) -> int:
        places = self.document.places
        texts = {places[s.start].content for s in self.document.sentences} if places else ()
        return _ENTRY_BYTES + len(self.document.words) * _WORD_BYTES + 4 * sum(map(len, texts))

    def opens(self, document: Document) -> bool:
        own = self.document
        return (
            own.words == document.words[: len(own.words)]
            and own.places == document.places[: len(own.words)]
            and own.sentences == document.sentences[: len(own.sentences)]
        )


class Planner:
    def __init__(self, cutter: WindowCutter, cache_bytes: int) -> None:
        self._cutter, self._lock = cutter, threading.Lock()
        self._plans: LRUCache[Hashable, _Plan] = LRUCache(cache_bytes, _Plan.size)

    def _earlier(self, document: Document) -> list[Planned]:
        """The windows of the same dialogue, as it was some turns ago."""
        for end in islice(_turn_ends(document), _NEW_TURNS_AT_MOST + 1):
            with self._lock:
                plan = self._plans.pop(_name(document, end), None)
            if plan and plan.opens(document):
                return plan.windows
        return []

    def plan(self, document: Document, gold_mentions: bool) -> list[Planned]:
        is_kept = bool(self._plans.maxsize and document.sentences) and not gold_mentions
        earlier = self._earlier(document) if is_kept else []
        layouts = list(self._cutter.layouts(document, last=earlier[-1].layout if earlier else None))
        given = _given_by_window(document, layouts) if gold_mentions else [None] * len(layouts)
        windows = earlier[:-1]
        for layout, own in zip(layouts, given, strict=True):
            windows.append(_planned(document, windows[-1].key if windows else b"", layout, own))
        if is_kept and len(windows) > 1:
            text = Document("", document.words, document.sentences, places=document.places)
            with self._lock, suppress(ValueError):  # It is larger than the cache.
                self._plans[_name(document, len(document.sentences))] = _Plan(text, windows)
        return windows
