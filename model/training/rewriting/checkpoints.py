"""One checkpoint for each stage, named after everything that led to it.

A run therefore resumes only its own work, and editing a recipe's last stage keeps the earlier ones.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from dialcoref.model.network.network import Headed
from dialcoref.model.training.optimiser import Run

OnStep = Callable[[str, int, int, float | None], None]
"""Called with the stage's name, the steps done, their total and any loss."""

_CHECKPOINT_SECONDS = 180
logger = logging.getLogger("dialcoref")


def _save(path: Path, run: Run) -> None:
    state = {"trained": {name: value.data for name, value in run.network.trained().items()}}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    torch.save(state | ({"run": run.state()} if run.done < run.total else {}), partial)
    partial.replace(path)


def _load(path: Path, network: Headed) -> dict[str, Any] | None:
    """Load the weights. Returns the optimiser's state, or None if the stage is finished."""
    state = torch.load(path, map_location="cpu", weights_only=True)
    network.load_trained(state["trained"])
    unfinished: dict[str, Any] | None = state.get("run")
    return unfinished


def load_mean(paths: Sequence[Path], network: Headed) -> None:
    """Averaging helps only between runs that went on from the same weights."""
    runs = [torch.load(path, map_location="cpu", weights_only=True)["trained"] for path in paths]
    network.load_trained(
        {name: torch.stack([run[name] for run in runs]).mean(dim=0) for name in runs[0]}
    )


def complete_stage(
    name: str, path: Path, network: Headed, start: Callable[[], Run], on_step: OnStep
) -> None:
    """Takes whichever of the stage's steps the checkpoint at `path` has not seen."""
    state = _load(path, network) if path.exists() else {}
    if state is None:
        logger.info("Stage %s is already done.", name)
        return
    run, saved_at = start(), time.monotonic()
    if state:
        logger.info("Resuming stage %s after step %d.", name, state["done"])
        run.restore(state)
    while run.done < run.total:
        loss = run.step()
        if run.done == run.total or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            _save(path, run)
            saved_at = time.monotonic()
        on_step(name, run.done, run.total, loss)
