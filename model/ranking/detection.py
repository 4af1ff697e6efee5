"""A window's mentions: those that the network finds, or those that are given."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.engine.findings import Finding
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    SpanInput,
)
from dialcoref.model.ranking.decoding import (
    NON_REFERRING,
    REFERRING,
    detect_mentions,
)
from dialcoref.model.ranking.features import (
    name_spans,
    possible_spans,
    spans_clear_of_marks,
    spans_with_letters,
)
from dialcoref.model.ranking.plans import Given
from dialcoref.model.ranking.windows import Cast, Integers, Window
from dialcoref.model.store.architecture import Architecture, Decoding
from dialcoref.ua_format.document import Document


class Detector:
    def __init__(
        self, backend: Backend, architecture: Architecture, decoding: Decoding, scheme: Integers
    ) -> None:
        self._backend, self._architecture = backend, architecture
        self._decoding, self._scheme = decoding, scheme

    def mentions(
        self, document: Document, window: Window, hidden: Floats, cast: Cast, given: Given | None
    ) -> list[Finding]:
        """In reading order."""
        if given is None:
            return self._detect(document, window, hidden, cast)
        if given.may_not_refer and given.mentions:
            return self._classed(document, window, hidden, cast, given.mentions)
        return list(given.mentions)

    def _span_logits(
        self, document: Document, window: Window, hidden: Floats, cast: Cast
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Also which spans are possible."""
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
        return self._backend.run("spans", given)["logits"], possible

    def _classed(
        self,
        document: Document,
        window: Window,
        hidden: Floats,
        cast: Cast,
        mentions: Sequence[Finding],
    ) -> list[Finding]:
        """Given mentions, each as referring or not. One that cannot be scored refers."""
        logits, _ = self._span_logits(document, window, hidden, cast)
        first, last = window.locate([mention.span for mention in mentions])
        own = logits[first, np.minimum(last - first, logits.shape[1] - 1)]
        refers = (own[:, REFERRING] >= own[:, NON_REFERRING]).tolist()
        return [m._replace(referring=does) for m, does in zip(mentions, refers, strict=True)]

    def _detect(
        self, document: Document, window: Window, hidden: Floats, cast: Cast
    ) -> list[Finding]:
        logits, possible = self._span_logits(document, window, hidden, cast)
        possible = possible & spans_clear_of_marks(document.words, window, possible.shape[1])
        position = window.words.tolist()
        return [
            Finding((position[first], position[last] + 1), probability, referring)
            for first, last, referring, probability in detect_mentions(
                logits, possible, self._decoding, [document.words[word] for word in position]
            )
        ]
