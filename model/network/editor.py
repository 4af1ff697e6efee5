"""The rewriter's network: one head marks where a turn needs words, one points at them."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.network.encoder import Dropout, Encoder
from dialcoref.model.network.head import Head, embedding
from dialcoref.model.network.network import Headed
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.rewriting.released import script
from dialcoref.model.rewriting.released.cues import PAIR_CUES, SPAN_CUES, WORD_CUES
from dialcoref.model.store.architecture import EditorArchitecture
from dialcoref.model.store.pretrained import Checkpoint

_ATTENTION_HEADS = 4
# A lone weight moves by only the learning rate in a step, so those of cues are scaled up.
_CUE_GAIN = 10


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, outputs))


class _Mixer(nn.Module):
    """One layer of attention, so that each word learns of the others' cues."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.before_attention, self.before_feeding = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = _perceptron(width, 2 * width, width)

    def forward(self, words: Tensor) -> Tensor:  # [words, width]
        head_width = self.width // _ATTENTION_HEADS
        projected = self.project(self.before_attention(words))
        queries, keys, values = projected.view(-1, 3, _ATTENTION_HEADS, head_width).permute(
            1, 2, 0, 3
        )
        weights = (queries @ keys.transpose(1, 2) * head_width**-0.5).softmax(dim=2)
        words = words + self.mix((weights @ values).transpose(0, 1).flatten(1))
        result: Tensor = words + self.feed(self.before_feeding(words))
        return result


class Reader(Head):
    """Scores each action at each gap, and gives the vectors that the pointer chooses among."""

    OUTPUTS = ("need_logit", "action_logits", "term_logits", "gaps", "choices", "prior")

    def __init__(self, encoder_width: int, width: int) -> None:
        super().__init__()
        self.dropout = Dropout(0.1)
        self.from_first = nn.Linear(encoder_width, width)
        self.from_last = nn.Linear(encoder_width, width, bias=False)
        self.word_cues = embedding(sum(WORD_CUES.values()), width, 0.1)
        self.mixer = _Mixer(width)
        self.norm = nn.LayerNorm(width)
        self.is_restored = _perceptron(width, width, 1)
        self.edges = nn.Parameter(torch.randn(2, width) * 0.5)
        self.gap = nn.Linear(2 * width, width)
        self.action = nn.Linear(width, script.ACTIONS)
        self.action.bias.data[script.KEEP] = 5.0
        self.ends_replacement = nn.Linear(width, 1)
        self.need = _perceptron(2 * width, width, 1)
        self.opening, self.closing, self.inside = (nn.Linear(width, width) for _ in range(3))
        self.span_cues = embedding(sum(SPAN_CUES.values()), width, 0.1)
        self.span_cue_scores = embedding(sum(SPAN_CUES.values()), 1, 0.001)
        self.no_span = nn.Parameter(torch.randn(script.FIRST_SPAN, width) * 0.5)
        self.term_weight = nn.Parameter(torch.tensor([0.02]))
        self.choice_score = nn.Linear(width, 1)

    def example(self, size: int) -> script.ReaderInput:
        words, spans = np.arange(size + 3), np.arange(size + 1)
        return script.ReaderInput(
            hidden=np.zeros((2 * size, self.from_first.in_features), np.float32),
            first_subword=words,
            last_subword=words,
            word_cues=np.zeros((len(words), len(WORD_CUES)), np.int64),
            turn=words[-size + 1 :],
            span_first=spans,
            span_last=spans,
            span_cues=np.zeros((len(spans), len(SPAN_CUES)), np.int64),
            allowed=np.ones((size, script.ACTIONS), np.bool_),
        )

    def forward(
        self,
        hidden: Tensor,
        first_subword: Tensor,
        last_subword: Tensor,
        word_cues: Tensor,
        turn: Tensor,
        span_first: Tensor,
        span_last: Tensor,
        span_cues: Tensor,
        allowed: Tensor,
    ) -> tuple[Tensor, ...]:
        hidden = self.dropout(hidden)
        words = self.from_first(hidden[first_subword]) + self.from_last(hidden[last_subword])
        words = self.norm(self.mixer(words + self.word_cues(word_cues).sum(dim=1)))
        term_logits = self.is_restored(words)[:, 0]

        asked = words[turn]
        left, right = torch.cat([self.edges[:1], asked]), torch.cat([asked, self.edges[1:]])
        gaps = functional.gelu(self.gap(torch.cat([left, right], dim=1)))
        need_logit = self.need(torch.cat([asked.mean(dim=0), gaps.amax(dim=0)])[None])[0]

        # Sums over a span are differences of running sums.
        summed = torch.cat([self.inside(words), term_logits[:, None].clamp(-4, 4)], dim=1)
        running = torch.cat([torch.zeros_like(summed[:1]), summed.cumsum(dim=0)])
        totals = running.index_select(0, span_last + 1) - running.index_select(0, span_first)
        means = totals / (span_last + 1 - span_first)[:, None]
        spans = (
            self.opening(words).index_select(0, span_first)
            + self.closing(words).index_select(0, span_last)
            + means[:, :-1]
            + self.span_cues(span_cues).sum(dim=1)
        )
        choices = functional.gelu(torch.cat([self.no_span, spans]))
        cued = self.span_cue_scores(span_cues).sum(dim=(1, 2)) + means[:, -1] * self.term_weight
        prior = self.choice_score(choices)[:, 0]
        prior = prior + torch.cat([torch.zeros_like(self.no_span[:, 0]), cued * _CUE_GAIN])
        return need_logit, self._actions(gaps, allowed), term_logits, gaps, choices, prior

    def _actions(self, gaps: Tensor, allowed: Tensor) -> Tensor:
        """[gaps, actions]: a replacement is scored at both of its ends."""
        closing = self.ends_replacement(gaps)[:, 0]
        closing = torch.cat([closing, closing.new_zeros(script.MOST_REPLACED)])
        position = torch.arange(gaps.shape[0], device=gaps.device)[:, None]
        ends = closing[position + torch.arange(1, script.MOST_REPLACED + 1, device=gaps.device)]
        logits: Tensor = self.action(gaps) + torch.cat([torch.zeros_like(ends[:, :2]), ends], dim=1)
        return logits.masked_fill(~allowed, BARRED)


