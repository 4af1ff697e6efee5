"""Optimises a network through the steps of one stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialcoref.model.network.backend import Encode
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.features import MENTION
from dialcoref.model.training.corpora.trees import ParsedDocument
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.resolver.losses import Recollection, window_loss
from dialcoref.model.training.resolver.schedule import Batch
from dialcoref.model.training.resolver.tree_losses import tree_loss

_FEWEST_LABELS = 100


class ResolverRun(Run):
    network: Network

    def __init__(
        self,
        network: Network,
        stage: Stage,
        steps: Sequence[Batch],
        seed: int,
        frozen: Encode | None,
    ) -> None:
        super().__init__(network, stage, steps, seed)
        self._steps, self._frozen = steps, frozen
        self._recollections: dict[int, Recollection] = {}

    def loss(self) -> Tensor:
        """For each gold mention, or word of a treebank."""
        network, step = self.network, self._steps[self.done]
        windows = [visit.windows[index].ids for visit, index in step]
        if self._frozen:
            hidden = list(map(network.tensor, self._frozen(windows)))
        else:
            hidden = network.encoder(list(map(network.tensor, windows)))
        nothing = Recollection(hidden[0].new_zeros(0, network.architecture.mention_width))
        losses, labels = [], 0
        for (visit, index), states in zip(step, hidden, strict=True):
            if isinstance(visit.document, ParsedDocument):
                window, teaches = visit.windows[index], visit.corpus.teaches
                losses.append(tree_loss(network, visit.document.tree, window, states, teaches))
                labels += len(window.words)
                continue
            before = self._recollections.pop(visit.number, nothing)
            found = window_loss(network, visit, index, states, before)
            losses.append(found.spans + found.links + found.further)
            labels += found.gold_mentions
            if index + 1 < len(visit.windows):
                self._recollections[visit.number] = found.recollection
        for recollection in self._recollections.values():
            recollection.vectors = recollection.vectors.detach()
        return torch.stack(losses).sum() / max(_FEWEST_LABELS, labels)

    def state(self) -> dict[str, Any]:
        recollections = {
            number: (kept.vectors, torch.from_numpy(kept.mentions.view(np.int32)))
            for number, kept in self._recollections.items()
        }
        return super().state() | {"recollections": recollections}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._recollections = {
            number: Recollection(self.network.tensor(vectors.numpy()), table.numpy().view(MENTION))
            for number, (vectors, table) in state["recollections"].items()
        }
