"""Examples and weights in a step's folder. None is pickled, since a folder may come from afar."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from dialcoref.model.store.folder import WEIGHTS
from dialcoref.model.training.steps import Step
from dialcoref.ua_format.writing import atomic_output

Kept = TypeVar("Kept")
_EXAMPLES = "examples.msgpack"


def _packed(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def keep_examples(folder: Path, examples: object) -> None:
    """Whatever msgspec encodes, and arrays."""
    with atomic_output(folder / _EXAMPLES) as file:
        file.write(msgspec.msgpack.encode(examples, enc_hook=_packed))


def kept_examples(step: Step, kind: type[Kept]) -> Kept:
    packed = (step.folder / _EXAMPLES).read_bytes()
    return msgspec.msgpack.decode(
        packed, type=kind, dec_hook=lambda _, array: np.load(io.BytesIO(array))
    )


def keep_weights(folder: Path, tensors: Mapping[str, Tensor]) -> None:
    with atomic_output(folder / WEIGHTS) as file:
        file.write(save({name: value.detach().cpu().half() for name, value in tensors.items()}))


def kept_weights(*steps: Step) -> dict[str, Tensor]:
    """Their mean. Averaging helps only between runs that went on from the same weights."""
    runs = [load_file(step.folder / WEIGHTS) for step in steps]
    return {name: torch.stack([run[name] for run in runs]).float().mean(dim=0) for name in runs[0]}
