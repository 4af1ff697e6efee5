"""Entity equalization (Kantor and Globerson 2019): the summary is the expected entity."""

from __future__ import annotations

from torch import Tensor

from dialcoref.model.network.higher_order.refining import Refining, by_candidate, membership
from dialcoref.model.network.ranking_heads import Pairs


class EntityEqualization(Refining):
    def summaries(self, pairs: Pairs, choices: Tensor) -> Tensor:
        belongs = membership(*by_candidate(choices, pairs), pairs.entities)
        # A mean, where the paper has a sum: a speaker's entity can have hundreds of mentions.
        entities = belongs.T @ pairs.candidates / (belongs.sum(dim=0)[:, None] + 1e-6)
        return belongs @ entities
