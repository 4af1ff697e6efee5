"""The generator's loss: a turn's kind, and its rewrite among the words that it may use."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from dialcoref.model.network.generator import GeneratorNetwork, Reading
from dialcoref.model.rewriting.spelling import BEGIN, START
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.rewriter.examples import Example

# A rewrite has a dozen subwords, and the kind, which decides most verdicts, only one.
_KIND_WEIGHT = 3.0
_SUBWORDS_A_TURN = 50
_UNTAUGHT = -100


def generator_loss(network: GeneratorNetwork, step: Sequence[Example]) -> Tensor:
    readings = [
        Reading(
            example.history,
            [target.turn for target in example.targets],
            [(START, *(BEGIN, *target.rewrite)[:-1]) for target in example.targets],
            example.is_shared,
        )
        for example in step
    ]
    kinds, states = network(readings)
    by_turn = zip(kinds.log_softmax(dim=1), states, strict=True)
    losses = []
    for example in step:
        outputs = network.outputs[list(example.allowed)]
        columns = {id: column for column, id in enumerate(example.allowed)}
        for target, (kind, written) in zip(example.targets, by_turn, strict=False):
            losses.append(-_KIND_WEIGHT * kind[list(target.kinds)].logsumexp(dim=0))
            if target.rewrite:
                wanted = network.tensor([columns.get(id, _UNTAUGHT) for id in target.rewrite])
                logits = written[1:] @ outputs.T
                losses.append(functional.cross_entropy(logits, wanted, reduction="sum"))
    return torch.stack(losses).sum() * _SUBWORDS_A_TURN / sum(example.size for example in step)


class GeneratorRun(Run):
    network: GeneratorNetwork

    def __init__(
        self, network: GeneratorNetwork, stage: Stage, steps: Sequence[Sequence[Example]], seed: int
    ) -> None:
        super().__init__(network, stage, steps, seed)
        self._steps = steps

    def loss(self) -> Tensor:
        return generator_loss(self.network, self._steps[self.done])
