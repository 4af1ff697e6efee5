"""Writes the encoder as an ONNX graph of fused operators, a layer at a time.

Building it directly needs neither torch nor a graph optimiser, and never holds more than a few
matrices in memory.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np
from onnx import TensorProto, helper

from dialcoref.model.ranking.backend import Floats
from dialcoref.model.runtime.graph_builder import FUSED, IR_VERSION, OPSET, GraphBuilder
from dialcoref.model.store.pretrained import EncoderShape


class _Builder(GraphBuilder):
    def __init__(
        self, tensor: Callable[[str], Floats], shape: EncoderShape, precision: str, data: IO[bytes]
    ) -> None:
        super().__init__(precision, data)
        self.tensor, self.shape = tensor, shape

    def read_normed(self, hidden: str, *names: str) -> tuple[list[str], str]:
        """Products of a layer norm's output with some layers' matrices, and their joined biases."""
        matrices = [self.tensor(f"{name}.weight").T for name in names]
        biases = [self.tensor(f"{name}.bias") for name in names]
        if self.precision == "int8":
            # A few dimensions are always huge, and would use up the 8 bits. So the input is
            # centred and evened out, and the weights make up for it (SmoothQuant).
            mean, spread = (self.tensor(f"{names[0]}.input_{kind}") for kind in ("mean", "spread"))
            evening = np.sqrt(np.maximum(spread / np.median(spread), 0.01))
            centred = self.node("Sub", hidden, self.store(mean))
            hidden = self.node("Mul", centred, self.store(1 / evening))
            biases = [bias + mean @ matrix for bias, matrix in zip(biases, matrices, strict=True)]
            matrices = [matrix * evening[:, None] for matrix in matrices]
        products = [self.multiply(hidden, matrix) for matrix in matrices]
        return products, self.store(np.concatenate(biases))

    def contract(self, values: str, name: str) -> str:
        matrix = self.tensor(f"{name}.weight").T
        if self.precision != "int8":
            return self.multiply(values, matrix)
        # Here a few words have huge values, so each word gets a scale of its own.
        peak = self.node("ReduceMax", values, axes=[-1])
        peak = self.node("Max", peak, self.store(np.ones(1)))
        return self.node("Mul", self.multiply(self.node("Div", values, peak), matrix), peak)

    def add_and_norm(self, values: str, residual: str, linear: str, norm: str) -> str:
        biased = self.node("Add", values, self.store(self.tensor(f"{linear}.bias")))
        summed = self.node("Add", biased, residual)
        weights = [self.store(self.tensor(f"{norm}.{kind}")) for kind in ("weight", "bias")]
        return self.node("LayerNormalization", summed, *weights, epsilon=self.shape.norm_epsilon)

    def embeddings(self) -> str:
        # The table is most of the file, and half precision is enough for a lookup.
        table = np.float32 if self.precision == "fp32" else np.float16
        subwords = self.node("Gather", self.store(self.tensor("subwords.weight"), table), "ids")
        subwords = self.node("Cast", subwords, to=TensorProto.FLOAT)
        positions = self.store(self.tensor("positions.weight"), np.float32)
        summed = self.node("Add", subwords, self.node("Gather", positions, "positions"))
        norm = [self.store(self.tensor(f"norm.{kind}"), np.float32) for kind in ("weight", "bias")]
        hidden = self.node("LayerNormalization", summed, *norm, epsilon=self.shape.norm_epsilon)
        return self.node("Cast", hidden, to=helper.np_dtype_to_tensor_dtype(np.dtype(self.float)))

    def layer(self, hidden: str, name: str) -> str:
        projected, bias = self.read_normed(hidden, f"{name}.query", f"{name}.key", f"{name}.value")
        # Only fp16 runs in padded batches, and without a mask the CPU takes a faster path.
        mask = ["lengths"] if self.precision == "fp16" else []
        attended = self.node(
            "MultiHeadAttention", *projected, bias, *mask, domain=FUSED, num_heads=self.shape.heads
        )
        mixed = self.multiply(attended, self.tensor(f"{name}.mix.weight").T)
        hidden = self.add_and_norm(mixed, hidden, f"{name}.mix", f"{name}.attention_norm")
        (expanded,), bias = self.read_normed(hidden, f"{name}.expand")
        fed = self.contract(self.node("BiasGelu", expanded, bias, domain=FUSED), f"{name}.contract")
        return self.add_and_norm(fed, hidden, f"{name}.contract", f"{name}.output_norm")


def write_encoder(
    path: Path, tensor: Callable[[str], Floats], shape: EncoderShape, precision: str
) -> None:
    with path.with_suffix(".data").open("wb") as data:
        builder = _Builder(tensor, shape, precision, data)
        hidden = builder.embeddings()
        for layer in range(shape.layers):
            hidden = builder.layer(hidden, f"layers.{layer}")
    builder.nodes.append(helper.make_node("Cast", [hidden], ["hidden"], to=TensorProto.FLOAT))
    value = helper.make_tensor_value_info
    inputs = [
        value("ids", TensorProto.INT64, ["windows", "subwords"]),
        value("positions", TensorProto.INT64, ["subwords"]),
    ]
    if precision == "fp16":
        inputs.append(value("lengths", TensorProto.INT32, ["windows"]))
    output = value("hidden", TensorProto.FLOAT, ["windows", "subwords", shape.width])
    builder.write(path, inputs, [output])


def slicer_graph() -> bytes:
    """Cuts one window out of a padded batch, without leaving the device."""
    value = helper.make_tensor_value_info
    inputs = [value("batch", TensorProto.FLOAT, ["windows", "padded", "width"])]
    inputs += [value(name, TensorProto.INT64, [2]) for name in ("starts", "ends")]
    nodes = [
        helper.make_node("Slice", ["batch", "starts", "ends"], ["window"]),
        helper.make_node("Flatten", ["window"], ["hidden"], axis=2),
    ]
    output = value("hidden", TensorProto.FLOAT, ["subwords", "width"])
    graph = helper.make_graph(nodes, "slicer", inputs, [output])
    opsets = [helper.make_opsetid("", OPSET)]
    model: bytes = helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION
    ).SerializeToString()
    return model
