"""The network as the rest of the package sees it: arrays in, arrays out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.ranking.windows import Integers, Window

Floats = NDArray[np.float32]
Outputs = dict[str, NDArray[Any]]


class Given(Protocol):
    """A head's inputs: a NamedTuple of arrays."""

    def _asdict(self) -> dict[str, Any]: ...


class FusionInput(NamedTuple):
    hidden: Floats  # [subwords, encoder width]
    first_subword: Integers  # [words]
    last_subword: Integers  # [words]
    sentence: Integers  # [words]

    @classmethod
    def of(cls, window: Window, hidden: Any) -> FusionInput:
        return cls(hidden, window.first_subword, window.last_subword, window.piece_of_word)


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
    entities: Integers  # [candidates] see `first_of_entity`
    higher_order: NDArray[np.bool_]  # scalar


class Ranking(NamedTuple):
    vectors: Floats  # [mentions, mention width]
    shortlist: Integers  # [mentions, shortlisted]
    start_logits: Floats  # [mentions]
    link_logits: Floats  # [mentions, shortlisted]
    member_logits: Floats  # [mentions, shortlisted]


class Heads(Protocol):
    def run(self, head: str, given: Given) -> Outputs: ...


class Backend(Heads, Protocol):
    batch_subwords: int
    """How much to pass to `encode` at once; a single window is always allowed."""

    def expect(self, windows: Iterable[Integers]) -> None:
        """These will be passed to `encode`, in this order. A backend may start on them."""
        return

    def encode(self, windows: Sequence[Integers]) -> list[Floats]: ...

    def on_host(self, hidden: Floats) -> Floats:
        """What `encode` gave may have stayed on a GPU."""
        return hidden
