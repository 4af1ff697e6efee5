"""Merges a model folder with its pretrained encoder into runnable graphs, once, in a cache."""

from __future__ import annotations

import logging
import os
import shutil
from pathlib import Path

import numpy as np
from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import WEIGHTS, ModelFolder
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file

ENCODER_GRAPH = "encoder.onnx"
PRECISIONS = ("int8", "fp16", "fp32")
# Raise it whenever the same model would be written as different graphs.
_GRAPH_VERSION = 1

logger = logging.getLogger("dialcoref")


def default_cache_dir() -> Path:
    return Path(os.environ.get("DIALCOREF_CACHE_DIR") or user_cache_path("dialcoref"))


def _write_graphs(folder: ModelFolder, precision: str, target: Path) -> None:
    import onnx
    from dialcoref.model.runtime.encoder_graph import write_encoder

    source = folder.manifest.architecture.encoder
    try:
        trained = {k: v.astype(np.float32) for k, v in load_file(folder.path / WEIGHTS).items()}
    except SafetensorError as error:
        raise ModelError(f"{folder.path / WEIGHTS} is damaged: {error}") from None
    shutil.copyfile(pretrained.fetch(source, pretrained.TOKENIZER), target / pretrained.TOKENIZER)
    checkpoint = pretrained.Checkpoint(source)

    def merged(name: str) -> Floats:
        if f"encoder.{name}" in trained:
            return trained[f"encoder.{name}"]
        layer = f"encoder.{name.removesuffix('.weight')}"
        if f"{layer}.lora_in" not in trained:
            return checkpoint.tensor(name)
        change = trained[f"{layer}.lora_out"] @ trained[f"{layer}.lora_in"]
        return checkpoint.tensor(name) + np.float32(pretrained.LORA_SCALE) * change

    write_encoder(target / ENCODER_GRAPH, merged, checkpoint.shape, precision)
    for head, file in folder.manifest.head_graphs.items():
        # A head's weights are inputs of its stored graph, under their names in the network.
        model = onnx.load(folder.path / file)
        for value in list(model.graph.input):
            if (weight := trained.get(f"{head}.{value.name}")) is not None:
                model.graph.initializer.append(onnx.numpy_helper.from_array(weight, value.name))
                model.graph.input.remove(value)
        onnx.save(model, target / file)


def prepare(
    folder: ModelFolder, precision: str, cache_dir: str | os.PathLike[str] | None = None
) -> Path:
    """The folder of runnable graphs. If it is there already, nothing is written or downloaded."""
    cache = Path(cache_dir or default_cache_dir())
    target = cache / f"{folder.network_digest[:16]}-{precision}-v{_GRAPH_VERSION}"
    if target.is_dir():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_dir():
                logger.info(
                    "Preparing %s in %s. This happens once, and downloads %s if it is not here.",
                    *(folder.manifest.name, precision),
                    folder.manifest.architecture.encoder.repository,
                )
                partial = target.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                try:
                    _write_graphs(folder, precision, partial)
                    partial.rename(target)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"cannot prepare the model in {cache}: {error.strerror or error}. Set "
            "DIALCOREF_CACHE_DIR to a writable folder, or run `dialcoref prepare` beforehand."
        ) from error
    return target
