"""A flan-T5 checkpoint and the low-rank changes to it, read without torch."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import EncoderSource
from dialcoref.model.store.pretrained import CONFIG, WEIGHTS, fetch

KIND_SCALE = 6.0
"""The length of each of the two vectors that the kind is told from."""
_CHANGE_SCALE = 6.0
_BUCKETS, _FARTHEST = 32, 128
_ATTENTION = {"query": "q", "key": "k", "value": "v", "mix": "o"}
_FEED_FORWARD = {"gate": "wi_0", "expand": "wi_1", "contract": "wo"}
_TABLES = {
    "subwords": "shared",
    "outputs": "lm_head",
    "encoder.norm": "encoder.final_layer_norm",
    "decoder.norm": "decoder.final_layer_norm",
    "encoder.distances": "encoder.block.0.layer.0.SelfAttention.relative_attention_bias",
    "decoder.distances": "decoder.block.0.layer.0.SelfAttention.relative_attention_bias",
}


@dataclass(frozen=True)
class T5Shape:
    layers: int
    width: int
    heads: int
    head_width: int
    norm_epsilon: float


def change_scale(weight: NDArray[np.float32]) -> float:
    """T5's matrices differ twentyfold in size, so a change is relative to its matrix."""
    return _CHANGE_SCALE * float(np.sqrt(np.square(weight).mean(dtype=np.float64)))


def distance_buckets(
    queries: NDArray[Any], keys: NDArray[Any], both_ways: bool
) -> NDArray[np.int64]:
    """[queries, keys] rows of the table of position biases, from positions."""
    ahead = keys[None] - queries[:, None]
    buckets = _BUCKETS // 2 if both_ways else _BUCKETS
    exact = buckets // 2
    distances = np.arange(_FARTHEST + 1)
    far = np.log(np.maximum(distances, 1) / exact) / np.log(_FARTHEST / exact) * exact
    table = np.where(distances < exact, distances, np.minimum(exact + far + 1e-6, buckets - 1))
    distance = np.abs(ahead) if both_ways else np.maximum(-ahead, 0)
    found = table.astype(np.int64)[np.minimum(distance, _FARTHEST)]
    return np.asarray(found + buckets * (both_ways & (ahead > 0)))


class T5Checkpoint:
    """Tensors go by names such as `decoder.layers.3.cross.query`, and are read one at a time."""

    def __init__(
        self, source: EncoderSource, changes: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        config = json.loads(fetch(source, CONFIG).read_bytes())
        is_gated = config.get("feed_forward_proj") == "gated-gelu"
        if not is_gated or config["num_layers"] != config["num_decoder_layers"]:
            raise ModelError(f"{source.repository} is not a flan-T5 or T5 1.1 model")
        keys = "num_layers", "d_model", "num_heads", "d_kv", "layer_norm_epsilon"
        self.shape = T5Shape(*(config[key] for key in keys))
        self._path, self._changes = fetch(source, WEIGHTS), changes or {}

    def tensor(self, name: str) -> NDArray[np.float32]:
        if name in self._changes:
            return self._changes[name].astype(np.float32)
        # Opened anew each time, so that the pages it maps are given back.
        with safe_open(self._path, "numpy") as file:
            weight = np.asarray(file.get_tensor(f"{_stored_name(name)}.weight"), dtype=np.float32)
        if f"{name}.lora_in" not in self._changes:
            return weight
        outer, inner = (self._changes[f"{name}.lora_{s}"].astype(np.float32) for s in ("out", "in"))
        return weight + np.float32(change_scale(weight)) * (outer @ inner)


def _stored_name(name: str) -> str:
    if name in _TABLES:
        return _TABLES[name]
    stack, _, layer, block, part = name.split(".")
    place = {"own": 0, "cross": 1, "feed": 1 if stack == "encoder" else 2}[block]
    prefix = f"{stack}.block.{layer}.layer.{place}"
    if part == "norm":
        return f"{prefix}.layer_norm"
    if block == "feed":
        return f"{prefix}.DenseReluDense.{_FEED_FORWARD[part]}"
    return f"{prefix}.{'Self' if block == 'own' else 'EncDec'}Attention.{_ATTENTION[part]}"
