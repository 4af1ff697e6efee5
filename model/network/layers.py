"""The heads for the layers beyond identity. They read a finished resolver's vectors."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.network.encoder import Dropout
from dialcoref.model.network.head import Head, embedding
from dialcoref.model.network.network import Headed
from dialcoref.model.ranking.layers.inputs import (
    BRIDGE_FEATURE_SIZES,
    DEIXIS_FEATURE_SIZES,
    HEAD_PLACES,
    SENTENCES_BACK,
    BridgeInput,
    DeixisInput,
    HeadInput,
)
from dialcoref.model.ranking.memory import BARRED
from dialcoref.ua_format.layers import ENTITY_TYPES

_WIDTH = 64


class Namer(Head):
    """Scores each word of a mention as its head, and gives the type that this head would mean."""

    OUTPUTS = ("head_logits", "type_logits")

    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.dropout = Dropout(0.15)
        self.roles = nn.Linear(encoder_width, 3 * _WIDTH)
        self.from_start = embedding(HEAD_PLACES, _WIDTH, 0.3)
        self.from_end = embedding(HEAD_PLACES, _WIDTH, 0.3)
        self.deeper = nn.Linear(_WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, 1)
        self.types = nn.Linear(encoder_width, len(ENTITY_TYPES))
        self.types_in_mention = nn.Linear(_WIDTH, len(ENTITY_TYPES))

    def example(self, size: int) -> HeadInput:
        words = np.zeros((size + 1, self.roles.in_features), np.float32)
        return HeadInput(words, *[np.arange(size)] * 3)

    def forward(
        self, words: Tensor, word: Tensor, first: Tensor, last: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[options] and [options, types]"""
        words = self.dropout(words)
        own, opening, closing = self.roles(words).split(_WIDTH, dim=1)
        places = self.from_start((word - first).clamp(max=HEAD_PLACES - 1))
        places = places + self.from_end((last - word).clamp(max=HEAD_PLACES - 1))
        joint = functional.gelu(own[word] + opening[first] + closing[last] + places)
        joint = joint + functional.gelu(self.deeper(joint))
        return self.head(joint)[:, 0], self.types(words)[word] + self.types_in_mention(joint)


class Bridger(Head):
    """Ranks earlier mentions as the anchor. The anaphor decides how much each feature counts."""

    OUTPUTS = ("logits",)

    def __init__(self, encoder_width: int, mention_width: int) -> None:
        super().__init__()
        values = sum(BRIDGE_FEATURE_SIZES.values())
        self.dropout = Dropout(0.3)
        self.anaphor = nn.Linear(mention_width + 2 * encoder_width, _WIDTH)
        self.query = nn.Linear(mention_width, _WIDTH)
        self.key = nn.Linear(mention_width, _WIDTH)
        self.from_anaphor = nn.Linear(_WIDTH, _WIDTH)
        self.weights = nn.Linear(_WIDTH, values)
        self.needs_none = nn.Linear(_WIDTH, 1)
        nn.init.zeros_(self.weights.weight)
        self.needs_none.bias.data.fill_(6.0)

    def example(self, size: int) -> BridgeInput:
        return BridgeInput(
            np.zeros((size, self.anaphor.in_features), np.float32),
            np.zeros((size + 2, self.key.in_features), np.float32),
            np.zeros((size, len(BRIDGE_FEATURE_SIZES) * (size + 2)), np.int64),
            np.ones((size, size + 2), np.bool_),
        )

    def forward(
        self, anaphors: Tensor, candidates: Tensor, features: Tensor, allowed: Tensor
    ) -> Tensor:
        """[anaphors, 1 + candidates]: no anchor, then each candidate."""
        anaphors = self.dropout(anaphors)
        hidden = self.dropout(functional.gelu(self.anaphor(anaphors)))
        query = self.query(anaphors[:, : self.query.in_features]) + self.from_anaphor(hidden)
        affinity = query @ self.key(self.dropout(candidates)).T * _WIDTH**-0.5
        # Scaled up because a lone weight moves by only the learning rate in a step.
        weights = self.weights(hidden) + self.weights.bias * 4
        prior = weights.gather(1, features).view(features.shape[0], len(BRIDGE_FEATURE_SIZES), -1)
        scores = (affinity + prior.sum(dim=1)).masked_fill(~allowed, BARRED)
        return torch.cat([self.needs_none(hidden), scores], dim=1)


class DeixisRanker(Head):
    """Ranks the latest sentences as what a word stands for."""

    OUTPUTS = ("logits",)

    def __init__(self, encoder_width: int, mention_width: int) -> None:
        super().__init__()
        self.dropout = Dropout(0.3)
        self.anaphor = nn.Linear(mention_width + encoder_width, 2 * _WIDTH)
        self.sentence = nn.Linear(encoder_width, 2 * _WIDTH)
        self.features = embedding(sum(DEIXIS_FEATURE_SIZES.values()), _WIDTH, 0.3)
        self.score = nn.Linear(_WIDTH, 1)
        self.needs_none = nn.Linear(_WIDTH, 1)

    def example(self, size: int) -> DeixisInput:
        return DeixisInput(
            np.zeros((size, self.anaphor.in_features), np.float32),
            np.zeros((size + 2, self.sentence.in_features), np.float32),
            np.zeros((size, SENTENCES_BACK + 1), np.int64),
            np.zeros((size, SENTENCES_BACK + 1, len(DEIXIS_FEATURE_SIZES)), np.int64),
        )

    def forward(
        self, anaphors: Tensor, sentences: Tensor, candidates: Tensor, features: Tensor
    ) -> Tensor:
        """[anaphors, 1 + candidates]: no statement, then each candidate."""
        own, query = self.anaphor(self.dropout(anaphors)).split(_WIDTH, dim=1)
        theirs, key = self.sentence(self.dropout(sentences))[candidates].split(_WIDTH, dim=2)
        joint = functional.gelu(own[:, None] + theirs + self.features(features).sum(dim=2) * 2)
        scores = self.score(self.dropout(joint))[..., 0] + (query[:, None] * key).mean(dim=2)
        none = self.needs_none(self.dropout(functional.gelu(own)))
        return torch.cat([none, scores.masked_fill(candidates < 0, BARRED)], dim=1)


class LayerNetwork(Headed):
    def __init__(self, encoder_width: int, mention_width: int) -> None:
        super().__init__()
        self.naming = Namer(encoder_width)
        self.bridging = Bridger(encoder_width, mention_width)
        self.deixis = DeixisRanker(encoder_width, mention_width)
