"""An encoder and its heads as one module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dialcoref.model.errors import ModelError
from dialcoref.model.network.encoder import Encoder
from dialcoref.model.network.fusion.fusion import Fusion
from dialcoref.model.network.head import Head
from dialcoref.model.network.higher_order import LINKERS
from dialcoref.model.network.ranking_heads import Linker, SpanScorer
from dialcoref.model.store.architecture import Architecture
from dialcoref.model.store.pretrained import Checkpoint

FURTHER_HEADS: dict[str, Callable[[Architecture, int], Head]] = {}
"""What `architecture.further_heads` may name. Each is given the width of a subword's vector."""


class Headed(nn.Module):
    """Every `Head` among its attributes is exported, and all that needs a gradient is trained."""

    @property
    def encoders(self) -> list[Encoder]:
        """One, or none if its heads read another network's vectors."""
        return [child for child in self.children() if isinstance(child, Encoder)]

    @property
    def heads(self) -> dict[str, Head]:
        return {name: child for name, child in self.named_children() if isinstance(child, Head)}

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
        return torch.tensor(array, device=next(self.parameters()).device)


class Network(Headed):
    """The resolver."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Encoder(
            Checkpoint(architecture.encoder), architecture.frozen_layers, architecture.lora_rank
        )
        self.fusion = Fusion(architecture, self.encoder.width) if architecture.fusion else None
        self.width = self.fusion.width if self.fusion else self.encoder.width
        self.spans = SpanScorer(architecture, self.width)
        linker = LINKERS[architecture.higher_order] if architecture.higher_order else Linker
        self.links = linker(architecture, self.width)
        for name in architecture.further_heads:
            if name not in FURTHER_HEADS:
                raise ModelError(f"`architecture.further_heads`: there is no head {name!r}")
            self.add_module(name, FURTHER_HEADS[name](architecture, self.width))

    @torch.no_grad()
    def copy_scheme(self, source: str, target: str) -> None:
        schemes = self.architecture.schemes
        for table in (self.spans.scheme.weight, self.links.scheme.weight):
            table[schemes.index(target)] = table[schemes.index(source)]
