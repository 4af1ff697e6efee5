"""The network as the rest of the package sees it: arrays in, arrays out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from model.windows import Integers

Floats = NDArray[np.float32]


class SpanInput(NamedTuple):
    hidden: Floats  # [subwords, encoder width]
    first_subword: Integers  # [words]
    last_subword: Integers  # [words]
    is_name: Integers  # [words, max words]
    scheme: Integers  # [1]
    possible: NDArray[np.bool_]  # [words, max words]


class LinkInput(NamedTuple):
    hidden: Floats  # [subwords, encoder width]
    first_subword: Integers  # [mentions]
    last_subword: Integers  # [mentions]
    form: Integers  # [mentions]
    scheme: Integers  # [1]
    remembered: Floats  # [remembered, mention width]
    features: NDArray[np.int32]  # [features, mentions, candidates]
    bias: Floats  # [mentions, candidates]
    shortlisted: NDArray[Any]  # scalar


class Ranking(NamedTuple):
    vectors: Floats  # [mentions, mention width]
    shortlist: Integers  # [mentions, shortlisted]
    start_logits: Floats  # [mentions]
    link_logits: Floats  # [mentions, shortlisted]
    member_logits: Floats  # [mentions, shortlisted]


class Backend(Protocol):
    batch_subwords: int
    """How much to pass to `encode` at once; a single window is always allowed."""

    def expect(self, windows: Iterable[Integers]) -> None:
        """These will be passed to `encode`, in this order. A backend may start on them."""

    def encode(self, windows: Sequence[Integers]) -> list[Floats]: ...

    def score_spans(self, given: SpanInput) -> Floats: ...

    def rank(self, given: LinkInput) -> Ranking: ...
