"""The heads on the encoder: one finds mentions, one ranks their antecedents."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.english.lexicon import Form
from dialcoref.model.network.encoder import Dropout
from dialcoref.model.network.head import Head, embedding
from dialcoref.model.ranking.backend import LinkInput, Ranking, SpanInput
from dialcoref.model.ranking.features import PAIR_FEATURE_SIZES
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.store.architecture import Architecture

SPAN_CLASSES = 3  # no mention, referring, non-referring
_BILINEAR_WIDTH = 64
_FEATURE_WIDTH = 16
_ROUGH_WIDTH = 128


class SpanScorer(Head):
    """Classes every span of a window from its first and last subwords."""

    OUTPUTS = ("logits",)

    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__()
        width = architecture.span_width
        self.max_words = architecture.max_mention_words
        self.dropout = Dropout(0.15)
        self.opening = nn.Linear(encoder_width, width)
        self.closing = nn.Linear(encoder_width, width)
        self.length = embedding(self.max_words, width, 0.02)
        self.scheme = embedding(len(architecture.schemes), width, 0.02)
        self.classify = nn.Linear(width, SPAN_CLASSES - 1)
        self.query = nn.Linear(width, _BILINEAR_WIDTH)
        self.key = nn.Linear(width, _BILINEAR_WIDTH)
        self.name_bonus = nn.Parameter(torch.zeros(SPAN_CLASSES - 1))
        self.classify.bias.data = torch.tensor([-3.0, -5.0])

    def example(self, size: int) -> SpanInput:
        words = np.arange(size)
        return SpanInput(
            hidden=np.zeros((2 * size + 1, self.opening.in_features), np.float32),
            first_subword=words,
            last_subword=words,
            is_name=np.zeros((size, self.max_words), np.int64),
            scheme=np.zeros(1, np.int64),
            possible=words[:, None] + np.arange(self.max_words) < size,
        )

    def forward(
        self,
        hidden: Tensor,  # [subwords, encoder width]
        first_subword: Tensor,  # [words]
        last_subword: Tensor,  # [words]
        is_name: Tensor,  # [words, max_words]
        scheme: Tensor,  # [1]
        possible: Tensor,  # [words, max_words]
    ) -> Tensor:
        """Logits [first word, further words, class]. An impossible span is surely no mention."""
        hidden = self.dropout(hidden)
        opening = self.opening(hidden[first_subword]) + self.scheme(scheme)
        closing = self.closing(hidden[last_subword])
        first, extra = possible.nonzero().unbind(dim=1)  # each [spans]
        last, cell = first + extra, first * self.max_words + extra
        joint = opening.index_select(0, first) + closing.index_select(0, last) + self.length(extra)
        affinity = self.query(functional.gelu(opening)) @ self.key(functional.gelu(closing)).T
        affinity = affinity.flatten().index_select(0, first * affinity.shape[1] + last)
        logits = self.classify(functional.gelu(joint)) + affinity[:, None] * _BILINEAR_WIDTH**-0.5
        logits = logits + is_name.flatten()[cell, None].float() * self.name_bonus * 10
        table = logits.new_full((possible.flatten().shape[0], SPAN_CLASSES - 1), BARRED)
        table = table.index_put((cell,), logits).view(-1, self.max_words, SPAN_CLASSES - 1)
        return torch.cat([torch.zeros_like(table[..., :1]), table], dim=2)


class Pairs(NamedTuple):
    """A window's mentions, each against its shortlist. They are the last of the candidates."""

    candidates: Tensor  # [candidates, width]
    features: Tensor  # [features, mentions, candidates]
    rough: Tensor  # [mentions, candidates]
    shortlist: Tensor  # [mentions, shortlisted] index among the candidates
    entities: Tensor  # [candidates] the first candidate known to be of the same entity
    higher_order: Tensor  # scalar

    @property
    def remembered(self) -> int:
        return self.rough.shape[1] - self.rough.shape[0]

    @property
    def mentions(self) -> Tensor:
        return self.candidates[self.remembered :]


class Scores(NamedTuple):
    starts: Tensor  # [mentions]
    links: Tensor  # [mentions, shortlisted]
    members: Tensor  # [mentions, shortlisted]

    def choices(self, pairs: Pairs) -> Tensor:
        """[mentions, 1 + shortlisted]: starting an entity, then each link to an earlier mention."""
        own = torch.arange(pairs.rough.shape[0], device=self.links.device) + pairs.remembered
        links = self.links.masked_fill(pairs.shortlist >= own[:, None], BARRED)
        return torch.cat([self.starts[:, None], links], dim=1)


