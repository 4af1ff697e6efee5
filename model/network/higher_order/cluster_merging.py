"""Cluster merging (Xu and Choi 2020): entities are built while ranking, and scored themselves."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.network.ranking_heads import Linker, Pairs, Scores
from dialcoref.model.store.architecture import Architecture, Merging

_WIDTH = 96
_SIZE_BUCKETS = 6  # 1, 2–3, 4–7, … 32 or more


# A traced loop would be exported with a fixed number of turns.
@torch.jit.script_if_tracing  # type: ignore[untyped-decorator]
def entity_scores(
    vectors: Tensor,  # [candidates, width]
    entities: Tensor,  # [candidates]
    shortlist: Tensor,  # [mentions, shortlisted]
    choices: Tensor,  # [mentions, 1 + shortlisted] the pairs' logits
    order: Tensor,  # [mentions]
    hidden_weights: Tensor,  # [3 * width, width]
    size_vectors: Tensor,  # [size buckets, width]
    output_weights: Tensor,  # [width]
    by_maximum: bool,
) -> Tensor:
    """[mentions, shortlisted]: each candidate's entity, as it stood at the mention's turn."""
    remembered = vectors.shape[0] - shortlist.shape[0]
    belongs = (torch.arange(vectors.shape[0], device=vectors.device)[:, None] == entities).float()
    sizes = belongs.sum(dim=1)
    if by_maximum:
        pooled = vectors.scatter_reduce(0, entities[:, None].expand_as(vectors), vectors, "amax")
        pooled = pooled.float().reshape(-1, vectors.shape[1])  # Else the exporter loses both.
    else:
        pooled = belongs @ vectors
    scores: list[Tensor] = []
    for turn in range(order.shape[0]):
        row = order[turn : turn + 1]
        own, logits = row + remembered, choices.index_select(0, row).reshape(-1)
        theirs = entities.index_select(0, shortlist.index_select(0, row).reshape(-1))
        size, entity = sizes.index_select(0, theirs), pooled.index_select(0, theirs)
        entity = entity if by_maximum else entity / size[:, None]
        mention = vectors.index_select(0, own).expand_as(entity)
        bucket = torch.log2(size + 0.5).long().clamp(max=size_vectors.shape[0] - 1)
        hidden = torch.cat([mention, entity, mention * entity], dim=1) @ hidden_weights
        # An entity of one mention has been scored already, as a pair.
        score = functional.relu(hidden + size_vectors[bucket]) @ output_weights * (size > 1).float()
        scores.append(score)

        best = torch.cat([logits[:1], logits[1:] + score]).argmax(dim=0, keepdim=True)
        target = torch.cat([own, theirs]).index_select(0, best)
        joins = (best > 0).float()
        mine, there = pooled.index_select(0, own), pooled.index_select(0, target)
        merged = torch.maximum(there, mine) if by_maximum else there + mine * joins
        pooled = pooled.index_put((target,), merged)
        sizes = sizes.index_put((target,), sizes[target] + sizes[own] * joins)
        entities = torch.where(entities == own, target, entities)
    return torch.stack(scores).index_select(0, order.argsort())


class ClusterMerging(Linker):
    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__(architecture, encoder_width)
        self._merging: Merging = architecture.merging
        self.narrow = nn.Linear(architecture.mention_width, _WIDTH)
        self.entity_hidden = nn.Parameter(torch.randn(3 * _WIDTH, _WIDTH) * (3 * _WIDTH) ** -0.5)
        self.entity_sizes = nn.Parameter(torch.zeros(_SIZE_BUCKETS, _WIDTH))
        self.entity_output = nn.Parameter(torch.zeros(_WIDTH))

    def scores(self, pairs: Pairs) -> Scores:
        first = super().scores(pairs)
        choices = first.choices(pairs).detach()
        order = torch.arange(choices.shape[0], device=choices.device)
        if self._merging.order == "easy-first":
            order = (choices[:, 1:].amax(dim=1) - choices[:, 0]).argsort(descending=True)
        added = entity_scores(
            *(self.narrow(pairs.candidates), pairs.entities, pairs.shortlist, choices, order),
            *(self.entity_hidden, self.entity_sizes, self.entity_output),
            self._merging.pooling == "max",
        )
        return first._replace(links=first.links + added * pairs.higher_order.float())
