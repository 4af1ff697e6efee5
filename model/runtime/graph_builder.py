"""Builds an ONNX graph whose weights go to a file as they come, in any of the precisions."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, ValueInfoProto, helper

from dialcoref.model.ranking.backend import Floats

OPSET, IR_VERSION = 17, 8
FUSED = "com.microsoft"
_ALIGNMENT = 4096
# Seven bits: with eight, the products overflow on x86 processors without VNNI.
_LARGEST_WEIGHT = 63


class GraphBuilder:
    def __init__(self, precision: str, data: IO[bytes]) -> None:
        self.precision, self._data = precision, data
        self.float = np.float16 if precision == "fp16" else np.float32
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def store(self, array: NDArray[Any], dtype: Any = None) -> str:
        array = np.ascontiguousarray(array, dtype=dtype or self.float)
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        weight = TensorProto(
            name=f"weight{len(self.weights)}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": Path(self._data.name).name, "offset": self._data.tell()}
        for key, value in (place | {"length": array.nbytes}).items():
            weight.external_data.add(key=key, value=str(value))
        self._data.write(array.data)
        self.weights.append(weight)
        return weight.name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def multiply(self, values: str, matrix: Floats) -> str:
        if self.precision != "int8":
            return self.node("MatMul", values, self.store(matrix))
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / _LARGEST_WEIGHT
        weights = self.store(np.rint(matrix / scale), np.int8), self.store(scale)
        return self.node("DynamicQuantizeMatMul", values, *weights, domain=FUSED)

    def write(
        self, path: Path, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
    ) -> None:
        graph = helper.make_graph(self.nodes, path.stem, inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        path.write_bytes(model.SerializeToString())
