"""Span clustering (Xu and Choi 2020): the summary attends over the entity that is decoded."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dialcoref.model.network.higher_order.refining import Refining, by_candidate, membership
from dialcoref.model.network.ranking_heads import Pairs
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.store.architecture import Architecture


class SpanClustering(Refining):
    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__(architecture, encoder_width)
        self.weigh = nn.Linear(architecture.mention_width, 1)

    def summaries(self, pairs: Pairs, choices: Tensor) -> Tensor:
        options = torch.arange(choices.shape[1], device=choices.device)
        best = (choices.argmax(dim=1, keepdim=True) == options).float()
        entity = membership(*by_candidate(best, pairs), pairs.entities).argmax(dim=1)
        apart = (entity[:, None] != entity).float() * BARRED
        summaries: Tensor = (self.weigh(pairs.candidates).T + apart).softmax(1) @ pairs.candidates
        return summaries
