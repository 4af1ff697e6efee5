"""Attended antecedent (Lee et al. 2018): the summary is the expected antecedent."""

from __future__ import annotations

import torch
from torch import Tensor

from dialcoref.model.network.higher_order.refining import Refining, by_candidate
from dialcoref.model.network.ranking_heads import Pairs


class AttendedAntecedent(Refining):
    def summaries(self, pairs: Pairs, choices: Tensor) -> Tensor:
        """A mention with no antecedent, or from an earlier window, stands for itself."""
        starts, links = by_candidate(choices, pairs)
        expected = starts[:, None] * pairs.mentions + links @ pairs.candidates
        return torch.cat([pairs.candidates[: pairs.remembered], expected])
