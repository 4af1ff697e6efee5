"""What every kind of training starts with."""

from __future__ import annotations

from pathlib import Path

import torch

from dialcoref.model.errors import ModelError
from dialcoref.model.runtime.hardware import usable_cores
from dialcoref.model.store.folder import ModelFolder


def torch_device(device: str, threads: int | None) -> str:
    """Also sets torch's threads."""
    torch.set_num_threads(threads or usable_cores())
    if device == "cuda" and not torch.cuda.is_available():
        raise ModelError("torch finds no CUDA device")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def open_source(model: str, output: Path) -> ModelFolder:
    source = ModelFolder.open(model)
    if source.path.resolve() == output.resolve():
        raise ModelError("the output folder is the model to start from; choose another")
    return source
