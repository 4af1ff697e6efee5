"""Optimises a network through the steps of one stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from dialcoref.model.network.backend import Encode
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.features import MENTION
from dialcoref.model.training.losses import Recollection, window_loss
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.schedule import Step
from dialcoref.model.training.tree_losses import tree_loss
from dialcoref.model.training.trees import ParsedDocument

_WARM_UP_STEPS = 20
_FEWEST_LABELS = 100


class StageRun:
    def __init__(
        self,
        network: Network,
        stage: Stage,
        steps: Sequence[Step],
        seed: int,
        frozen: Encode | None,
    ) -> None:
        self.network, self.steps, self.done = network, steps, 0
        self._seed, self._frozen = seed, frozen
        network.encoder.train_in_int8(stage.int8)
        self._rates = (stage.encoder_rate, stage.head_rate)
        self._recollections: dict[int, Recollection] = {}
        trained = network.trained()
        groups = [
            {"params": [value for name, value in trained.items() if name.startswith(prefix)]}
            for prefix in ("encoder.", ("fusion.", "spans.", "links."))
        ]
        self._optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True
        )

    def step(self) -> float:
        """Take the next step. Returns its loss for each gold mention, or word of a treebank."""
        network, step = self.network, self.steps[self.done]
        network.train()
        # Seeded by position, so that a resumed run repeats an unbroken one.
        torch.manual_seed(self._seed * 1_000_003 + self.done)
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
            losses.append(found.spans + found.links)
            labels += found.gold_mentions
            if index + 1 < len(visit.windows):
                self._recollections[visit.number] = found.recollection
        loss = torch.stack(losses).sum() / max(_FEWEST_LABELS, labels)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.trained().values(), 1.0)

        warm_up = min(_WARM_UP_STEPS, 1 + len(self.steps) // 10)
        factor = min((self.done + 1) / warm_up, 1 - self.done / len(self.steps))
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * factor
        self._optimiser.step()
        self._optimiser.zero_grad()
        for recollection in self._recollections.values():
            recollection.vectors = recollection.vectors.detach()
        self.done += 1
        return loss.item()

    def state(self) -> dict[str, Any]:
        recollections = {
            number: (kept.vectors, torch.from_numpy(kept.mentions.view(np.int32)))
            for number, kept in self._recollections.items()
        }
        optimiser = self._optimiser.state_dict()
        return {"done": self.done, "optimiser": optimiser, "recollections": recollections}

    def restore(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self._optimiser.load_state_dict(state["optimiser"])
        self._recollections = {
            number: Recollection(self.network.tensor(vectors.numpy()), table.numpy().view(MENTION))
            for number, (vectors, table) in state["recollections"].items()
        }
