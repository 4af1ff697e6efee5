"""Runs a torch network behind the same interface as ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from model.backend import Backend, Floats, LinkInput, Ranking, SpanInput
from model.network.network import Network
from model.windows import Integers


class TorchBackend(Backend):
    batch_subwords = 1024

    def __init__(self, network: Network) -> None:
        self._network = network.eval()

    @torch.no_grad()
    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        hidden = self._network.encoder([self._network.tensor(ids) for ids in windows])
        return [states.cpu().numpy() for states in hidden]

    @torch.no_grad()
    def score_spans(self, given: SpanInput) -> Floats:
        logits: Floats = self._network.spans(*map(self._network.tensor, given)).cpu().numpy()
        return logits

    @torch.no_grad()
    def rank(self, given: LinkInput) -> Ranking:
        outputs = self._network.links(*map(self._network.tensor, given))
        return Ranking(*(output.cpu().numpy() for output in outputs))
