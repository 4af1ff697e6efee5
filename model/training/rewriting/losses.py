"""What the editor learns from its examples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dialcoref.model.network.editor import EditorNetwork
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.rewriting.released.script import ARTICLES, LINKS
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.rewriting.examples import IGNORED, Example

_TERM_WEIGHT, _WORDING_WEIGHT = 0.4, 0.5
_TYPICAL_SUBWORDS = 70


def _term_loss(network: EditorNetwork, example: Example, logits: Tensor) -> Tensor:
    """A term is restored if any of its words is, so its logit is the soft maximum of theirs."""
    has_term = np.zeros((len(example.terms), len(logits)), dtype=np.bool_)
    for row, words in enumerate(example.terms):
        has_term[row, words] = True
    pooled = torch.where(network.tensor(has_term), logits, BARRED).logsumexp(dim=1)
    restored = network.tensor(example.restored)
    return functional.binary_cross_entropy_with_logits(pooled, restored, reduction="sum")


def _pointer_loss(network: EditorNetwork, example: Example, read: dict[str, Tensor]) -> Tensor:
    tensor, steps = network.tensor, example.steps
    rows = (tensor(column).long() for column in example.rows)
    choices, links, articles, lower_case = network.pointer(
        read["gaps"], read["choices"], read["prior"], *rows
    )
    right = np.zeros(choices.shape, dtype=np.bool_)
    for row, step in enumerate(steps):
        right[row, step.choices] = True
    choosing = choices.logsumexp(1) - choices.masked_fill(~tensor(right), BARRED).logsumexp(1)
    linking = functional.cross_entropy(
        links, tensor([LINKS.index(s.link) for s in steps]), reduction="sum"
    )
    determining = functional.cross_entropy(
        articles, tensor([ARTICLES.index(s.article) for s in steps]), reduction="sum"
    )
    casing = functional.binary_cross_entropy_with_logits(
        lower_case,
        tensor([float(bool(step.lower_case)) for step in steps]),
        weight=tensor([float(step.lower_case is not None) for step in steps]),
        reduction="sum",
    )
    # The function words of a paraphrase do not fit the turn as it was typed.
    loss: Tensor = (
        choosing.sum() + _WORDING_WEIGHT * example.is_exact * (linking + determining) + casing
    )
    return loss


def _loss(network: EditorNetwork, example: Example, hidden: Tensor) -> Tensor:
    given = {
        name: network.tensor(array)
        for name, array in example.given._asdict().items()
        if array is not None
    }
    given["span_cues"] = given["span_cues"].long()
    read = network.reader.named_outputs(hidden, *given.values())
    needy = network.tensor([float(example.is_needy)])
    loss = functional.binary_cross_entropy_with_logits(read["need_logit"], needy)
    loss = loss + functional.cross_entropy(
        read["action_logits"],
        network.tensor(example.actions),
        ignore_index=IGNORED,
        reduction="sum",
    )
    loss = loss + _TERM_WEIGHT * _term_loss(network, example, read["term_logits"])
    return loss + _pointer_loss(network, example, read) if example.steps else loss


class EditorRun(Run):
    network: EditorNetwork

    def __init__(
        self, network: EditorNetwork, stage: Stage, steps: Sequence[Sequence[Example]], seed: int
    ) -> None:
        super().__init__(network, stage, steps, seed)
        self._steps, self._typical_examples = steps, max(1, stage.step_subwords / _TYPICAL_SUBWORDS)

    def loss(self) -> Tensor:
        """About that of one turn."""
        network, examples = self.network, self._steps[self.done]
        encoded = network.encoder([network.tensor(example.ids) for example in examples])
        losses = [_loss(network, *pair) for pair in zip(examples, encoded, strict=True)]
        return torch.stack(losses).sum() / self._typical_examples
