"""Runs a torch network behind the same interface as ONNX Runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    FusionInput,
    LinkInput,
    Ranking,
    SpanInput,
)
from dialcoref.model.ranking.windows import Integers

Encode = Callable[[Sequence[Integers]], list[Floats]]


class TorchBackend(Backend):
    batch_subwords = 1024

    def __init__(self, network: Network, frozen: Encode | None = None) -> None:
        self._network, self._frozen = network.eval(), frozen

    @torch.no_grad()
    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        if self._frozen:
            return self._frozen(windows)
        hidden = self._network.encoder([self._network.tensor(ids) for ids in windows])
        return [states.cpu().numpy() for states in hidden]

    @torch.no_grad()
    def fuse(self, given: FusionInput) -> Floats:
        assert self._network.fusion
        fused: Floats = self._network.fusion(*map(self._network.tensor, given)).cpu().numpy()
        return fused

    @torch.no_grad()
    def score_spans(self, given: SpanInput) -> Floats:
        logits: Floats = self._network.spans(*map(self._network.tensor, given)).cpu().numpy()
        return logits

    @torch.no_grad()
    def rank(self, given: LinkInput) -> Ranking:
        outputs = self._network.links(*map(self._network.tensor, given))
        return Ranking(*(output.cpu().numpy() for output in outputs))
