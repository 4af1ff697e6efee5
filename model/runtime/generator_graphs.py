"""Writes flan-T5 as two ONNX graphs: one reads a prompt, and one goes on with a rewrite.

Only the products with weights are in int8 or fp16. T5's other values outgrow both.
"""

from __future__ import annotations

from pathlib import Path
from typing import IO

import numpy as np
from onnx import TensorProto, helper

from dialcoref.model.runtime.graph_builder import FUSED, GraphBuilder
from dialcoref.model.runtime.onnx_generator import READER, WRITER, table_file
from dialcoref.model.store.t5 import T5Checkpoint


class _Builder(GraphBuilder):
    """Hidden states are [subwords, width]. Keys are [heads, width, subwords], ready to multiply."""

    def __init__(self, checkpoint: T5Checkpoint, precision: str, data: IO[bytes]) -> None:
        super().__init__(precision, data)
        self.tensor, self.shape = checkpoint.tensor, checkpoint.shape
        self._by_head = self.node("Constant", value_ints=[0, self.shape.heads, -1])
        self._tiny = self.store(np.array([1e-6]), np.float32)

    def linear(self, values: str, *names: str) -> list[str]:
        """Each subword has a scale of its own, since a few are huge."""
        matrix = np.concatenate([self.tensor(name) for name in names]).T
        if self.precision == "fp32":
            product = self.multiply(values, matrix)
        else:
            peak = self.node("ReduceMax", self.node("Abs", values), axes=[-1])
            peak = self.node("Max", peak, self._tiny)
            scaled = self.node("Div", values, peak)
            if self.precision == "fp16":
                narrow = self.multiply(self.node("Cast", scaled, to=TensorProto.FLOAT16), matrix)
                product = self.node("Cast", narrow, to=TensorProto.FLOAT)
            else:
                product = self.multiply(scaled, matrix)
            product = self.node("Mul", product, peak)
        if len(names) == 1:
            return [product]
        parts = [f"{product}.{index}" for index in range(len(names))]
        self.nodes.append(helper.make_node("Split", [product], parts, axis=1))
        return parts

    def normed(self, hidden: str, name: str) -> str:
        weight = self.store(self.tensor(f"{name}.norm"), np.float32)
        epsilon = self.shape.norm_epsilon
        return self.node("SimplifiedLayerNormalization", hidden, weight, epsilon=epsilon, axis=-1)

    def by_head(self, values: str, as_keys: bool = False) -> str:
        split = self.node("Reshape", values, self._by_head)
        return self.node("Transpose", split, perm=[1, 2, 0] if as_keys else [1, 0, 2])

    def attend(
        self, hidden: str, name: str, queries: str, keys: str, values: str, bias: str = ""
    ) -> str:
        scores = self.node("MatMul", self.by_head(queries), keys)
        weights = self.node("Softmax", self.node("Add", scores, bias) if bias else scores, axis=-1)
        attended = self.node("Transpose", self.node("MatMul", weights, values), perm=[1, 0, 2])
        return self.node("Add", hidden, *self.linear(self.node("Flatten", attended), f"{name}.mix"))

    def projected(self, hidden: str, name: str) -> tuple[str, str, str]:
        names = (f"{name}.{part}" for part in ("query", "key", "value"))
        queries, keys, values = self.linear(self.normed(hidden, name), *names)
        return queries, self.by_head(keys, as_keys=True), self.by_head(values)

    def feed(self, hidden: str, name: str) -> str:
        gate, expanded = self.linear(self.normed(hidden, name), f"{name}.gate", f"{name}.expand")
        gated = self.node("Mul", self.node("FastGelu", gate, domain=FUSED), expanded)
        return self.node("Add", hidden, *self.linear(gated, f"{name}.contract"))

    def finish(self, path: Path, inputs: list[str], outputs: list[str]) -> None:
        inputs_info, outputs_info = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (["embedded", "bias", *inputs], outputs)
        )
        self.write(path, inputs_info, outputs_info)


def _reader(builder: _Builder, path: Path) -> None:
    """Gives the prompt's states, and the keys and values that each layer of the writer reads."""
    hidden, layers = "embedded", range(builder.shape.layers)
    for name in (f"encoder.layers.{layer}" for layer in layers):
        projected = builder.projected(hidden, f"{name}.own")
        hidden = builder.feed(
            builder.attend(hidden, f"{name}.own", *projected, "bias"), f"{name}.feed"
        )
    outputs = [builder.normed(hidden, "encoder")]
    for name in (f"decoder.layers.{layer}.cross" for layer in layers):
        keys, values = builder.linear(outputs[0], f"{name}.key", f"{name}.value")
        outputs += [builder.by_head(keys, as_keys=True), builder.by_head(values)]
    builder.finish(path, [], outputs)


def _writer(builder: _Builder, path: Path) -> None:
    """Takes those, and its own keys and values so far. Gives its states, and its own again."""
    hidden, read, past, present = "embedded", list[str](), list[str](), list[str]()
    for layer in range(builder.shape.layers):
        name = f"decoder.layers.{layer}"
        read += [f"read_keys{layer}", f"read_values{layer}"]
        past += [f"past_keys{layer}", f"past_values{layer}"]
        queries, keys, values = builder.projected(hidden, f"{name}.own")
        present.append(builder.node("Concat", past[-2], keys, axis=2))
        present.append(builder.node("Concat", past[-1], values, axis=1))
        hidden = builder.attend(hidden, f"{name}.own", queries, present[-2], present[-1], "bias")
        (queries,) = builder.linear(builder.normed(hidden, f"{name}.cross"), f"{name}.cross.query")
        hidden = builder.attend(hidden, f"{name}.cross", queries, read[-2], read[-1])
        hidden = builder.feed(hidden, f"{name}.feed")
    builder.finish(path, [*read, *past], [builder.normed(hidden, "decoder"), *present])


def write_generator(folder: Path, checkpoint: T5Checkpoint, precision: str) -> None:
    for name, build in (READER, _reader), (WRITER, _writer):
        with (folder / name).with_suffix(".data").open("wb") as data:
            build(_Builder(checkpoint, precision, data), folder / name)
    for name in ("subwords", "outputs", "encoder.distances", "decoder.distances", "kinds"):
        is_halved = precision != "fp32" and name in ("subwords", "outputs")
        table = checkpoint.tensor(name).astype(np.float16 if is_halved else np.float32)
        np.save(table_file(folder, name), table)
