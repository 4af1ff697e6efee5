"""A light dependency parser on the encoder's vectors."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.ranking.memory import BARRED

RELATIONS = (
    "dep acl advcl advmod amod appos aux case cc ccomp compound conj cop csubj det discourse "
    "dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan "
    "parataxis punct reparandum root vocative xcomp"
).split()
"""Universal Dependencies' relations; any other counts as the first."""

_ARC_WIDTH = 96
_FURTHEST = 12


def offsets(words: Tensor) -> Tensor:
    """[words, words]: how far the second is from the first, as a row of a small table."""
    position = torch.arange(words.shape[0], device=words.device)
    return (position - position[:, None]).clamp(-_FURTHEST, _FURTHEST) + _FURTHEST


def offset_table(width: int) -> nn.Embedding:
    table = nn.Embedding(2 * _FURTHEST + 1, width)
    nn.init.zeros_(table.weight)
    return table


class SyntaxHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dependant = nn.Linear(width, _ARC_WIDTH)
        self.governor = nn.Linear(width, _ARC_WIDTH)
        self.reach = nn.Linear(width, 2 * _FURTHEST + 1)
        self.relate = nn.Sequential(
            nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, len(RELATIONS))
        )

    def forward(self, words: Tensor, same_sentence: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for heads [words, words], where a root is its own, and for relations."""
        arcs = self.dependant(words) @ self.governor(words).T * _ARC_WIDTH**-0.5
        arcs = arcs + self.reach(words).gather(1, offsets(words))
        arcs = arcs.masked_fill(~same_sentence, BARRED)
        governors = functional.softmax(arcs, dim=1) @ words
        return arcs, self.relate(torch.cat([words, governors], dim=1))
