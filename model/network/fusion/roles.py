"""A light semantic role labeller. As in Universal Propositions, a role sits on a head word."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dialcoref.model.network.fusion.syntax import offset_table, offsets

ROLES = (
    "none other ARG0 ARG1 ARG2 ARG3 ARG4 ARGM-ADJ ARGM-ADV ARGM-CAU ARGM-DIR ARGM-DIS ARGM-EXT "
    "ARGM-LOC ARGM-MNR ARGM-MOD ARGM-NEG ARGM-PRP ARGM-TMP"
).split()
NO_ROLE, OTHER_ROLE = 0, 1

_PAIR_WIDTH = 64


class RoleHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.argument = nn.Linear(width, _PAIR_WIDTH)
        self.predicate = nn.Linear(width, _PAIR_WIDTH)
        self.offset = offset_table(_PAIR_WIDTH)
        self.from_arcs = nn.Linear(3, _PAIR_WIDTH)
        self.classify = nn.Sequential(nn.GELU(), nn.Linear(_PAIR_WIDTH, len(ROLES)))
        self.no_role = nn.Parameter(torch.eye(len(ROLES))[NO_ROLE] * 5)

    def forward(self, words: Tensor, heads: Tensor, argument: Tensor, predicate: Tensor) -> Tensor:
        """Logits [pairs, roles], for any word as the predicate. `heads` are probabilities."""
        cell = argument * words.shape[0] + predicate
        # The argument is the predicate's dependant, its head or its sibling.
        arcs = torch.stack([heads, heads.T, heads @ heads.T], dim=2).flatten(0, 1)[cell]
        hidden = (
            self.argument(words).index_select(0, argument)
            + self.predicate(words).index_select(0, predicate)
            + self.offset(offsets(words).flatten()[cell])
            + self.from_arcs(arcs) * 4
        )
        logits: Tensor = self.classify(hidden) + self.no_role
        return logits
