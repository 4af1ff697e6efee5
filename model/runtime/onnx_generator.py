"""Runs the generator's prepared graphs in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.rewriting.spelling import START, Ids
from dialcoref.model.runtime import integrity
from dialcoref.model.runtime.onnx_backend import device_session
from dialcoref.model.store.t5 import KIND_SCALE, distance_buckets

READER, WRITER = "reader.onnx", "writer.onnx"


def table_file(graphs: Path, name: str) -> Path:
    return graphs / f"{name}.npy"


class OnnxGenerator:
    def __init__(
        self, graphs: Path, device: str, threads: int, shares_history: bool = False
    ) -> None:
        self._graphs, self.shares_history = graphs, shares_history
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
        return self.read((), ids).states([(START, *ids[: n + 1]) for n in range(len(ids))])

    def rows(self, table: str, ids: Sequence[int]) -> Floats:
        """A table is mapped anew each time, so that its pages never count as the server's."""
        mapped = np.load(table_file(self._graphs, table), mmap_mode="r")
        return np.asarray(mapped[list(ids)], dtype=np.float32)

    def bias(self, queries: Integers, keys: Integers, both_ways: bool) -> Floats:
        """[heads, queries, keys], from their positions."""
        table = self._ahead if both_ways else self._behind
        return np.ascontiguousarray(table.T[:, distance_buckets(queries, keys, both_ways)])

    def read(self, history: Ids, turn: Ids) -> OnnxDecoder:
        return OnnxDecoder(self, history, turn)


class OnnxDecoder:
    def __init__(self, network: OnnxGenerator, history: Ids, turn: Ids) -> None:
        self._network, ids = network, history + turn
        positions = np.arange(len(ids))
        bias = network.bias(positions, positions, both_ways=True)
        if network.shares_history:
            bias[:, : len(history), len(history) :] = -np.inf
        given = {"embedded": network.rows("subwords", ids), "bias": bias}
        read, *self._read = network.reader.run(None, given)
        self._past = [own[:, :0] if n % 2 else own[:, :, :0] for n, own in enumerate(self._read)]
        # All beams and drafts share one cache, in which a prefix sees only its own subwords.
        self._slots: dict[Ids, list[int]] = {(): []}
        self._positions: list[int] = []
        evidence = self.states([(START,)])[0], read[len(history) :].mean(axis=0)
        lengthless = np.concatenate([vector / np.linalg.norm(vector) for vector in evidence])
        self.kinds: Floats = KIND_SCALE * network.kinds @ lengthless

    def outputs(self, ids: Sequence[int]) -> Floats:
        return self._network.rows("outputs", ids)

    def states(self, prefixes: Sequence[Ids]) -> Floats:
        network, count = self._network, len(prefixes)
        seen = np.zeros((count, len(self._positions) + count), dtype=bool)
        for row, ids in enumerate(prefixes):
            self._slots[ids] = [*self._slots[ids[:-1]], len(self._positions)]
            self._positions.append(len(ids))
            seen[row, self._slots[ids]] = True
        positions = np.array(self._positions)
        bias = network.bias(positions[-count:], positions, both_ways=False)
        bias[:, ~seen] = -np.inf
        given = (
            network.rows("subwords", [ids[-1] for ids in prefixes]),
            bias,
            *self._read,
            *self._past,
        )
        states, *self._past = network.writer.run(
            None, dict(zip(network.writer_inputs, given, strict=True))
        )
        if np.isnan(states).any():
            raise ModelError("the model's scores are not numbers; try `--precision fp32`")
        return np.asarray(states)