class Pointer(Head):
    """Scores an edit's next choice, and the function words that go before the one `chosen`."""

    OUTPUTS = ("choice_logits", "link_logits", "article_logits", "lower_case_logit")

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.action = embedding(script.ACTIONS, width, 0.3)
        self.state = nn.Linear((2 + script.MOST_PIECES) * width, width)
        self.query = nn.Linear(width, width)
        self.pair_cues = embedding(sum(PAIR_CUES.values()), 1, 0.001)
        self.trust = nn.Linear(width, len(PAIR_CUES))
        self.around = _perceptron(2 * width, width, len(script.LINKS) + len(script.ARTICLES) + 1)

    def example(self, size: int) -> script.PointerInput:
        rows, choices = np.ones(size - 3, np.int64), size + 2
        return script.PointerInput(
            gaps=np.zeros((size, self.width), np.float32),
            choices=np.zeros((choices, self.width), np.float32),
            prior=np.zeros(choices, np.float32),
            gap=rows,
            action=rows,
            earlier=np.zeros((len(rows), script.MOST_PIECES), np.int64),
            chosen=rows,
            pair_cues=np.zeros((len(rows), choices, len(PAIR_CUES)), np.int64),
        )

    def forward(
        self,
        gaps: Tensor,
        choices: Tensor,
        prior: Tensor,
        gap: Tensor,
        action: Tensor,
        earlier: Tensor,
        chosen: Tensor,
        pair_cues: Tensor,
    ) -> tuple[Tensor, ...]:
        ends = gaps[gap], gaps[gap + action - script.INSERT]
        so_far = functional.embedding(earlier, choices).flatten(1)
        state = functional.gelu(self.state(torch.cat([*ends, so_far], 1)) + self.action(action))
        cued = self.pair_cues(pair_cues)[..., 0] * self.trust(state).sigmoid()[:, None]
        affinity = self.query(state) @ choices.T * 4 * self.width**-0.5
        choice_logits = affinity + prior + cued.sum(dim=2) * 2 * _CUE_GAIN
        around = self.around(torch.cat([state, choices[chosen]], dim=1))
        links = len(script.LINKS)
        return choice_logits, around[:, :links], around[:, links:-1], around[:, -1]


class EditorNetwork(Headed):
    def __init__(self, trunk: Checkpoint, architecture: EditorArchitecture) -> None:
        """`trunk` is a resolver's encoder, which already knows mentions and what they refer to."""
        super().__init__()
        self.encoder = Encoder(trunk, architecture.frozen_layers, architecture.lora_rank)
        self.reader = Reader(self.encoder.width, architecture.width)
        self.pointer = Pointer(architecture.width)
