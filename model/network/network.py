"""The encoder and its heads as one module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from dialcoref.model.errors import ModelError
from dialcoref.model.network.encoder import Encoder
from dialcoref.model.network.fusion.fusion import Fusion
from dialcoref.model.network.heads import Linker, SpanScorer
from dialcoref.model.network.higher_order import LINKERS
from dialcoref.model.store.architecture import Architecture
from numpy.typing import NDArray
from torch import Tensor, nn


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Encoder(architecture)
        self.fusion = Fusion(architecture, self.encoder.width) if architecture.fusion else None
        self.width = self.fusion.width if self.fusion else self.encoder.width
        self.spans = SpanScorer(architecture, self.width)
        linker = LINKERS[architecture.higher_order] if architecture.higher_order else Linker
        self.links = linker(architecture, self.width)

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def load_trained(self, tensors: Mapping[str, Tensor | NDArray[Any]]) -> None:
        names = self.trained().keys()
        if not names <= tensors.keys():
            raise ModelError("the stored tensors do not fit the architecture")
        state = {name: torch.as_tensor(tensors[name]) for name in names}
        self.load_state_dict(state, strict=False)

    def tensor(self, array: object) -> Tensor:
        """An array on the network's device."""
        return torch.tensor(array, device=self.spans.name_bonus.device)

    @torch.no_grad()
    def copy_scheme(self, source: str, target: str) -> None:
        schemes = self.architecture.schemes
        for table in (self.spans.scheme.weight, self.links.scheme.weight):
            table[schemes.index(target)] = table[schemes.index(source)]
