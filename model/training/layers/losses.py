"""Optimises the layers' heads through one stage."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from random import Random
from typing import Any

import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from dialcoref.model.network.head import Head
from dialcoref.model.network.layers import LayerNetwork
from dialcoref.model.ranking.memory import BARRED
from dialcoref.model.training.layers.lessons import UNKNOWN, Choice, Lesson, Naming
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.resolver.losses import marginal_loss
from dialcoref.model.training.schedule import in_epochs

_SUBWORDS_A_LABEL = 20
Lessons = Mapping[str, Sequence[Sequence[Lesson]]]
"""By corpus and document."""


def _steps(stage: Stage, lessons: Lessons, seed: int) -> list[list[Lesson]]:
    windows = {name: list(chain(*documents)) for name, documents in lessons.items()}
    # A fold may hold all of a corpus.
    stage = replace(stage, train={n: times for n, times in stage.train.items() if windows[n]})
    steps: list[list[Lesson]] = [[]]
    for _, lesson in in_epochs(stage, windows, Random(f"{seed} {stage.name}")):
        if sum(taken.subwords for taken in steps[-1]) >= stage.step_subwords:
            steps.append([])
        steps[-1].append(lesson)
    return steps


class LayerRun(Run):
    network: LayerNetwork

    def __init__(self, network: LayerNetwork, stage: Stage, lessons: Lessons, seed: int) -> None:
        self._steps = _steps(stage, lessons, seed)
        self._labels_a_step = stage.step_subwords / _SUBWORDS_A_LABEL
        super().__init__(network, stage, self._steps, seed)

    def _widened(self, array: Any) -> Tensor:
        tensor = self.network.tensor(array)
        return tensor.to({"f": torch.float32, "i": torch.int64}.get(array.dtype.kind, torch.bool))

    def _naming_loss(self, naming: Naming) -> Tensor:
        options, heads, types = map(self._widened, naming[1:])
        head_logits, type_logits = self.network.naming(*map(self._widened, naming.given))
        scores = head_logits[options].masked_fill(options < 0, BARRED)
        chosen = torch.where(heads == UNKNOWN, scores.argmax(dim=1), heads)
        type_logits = type_logits[options.gather(1, chosen[:, None])[:, 0]]
        head_loss, type_loss = (
            functional.cross_entropy(logits, right, ignore_index=UNKNOWN, reduction="sum")
            for logits, right in ((scores, heads), (type_logits, types))
        )
        return head_loss + type_loss

    def _choice_loss(self, head: Head, choice: Choice[Any]) -> Tensor:
        right = self._widened(choice.right)
        return marginal_loss(head(*map(self._widened, choice.given)), right)[right.any(dim=1)].sum()

    def loss(self) -> Tensor:
        network = self.network
        total = network.tensor(0.0).requires_grad_()
        for lesson in self._steps[self.done]:
            if lesson.naming:
                total = total + self._naming_loss(lesson.naming)
            if lesson.bridging:
                total = total + self._choice_loss(network.bridging, lesson.bridging)
            if lesson.deixis:
                total = total + self._choice_loss(network.deixis, lesson.deixis)
        return total / self._labels_a_step
