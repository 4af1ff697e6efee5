"""What three of the methods share: gate a summary into each mention's vector, and rank again."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dialcoref.model.network.ranking_heads import Linker, Pairs, Scores
from dialcoref.model.store.architecture import Architecture

# Chains of up to 2**10 links are followed, which is more than a window has mentions.
_DOUBLINGS = 10


def by_candidate(choices: Tensor, pairs: Pairs) -> tuple[Tensor, Tensor]:
    """From [mentions, 1 + shortlisted] to starts [mentions] and links [mentions, candidates]."""
    return choices[:, 0], torch.zeros_like(pairs.rough).scatter(1, pairs.shortlist, choices[:, 1:])


def membership(starts: Tensor, links: Tensor, entities: Tensor) -> Tensor:
    """[candidates, candidates]: how likely each is in the entity that each other one starts.

    A mention is in an entity if it starts it, or links to a mention that is in it.
    """
    remembered = links.shape[1] - links.shape[0]
    position = torch.arange(links.shape[1], device=links.device)
    known = (entities[:, None] == position).float()
    reached = (links * (position < remembered)) @ known + starts[:, None] * known[remembered:]
    steps = links[:, remembered:]
    for _ in range(_DOUBLINGS):
        reached, steps = reached + steps @ reached, steps @ steps
    return torch.cat([known[:remembered], reached])


class Refining(Linker):
    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__(architecture, encoder_width)
        self.gate = nn.Linear(2 * architecture.mention_width, architecture.mention_width)

    def summaries(self, pairs: Pairs, choices: Tensor) -> Tensor:
        """[candidates, width], from the first ranking's probabilities."""
        raise NotImplementedError

    def scores(self, pairs: Pairs) -> Scores:
        first = super().scores(pairs)
        summaries = self.summaries(pairs, first.choices(pairs).softmax(dim=1))
        kept = self.gate(torch.cat([pairs.candidates, summaries], dim=1)).sigmoid()
        refined = kept * pairs.candidates + (1 - kept) * summaries
        refined = torch.where(pairs.higher_order, refined, pairs.candidates)
        return super().scores(pairs._replace(candidates=refined))
