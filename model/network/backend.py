"""Runs a torch network behind the same interface as ONNX Runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch

from dialcoref.model.network.network import Headed
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    Given,
    Outputs,
)
from dialcoref.model.ranking.windows import Integers

Encode = Callable[[Sequence[Integers]], list[Floats]]


class TorchBackend(Backend):
    batch_subwords = 1024

    def __init__(self, network: Headed, frozen: Encode | None = None) -> None:
        self._network, self._frozen = network.eval(), frozen

    @torch.no_grad()
    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        if self._frozen:
            return self._frozen(windows)
        hidden = self._network.encoders[0]([self._network.tensor(ids) for ids in windows])
        return [states.cpu().numpy() for states in hidden]

    @torch.no_grad()
    def run(self, head: str, given: Given) -> Outputs:
        tensors = map(self._network.tensor, given._asdict().values())
        outputs = self._network.heads[head].named_outputs(*tensors)
        return {name: output.cpu().numpy() for name, output in outputs.items()}
