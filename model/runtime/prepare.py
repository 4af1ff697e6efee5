"""Merges a model folder with its pretrained encoder into runnable graphs, once, in a cache."""

from __future__ import annotations

import logging
import os
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from dialcoref.model.errors import ModelError
from dialcoref.model.runtime import integrity
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import ENCODER_GRAPH, StoredGenerator, StoredNetwork
from dialcoref.model.store.t5 import T5Checkpoint

PRECISIONS = ("int8", "fp16", "fp32")
# Raise it whenever the same model would be written as different graphs.
_GRAPH_VERSION = 1

logger = logging.getLogger("dialcoref")


def default_cache_dir() -> Path:
    return Path(os.environ.get("DIALCOREF_CACHE_DIR") or user_cache_path("dialcoref"))


def _write_generator(network: StoredNetwork, precision: str, target: Path) -> None:
    from dialcoref.model.runtime.generator_graphs import write_generator
    from dialcoref.model.runtime.onnx_generator import OnnxGenerator

    write_generator(target, T5Checkpoint(network.encoder, *network.tensors()), precision)
    integrity.write_record(target, OnnxGenerator(target, "cpu", 1).known_answer())


def _write_graphs(network: StoredNetwork, precision: str, target: Path) -> None:
    import onnx

    from dialcoref.model.runtime.encoder_graph import write_encoder
    from dialcoref.model.runtime.onnx_backend import known_answer

    tokenizer = pretrained.fetch(network.encoder, pretrained.TOKENIZER)
    shutil.copyfile(tokenizer, target / pretrained.TOKENIZER)
    if isinstance(network, StoredGenerator):
        _write_generator(network, precision, target)
        return
    changes = network.tensors()
    checkpoint = pretrained.Checkpoint(network.encoder, changes)
    write_encoder(target / ENCODER_GRAPH, checkpoint.tensor, checkpoint.shape, precision)
    for head, file in network.graphs.items():
        # A head's weights are inputs of its stored graph, under their names in the network.
        model = onnx.load(file)
        for value in list(model.graph.input):
            if (weight := changes[-1].get(f"{head}.{value.name}")) is not None:
                constant = onnx.numpy_helper.from_array(weight.astype(np.float32), value.name)
                model.graph.initializer.append(constant)
                model.graph.input.remove(value)
        onnx.save(model, target / file.name)
    integrity.write_record(target, known_answer(target))


def prepare(
    network: StoredNetwork, precision: str, cache_dir: str | os.PathLike[str] | None = None
) -> Path:
    """The folder of runnable graphs. If it is there and whole, nothing is written or downloaded."""
    cache = Path(cache_dir or default_cache_dir())
    target = cache / f"{network.digest[:16]}-{precision}-v{_GRAPH_VERSION}"
    if integrity.is_whole(target):
        return target
    is_unchecked = target.is_dir() and not integrity.has_record(target)
    if is_unchecked and not os.access(cache, os.W_OK):
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not integrity.is_whole(target):
                if integrity.has_record(target):
                    logger.warning("%s is damaged, and is made again.", target)
                logger.info(
                    "Preparing %s in %s. This happens once, and downloads %s if it is not here.",
                    network.name,
                    precision,
                    network.encoder.repository,
                )
                partial = target.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                try:
                    _write_graphs(network, precision, partial)
                    shutil.rmtree(target, ignore_errors=True)
                    partial.rename(target)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except ModelError:
        if not is_unchecked:  # An offline host keeps what an earlier release prepared.
            raise
    except OSError as error:
        raise ModelError(
            f"{f'{target} is damaged; ' * target.is_dir()}"
            f"cannot prepare the model in {cache}: {error.strerror or error}. Set "
            "DIALCOREF_CACHE_DIR to a writable folder, or run `dialcoref prepare` beforehand."
        ) from error
    return target
