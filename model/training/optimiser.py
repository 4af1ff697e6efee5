"""AdamW with a short warm-up and linear decay, at one rate for the encoder and one for the rest."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any

import torch
from torch import Tensor

from dialcoref.model.network.network import Headed
from dialcoref.model.training.recipe import Stage

_WARM_UP_STEPS = 20


class Run:
    """A stage's progress through its steps. A subclass says what a step's loss is."""

    def __init__(self, network: Headed, stage: Stage, steps: Sized, seed: int) -> None:
        self.network, self.total, self.done = network, len(steps), 0
        self._seed, self._rates = seed, (stage.encoder_rate, stage.head_rate)
        for encoder in network.encoders:
            encoder.train_in_bf16_if_faster()
        in_encoder = {value for encoder in network.encoders for value in encoder.parameters()}
        trained = network.trained().values()
        groups = [
            {"params": [value for value in trained if value in in_encoder]},
            {"params": [value for value in trained if value not in in_encoder]},
        ]
        self._optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True
        )

    def loss(self) -> Tensor:
        raise NotImplementedError

    def step(self) -> float:
        self.network.train()
        # Seeded by position, so that a resumed run repeats an unbroken one.
        torch.manual_seed(self._seed * 1_000_003 + self.done)
        loss = self.loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.trained().values(), 1.0)
        warm_up = min(_WARM_UP_STEPS, 1 + self.total // 10)
        factor = min((self.done + 1) / warm_up, 1 - self.done / self.total)
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * factor
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.done += 1
        return loss.item()

    def state(self) -> dict[str, Any]:
        return {"done": self.done, "optimiser": self._optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self._optimiser.load_state_dict(state["optimiser"])
