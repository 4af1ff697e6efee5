"""Runs the generator's prepared graphs in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.rewriting.spelling import START, Ids
from dialcoref.model.runtime import integrity
from dialcoref.model.runtime.onnx_backend import device_session
from dialcoref.model.store.t5 import KIND_SCALE, distance_buckets

READER, WRITER = "reader.onnx", "writer.onnx"


def table_file(graphs: Path, name: str) -> Path:
    return graphs / f"{name}.npy"


class OnnxGenerator:
    def __init__(self, graphs: Path, device: str, threads: int) -> None:
        self._graphs = graphs
        self.reader, self.writer = (
            device_session(graphs / name, device, threads) for name in (READER, WRITER)
        )
        self.kinds, self._ahead, self._behind = (
            np.load(table_file(graphs, name))
            for name in ("kinds", "encoder.distances", "decoder.distances")
        )
        self.writer_inputs = [value.name for value in self.writer.get_inputs()]
        integrity.check_answer(graphs, self.known_answer(), device)

    def known_answer(self) -> Floats:
        ids = tuple(integrity.known_ids(self._graphs).tolist())
        return self.read((), ids).states(ids, 1)

    def rows(self, table: str, ids: Sequence[int]) -> Floats:
        """A table is mapped anew each time, so that its pages never count as the server's."""
        mapped = np.load(table_file(self._graphs, table), mmap_mode="r")
        return np.asarray(mapped[list(ids)], dtype=np.float32)

    def bias(self, first: int, end: int, history: int | None = None) -> Floats:
        """[heads, end - first, end]. A prompt has a `history`, which does not see its turn."""
        keys = np.arange(end)
        queries = keys[first:]
        table = self._behind if history is None else self._ahead
        bias = table.T[:, distance_buckets(queries, keys, both_ways=history is not None)]
        if history is None:
            bias[:, keys > queries[:, None]] = -np.inf
        else:
            bias[:, :history, history:] = -np.inf
        return np.ascontiguousarray(bias)

    def read(self, history: Ids, turn: Ids) -> OnnxDecoder:
        return OnnxDecoder(self, history, turn)


class OnnxDecoder:
    def __init__(self, network: OnnxGenerator, history: Ids, turn: Ids) -> None:
        self._network, ids = network, history + turn
        given = {
            "embedded": network.rows("subwords", ids),
            "bias": network.bias(0, len(ids), len(history)),
        }
        read, *self._read = network.reader.run(None, given)
        self._past: list[Any] = self._read  # Cut to none of their subwords at first.
        evidence = self.states((START,), 0)[0], read[len(history) :].mean(axis=0)
        lengthless = np.concatenate([vector / np.linalg.norm(vector) for vector in evidence])
        self.kinds: Floats = KIND_SCALE * network.kinds @ lengthless

    def outputs(self, ids: Sequence[int]) -> Floats:
        return self._network.rows("outputs", ids)

    def states(self, ids: Ids, kept: int) -> Floats:
        network = self._network
        past = [
            np.ascontiguousarray(own[:, :kept] if index % 2 else own[:, :, :kept])
            for index, own in enumerate(self._past)
        ]
        given = (
            network.rows("subwords", ids),
            network.bias(kept, kept + len(ids)),
            *self._read,
            *past,
        )
        states: Floats
        states, *self._past = network.writer.run(
            None, dict(zip(network.writer_inputs, given, strict=True))
        )
        if np.isnan(states).any():
            raise ModelError("the model's scores are not numbers; try `--precision fp32`")
        return states
