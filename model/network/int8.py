"""Products with a frozen matrix in 8-bit integers, which a CPU does twice as fast as in fp32."""

from __future__ import annotations

import platform
from typing import Any

import torch
from dialcoref.model.runtime.encoder_graph import LARGEST_WEIGHT
from torch import Tensor

AVAILABLE = platform.machine() in ("x86_64", "AMD64")
# A few dimensions are always huge and would use up the 8 bits, so they are multiplied in fp32.
_EXACT_DIMENSIONS = 24
_ZERO = 128


class _Matrix:
    def __init__(self, weight: Tensor) -> None:  # [outputs, inputs]
        self._exact = weight.T.contiguous()
        self._scale = weight.abs().amax(dim=1).clamp(min=1e-8) / LARGEST_WEIGHT
        rounded = (weight / self._scale[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._offsets = torch.zeros(len(weight), dtype=torch.int64)

    def times(self, values: Tensor) -> Tensor:  # [rows, inputs] to [rows, outputs]
        sizes = values.abs()
        huge = sizes.amax(dim=0).topk(min(_EXACT_DIMENSIONS, sizes.shape[1])).indices
        step = sizes.index_fill_(1, huge, 0).amax(dim=1, keepdim=True).clamp(min=1e-30) / 127
        scaled = torch.div(values, step, out=sizes).index_fill_(1, huge, 0)
        rounded = scaled.add_(_ZERO + 0.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, _ZERO, self._packed, self._scale, self._offsets, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.mul_(step).addmm_(
            values.index_select(1, huge), self._exact.index_select(0, huge)
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, matrix: _Matrix, transposed: _Matrix) -> Tensor:
        context.transposed = transposed
        return matrix.times(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed.times(gradient.contiguous()), None, None


class Int8Product:
    """`values @ weight.T`, with a gradient for `values` only."""

    def __init__(self, weight: Tensor) -> None:
        self._matrices = _Matrix(weight), _Matrix(weight.T)

    def __call__(self, values: Tensor) -> Tensor:
        product: Tensor = _Product.apply(values, *self._matrices)  # type: ignore[no-untyped-call]
        return product
