"""The pretrained encoder's files: fetched at a pinned revision, checked, read without torch."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import EncoderSource

CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
LORA_SCALE = 2.0
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")

_LAYER_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cause(error: BaseException) -> str:
    """The hub says of most failures only that the file is not in its cache."""
    from huggingface_hub.errors import LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError):
        error = error.__cause__ or error
    said = _LOGIN.sub("", " ".join(str(error).split()))
    return f"{type(error).__name__}: {said}".rstrip(": .")


def fetch(source: EncoderSource, name: str) -> Path:
    """A file from the Hugging Face cache, downloaded first if need be."""
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(source.repository, name, revision=source.revision))
    except Exception as error:  # The hub's errors and its HTTP client's share no base class.
        raise ModelError(
            f"cannot download {name} of {source.repository} from Hugging Face "
            f"({_cause(error)}). If this machine is offline, run `dialcoref prepare` on "
            "one that is not, copy the folder that it prints into a folder here, and set "
            "DIALCOREF_CACHE_DIR to that one."
        ) from error
    if name in source.sha256 and sha256(path) != source.sha256[name]:
        raise ModelError(
            f"{path.resolve()} is not the file that the model was trained with: its SHA-256 "
            "differs. Delete it and try again."
        )
    return path


def with_hashes(source: EncoderSource) -> EncoderSource:
    hashes = {name: sha256(fetch(source, name)) for name in (CONFIG, WEIGHTS, TOKENIZER)}
    return EncoderSource(source.repository, source.revision, hashes)


@dataclass(frozen=True)
class EncoderShape:
    layers: int
    width: int
    heads: int
    feed_forward_width: int
    norm_epsilon: float


class Checkpoint:
    """A checkpoint's tensors under this project's names, read one at a time.

    `changes` are the tensors of trained networks, applied in turn.
    """

    def __init__(
        self, source: EncoderSource, changes: Sequence[Mapping[str, NDArray[Any]]] = ()
    ) -> None:
        self._changes = changes
        config = json.loads(fetch(source, CONFIG).read_bytes())
        if config.get("model_type") not in ("bert", "roberta") or config["hidden_act"] != "gelu":
            raise ModelError(f"{source.repository} is not a BERT or RoBERTa encoder with GELU")
        self.shape = EncoderShape(
            config["num_hidden_layers"],
            config["hidden_size"],
            config["num_attention_heads"],
            config["intermediate_size"],
            config["layer_norm_eps"],
        )
        self._first_position = (
            config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
        )
        self._prefix = config["model_type"] + "."
        self._path = fetch(source, WEIGHTS)

    def tensor(self, name: str) -> NDArray[np.float32]:
        return self._changed(name, self._changes)

    def _changed(
        self, name: str, changes: Sequence[Mapping[str, NDArray[Any]]]
    ) -> NDArray[np.float32]:
        if not changes:
            return self._pretrained(name)
        *earlier, last = changes
        if f"encoder.{name}" in last:
            return last[f"encoder.{name}"].astype(np.float32)
        layer = f"encoder.{name.removesuffix('.weight')}"
        if f"{layer}.lora_in" not in last:
            return self._changed(name, earlier)
        outer, inner = (last[f"{layer}.lora_{side}"].astype(np.float32) for side in ("out", "in"))
        return self._changed(name, earlier) + np.float32(LORA_SCALE) * (outer @ inner)

    def _pretrained(self, name: str) -> NDArray[np.float32]:
        if name == "subwords.weight":
            return self._stored("embeddings.word_embeddings.weight")
        if name == "positions.weight":
            # There is one segment only, so its embedding is folded into the positions'.
            positions = self._stored("embeddings.position_embeddings.weight")
            segment = self._stored("embeddings.token_type_embeddings.weight")[0]
            return np.asarray(positions[self._first_position :] + segment)
        if name.startswith("norm."):
            return self._stored(name.replace("norm", "embeddings.LayerNorm"))
        _, layer, part, kind = name.split(".")
        return self._stored(f"encoder.layer.{layer}.{_LAYER_PARTS[part]}.{kind}")

    def _stored(self, name: str) -> NDArray[np.float32]:
        older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        # Opened anew each time, so that the pages it maps are given back.
        with safe_open(self._path, "numpy") as file:
            (key,) = {name, self._prefix + name, self._prefix + older} & set(file.keys())
            return np.asarray(file.get_tensor(key), dtype=np.float32)
