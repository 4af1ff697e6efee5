"""Optimises a network through the steps of one stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from model.features import MENTION
from model.network.network import Network
from model.training.losses import Recollection, window_loss
from model.training.recipe import Stage
from model.training.schedule import Step

_WARM_UP_STEPS = 20
_FEWEST_MENTIONS = 100


class StageRun:
    def __init__(self, network: Network, stage: Stage, steps: Sequence[Step], seed: int) -> None:
        self.network, self.steps, self.done = network, steps, 0
        self._seed = seed
        network.encoder.train_in_int8(stage.int8)
        self._rates = (stage.encoder_rate, stage.head_rate)
        self._recollections: dict[int, Recollection] = {}
        trained = network.trained()
        groups = [
            {"params": [value for name, value in trained.items() if name.startswith(prefix)]}
            for prefix in ("encoder.", ("spans.", "links."))
        ]
        self._optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True
        )

    def step(self) -> tuple[float, float]:
        """Take the next step. Returns its mention and link losses, for each gold mention."""
        network, step = self.network, self.steps[self.done]
        network.train()
        # Seeded by position, so that a resumed run repeats an unbroken one.
        torch.manual_seed(self._seed * 1_000_003 + self.done)
        hidden = network.encoder([network.tensor(visit.windows[i].ids) for visit, i in step])
        nothing = Recollection(hidden[0].new_zeros(0, network.architecture.mention_width))
        losses = []
        for (visit, index), states in zip(step, hidden, strict=True):
            before = self._recollections.pop(visit.number, nothing)
            losses.append(window_loss(network, visit, index, states, before))
            if index + 1 < len(visit.windows):
                self._recollections[visit.number] = losses[-1].recollection
        mentions = max(_FEWEST_MENTIONS, sum(loss.gold_mentions for loss in losses))
        span_loss = torch.stack([loss.spans for loss in losses]).sum() / mentions
        link_loss = torch.stack([loss.links for loss in losses]).sum() / mentions
        (span_loss + link_loss).backward()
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
        return span_loss.item(), link_loss.item()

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