class Linker(Head):
    """Scores all candidates roughly, then a shortlist of them in full."""

    OUTPUTS = Ranking._fields

    def __init__(self, architecture: Architecture, encoder_width: int) -> None:
        super().__init__()
        width, pair_width = architecture.mention_width, architecture.pair_width
        feature_values = sum(PAIR_FEATURE_SIZES.values())
        self.dropout = Dropout(0.15)
        self.attend = nn.Linear(encoder_width, 1)
        self.project = nn.Linear(3 * encoder_width, width)
        self.form = embedding(len(Form), width, 0.02)
        self.scheme = embedding(len(architecture.schemes), width, 0.02)
        self.norm = nn.LayerNorm(width)
        self.rough_query = nn.Linear(width, _ROUGH_WIDTH)
        self.rough_key = nn.Linear(width, _ROUGH_WIDTH)
        self.rough_features = nn.Parameter(torch.zeros(feature_values))
        self.features = embedding(feature_values, _FEATURE_WIDTH, 0.3)
        self.from_features = nn.Linear(len(PAIR_FEATURE_SIZES) * _FEATURE_WIDTH, pair_width)
        self.from_mention = nn.Linear(width, pair_width)
        self.from_candidate = nn.Linear(width, pair_width)
        self.from_product = nn.Linear(width, pair_width)
        self.pair_scores = nn.Linear(pair_width, 2)  # corefers, is a member
        self.pair_scores.bias.data = torch.tensor([-2.0, -7.0])
        self.new_entity = nn.Sequential(
            nn.Linear(width, pair_width), nn.GELU(), nn.Linear(pair_width, 1)
        )

    def example(self, size: int) -> LinkInput:
        mentions, remembered = np.arange(size), size - 3
        return LinkInput(
            hidden=np.zeros((2 * size + 1, self.attend.in_features), np.float32),
            first_subword=mentions,
            last_subword=mentions,
            form=mentions,
            scheme=np.zeros(1, np.int64),
            remembered=np.zeros((remembered, self.project.out_features), np.float32),
            features=np.zeros((len(PAIR_FEATURE_SIZES), size, remembered + size), np.int32),
            bias=np.zeros((size, remembered + size), np.float32),
            shortlisted=np.array(size - 2),
            entities=np.arange(remembered + size),
            higher_order=np.array(True),
        )

    def embed(
        self,
        hidden: Tensor,  # [subwords, encoder width]
        first_subword: Tensor,  # [mentions]
        last_subword: Tensor,  # [mentions]
        form: Tensor,  # [mentions]
        scheme: Tensor,  # [1]
    ) -> Tensor:
        """[mentions, width]"""
        hidden = self.dropout(hidden)
        position = torch.arange(hidden.shape[0], device=hidden.device)
        outside = (position < first_subword[:, None]) | (position > last_subword[:, None])
        pooled = (self.attend(hidden).T + outside.float() * BARRED).softmax(dim=1) @ hidden
        joined = torch.cat([hidden[first_subword], hidden[last_subword], pooled], dim=1)
        vectors: Tensor = self.norm(self.project(joined) + self.form(form) + self.scheme(scheme))
        return vectors

    def rough_scores(self, mentions: Tensor, candidates: Tensor, features: Tensor) -> Tensor:
        """[mentions, candidates], from `features` [features, mentions, candidates]."""
        affinity = self.rough_query(mentions) @ self.rough_key(candidates).T
        prior = self.rough_features.gather(0, features.flatten().long()).view_as(features)
        # Scaled up because a lone weight moves by only the learning rate in a step.
        scores: Tensor = affinity * _ROUGH_WIDTH**-0.5 + prior.sum(dim=0) * 10
        return scores

    def scores(self, pairs: Pairs) -> Scores:
        """Logits for starting an entity, for each link and for each membership."""
        mentions, candidates, shortlist = pairs.mentions, pairs.candidates, pairs.shortlist
        chosen = pairs.features.gather(2, shortlist.expand(pairs.features.shape[0], -1, -1))
        product = mentions[:, None] * functional.embedding(shortlist, candidates)
        hidden = (
            self.from_mention(mentions)[:, None]
            + functional.embedding(shortlist, self.from_candidate(candidates))
            + self.from_product(product)
            + self.from_features(self.features(chosen.permute(1, 2, 0)).flatten(2))
        )
        logits = self.pair_scores(self.dropout(functional.gelu(hidden)))
        links = logits[..., 0] + pairs.rough.gather(1, shortlist)
        return Scores(self.new_entity(mentions)[:, 0], links, logits[..., 1])

    def forward(
        self,
        hidden: Tensor,
        first_subword: Tensor,
        last_subword: Tensor,
        form: Tensor,
        scheme: Tensor,
        remembered: Tensor,  # [remembered, width]
        features: Tensor,
        bias: Tensor,  # [mentions, candidates]
        shortlisted: Tensor,  # scalar
        entities: Tensor,
        higher_order: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Inference: the mentions' vectors, their shortlists and their `scores`."""
        mentions = self.embed(hidden, first_subword, last_subword, form, scheme)
        candidates = torch.cat([remembered, mentions])
        rough = self.rough_scores(mentions, candidates, features)
        shortlist = (rough + bias).topk(shortlisted, dim=1).indices  # type: ignore[arg-type]
        scores = self.scores(Pairs(candidates, features, rough, shortlist, entities, higher_order))
        return mentions, shortlist, *scores
