"""The one loop that trains, for every task."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from pathlib import Path

import torch

from dialcoref.model.training.cache import keep_weights
from dialcoref.model.training.optimiser import Run
from dialcoref.ua_format.writing import atomic_output

OnStep = Callable[[str, int, int, float | None], None]
"""Called with what is being done, how much of it is, the total and any loss."""

_CHECKPOINT = ".checkpoint.pt"
_CHECKPOINT_SECONDS = 10
# Where saving is slow it is done less often, so that it takes a fiftieth of the time at most.
_TRAINING_TO_SAVING = 50
logger = logging.getLogger("dialcoref")


def run_stage(name: str, run: Run, folder: Path, on_step: OnStep) -> None:
    """Goes on from the checkpoint in `folder`, if there is one, and leaves the weights there."""
    checkpoint, network = folder / _CHECKPOINT, run.network
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_trained(state["trained"])
        run.restore(state["run"])
        logger.info("Resuming stage %s after step %d.", name, run.done)
    due = time.monotonic() + _CHECKPOINT_SECONDS
    while run.done < run.total:
        loss = run.step()
        if (started := time.monotonic()) >= due:
            trained = {key: value.data for key, value in network.trained().items()}
            with atomic_output(checkpoint) as file:
                torch.save({"trained": trained, "run": run.state()}, file)
            taken = time.monotonic() - started
            due = started + max(_CHECKPOINT_SECONDS, _TRAINING_TO_SAVING * taken)
        on_step(name, run.done, run.total, loss)
    keep_weights(folder, network.trained())
