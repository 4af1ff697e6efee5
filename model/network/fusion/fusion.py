"""Adds what the two heads predict to each word's vector."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dialcoref.model.network.fusion.roles import ROLES, RoleHead
from dialcoref.model.network.fusion.syntax import RELATIONS, SyntaxHead
from dialcoref.model.network.head import Head
from dialcoref.model.ranking.backend import FusionInput
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.store.architecture import Architecture

_HEAD_WIDTH = 256
_LABEL_WIDTH = 32


class Analysis(NamedTuple):
    arcs: Tensor  # [words, words]
    relations: Tensor  # [words, relations]
    pairs: Tensor  # [pairs, 2] an argument and a predicate in one sentence
    roles: Tensor | None  # [pairs, roles]


def attend(words: Tensor, syntax: Tensor, roles: Tensor, same_sentence: Tensor) -> Tensor:
    """Words are the queries, syntax the keys and roles the values. All are [words, width]."""
    affinity: Tensor = (words @ syntax.T * _LABEL_WIDTH**-0.5).masked_fill(~same_sentence, BARRED)
    return affinity.softmax(dim=1) @ roles


def _unchanging(inputs: int, outputs: int) -> nn.Linear:
    """Starts at zero, so that training starts from the plain vectors."""
    linear = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(linear.weight)
    return linear


class Fusion(Head):
    OUTPUTS = ("fused",)

    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__()
        self.has_roles = architecture.fusion != "syntax"
        self._attends = architecture.fusion == "attention"
        labels_width = _LABEL_WIDTH * (1 + self.has_roles)
        self.width = encoder_width + labels_width
        self.narrow = nn.Sequential(
            nn.LayerNorm(encoder_width), nn.Linear(encoder_width, _HEAD_WIDTH), nn.GELU()
        )
        self.syntax = SyntaxHead(_HEAD_WIDTH)
        self.embed_syntax = nn.Linear(2 * len(RELATIONS), _LABEL_WIDTH)
        self.from_labels = _unchanging(labels_width, encoder_width)
        if self.has_roles:
            self.roles = RoleHead(_HEAD_WIDTH)
            self.embed_roles = nn.Linear(len(ROLES) - 1, _LABEL_WIDTH)
        if self._attends:
            self.query = nn.Linear(encoder_width, _LABEL_WIDTH)
            self.from_attention = _unchanging(_LABEL_WIDTH, encoder_width)

    def example(self, size: int) -> FusionInput:
        hidden = np.zeros((2 * size + 1, self.from_labels.out_features), np.float32)
        return FusionInput(hidden, np.arange(size), np.arange(size), np.arange(size) // 3)

    def analyse(self, hidden: Tensor, first_subword: Tensor, sentence: Tensor) -> Analysis:
        words, same_sentence = self.narrow(hidden[first_subword]), sentence[:, None] == sentence
        arcs, relations = self.syntax(words, same_sentence)
        pairs, roles = same_sentence.nonzero(), None
        if self.has_roles:
            roles = self.roles(words, arcs.detach().softmax(dim=1), pairs[:, 0], pairs[:, 1])
        return Analysis(arcs, relations, pairs, roles)

    def forward(
        self, hidden: Tensor, first_subword: Tensor, last_subword: Tensor, sentence: Tensor
    ) -> Tensor:
        """[subwords, `width`]: each vector refined, and then its word's labels.

        The labels stay apart so that they reach both mentions' vectors, and so the pair scorer.
        """
        with torch.no_grad():  # The heads learn from treebanks alone.
            analysis = self.analyse(hidden, first_subword, sentence)
        own = analysis.relations.softmax(dim=1)
        syntax = labels = self.embed_syntax(torch.cat([own, analysis.arcs.softmax(1) @ own], 1))
        if analysis.roles is not None:
            # A word's roles are summed over the predicates of its sentence.
            played = analysis.roles.softmax(dim=1)[:, 1:]
            totals = played.new_zeros(own.shape[0], len(ROLES) - 1)
            totals = totals.scatter_add(0, analysis.pairs[:, :1].expand_as(played), played)
            roles = self.embed_roles(totals.clamp(max=1))
            labels = torch.cat([syntax, roles], dim=1)
        change = self.from_labels(labels)
        if self._attends:
            queries = self.query(hidden[first_subword] + change)
            same_sentence = sentence[:, None] == sentence
            change = change + self.from_attention(attend(queries, syntax, roles, same_sentence))
        position = torch.arange(hidden.shape[0], device=hidden.device)[:, None]
        word = ((position >= first_subword) & (position <= last_subword)).float()
        return torch.cat([hidden + word @ change, word @ labels], dim=1)
