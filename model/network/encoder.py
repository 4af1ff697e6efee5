"""A BERT-style encoder that reads several windows at once without padding."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.errors import ModelError
from dialcoref.model.store.pretrained import LORA_SCALE, Checkpoint, EncoderShape

# Each new number of rows compiles new bf16 kernels, so steps are filled to a multiple of this.
_BF16_ROWS = 32


def trains_in_bf16(device: torch.device) -> bool:
    """Where that is faster, unless `DIALCOREF_BF16` is `on` or `off`."""
    choice = os.environ.get("DIALCOREF_BF16") or "auto"
    if choice not in ("auto", "on", "off"):
        raise ModelError(f"DIALCOREF_BF16 is `auto`, `on` or `off`, not {choice!r}")
    if choice != "auto":
        return choice == "on"
    if device.type == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return bool(torch.cuda.is_bf16_supported(False))


@cache
def _masks(rate: float, size: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(0))
    return draws.ge_(rate).div_(1 - rate).to(device, dtype)


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is [heads, subwords, width / heads]."""
    if queries.is_cpu and queries.dtype == torch.bfloat16:  # The fused kernel is half as fast.
        scores: Tensor = queries * queries.shape[2] ** -0.5 @ keys.transpose(1, 2)
        return scores.softmax(dim=2) @ values
    return functional.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]


def _as_multiplied(values: Tensor) -> Tensor:
    """Autocast would convert them again for each product."""
    return values.bfloat16() if torch.is_autocast_enabled(values.device.type) else values


class Dropout(nn.Module):
    """As `nn.Dropout`. Sampling is slow on a CPU, so a mask is a random stretch of a fixed one."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        size = values.numel()
        masks = _masks(self.rate, 2 << size.bit_length(), values.dtype, values.device)
        start = int(torch.randint(len(masks) - size, ()))
        return values * masks[start : start + size].view(values.shape)


class AdaptedLinear(nn.Module):
    """A pretrained linear layer, plus a trained low-rank change if `rank` is above 0."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.in_bf16: Tensor | None = None
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        if rank:
            bound = inputs**-0.5
            self.lora_in = nn.Parameter(torch.empty(rank, inputs).uniform_(-bound, bound))
            self.lora_out = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, values: Tensor) -> Tensor:
        weight = self.in_bf16 if self.training and self.in_bf16 is not None else self.weight
        result = functional.linear(values, weight)
        result += self.bias.to(result.dtype)  # In bf16, a product with a bias is a fifth slower.
        if not self.rank:
            return result
        return torch.addmm(result, values @ self.lora_in.T, self.lora_out.T, alpha=LORA_SCALE)


class Layer(nn.Module):
    def __init__(self, shape: EncoderShape, rank: int, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = AdaptedLinear(shape.width, shape.width, rank)
        self.key = AdaptedLinear(shape.width, shape.width, rank)
        self.value = AdaptedLinear(shape.width, shape.width, rank)
        self.mix = AdaptedLinear(shape.width, shape.width, rank)
        self.attention_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.expand = AdaptedLinear(shape.width, shape.feed_forward_width, rank)
        self.contract = AdaptedLinear(shape.feed_forward_width, shape.width, rank)
        self.output_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.dropout = Dropout(dropout) if dropout else nn.Identity()

    def forward(self, hidden: Tensor, lengths: list[int]) -> Tensor:  # [subwords, width]
        narrow = _as_multiplied(hidden)
        queries, keys, values = (
            projected.unflatten(1, (self.heads, -1)).transpose(0, 1).split(lengths, 1)
            for projected in (self.query(narrow), self.key(narrow), self.value(narrow))
        )
        windows = map(_attend, queries, keys, values)
        attended = torch.cat([window.transpose(0, 1).flatten(1) for window in windows])
        hidden = self.attention_norm(hidden + self.dropout(self.mix(attended)))
        fed = self.contract(functional.gelu(self.expand(_as_multiplied(hidden))))
        result: Tensor = self.output_norm(hidden + self.dropout(fed))
        return result


class Encoder(nn.Module):
    def __init__(self, checkpoint: Checkpoint, frozen: int, rank: int) -> None:
        """`rank` 0 trains the layers above the `frozen` ones whole."""
        super().__init__()
        shape = checkpoint.shape
        self.width, self._trains_in_bf16 = shape.width, False
        self.subwords, self.positions = (
            nn.Embedding.from_pretrained(torch.tensor(checkpoint.tensor(name)))
            for name in ("subwords.weight", "positions.weight")
        )
        self.norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.layers = nn.ModuleList(
            Layer(shape, 0, 0.0) if index < frozen else Layer(shape, rank, 0.1)
            for index in range(shape.layers)
        )
        for name, parameter in self.named_parameters():
            if ".lora_" not in name:
                parameter.data.copy_(torch.tensor(checkpoint.tensor(name)))
                unfrozen = name.startswith("layers.") and int(name.split(".")[1]) >= frozen
                parameter.requires_grad_(unfrozen and (not rank or parameter.dim() == 1))

    def train_in_bf16_if_faster(self) -> None:
        """Only products are affected; what is trained stays in fp32."""
        self._trains_in_bf16 = trains_in_bf16(self.norm.weight.device)
        for linear in self.modules():
            if self._trains_in_bf16 and isinstance(linear, AdaptedLinear):
                linear.in_bf16 = None if linear.weight.requires_grad else linear.weight.bfloat16()

    def forward(self, windows: Sequence[Tensor]) -> list[Tensor]:
        """Subword ids to [subwords, width], for each window."""
        in_bf16, wanted = self.training and self._trains_in_bf16, len(windows)
        if in_bf16 and (filler := -sum(map(len, windows)) % _BF16_ROWS):
            windows = [*windows, windows[0].new_zeros(filler)]
        lengths = [len(ids) for ids in windows]
        positions = torch.cat([self.positions.weight[:length] for length in lengths])
        hidden = self.norm(self.subwords(torch.cat(list(windows))) + positions)
        with torch.autocast(hidden.device.type, torch.bfloat16, enabled=in_bf16):
            for layer in self.layers:
                hidden = layer(hidden, lengths)
        return list(hidden.float().split(lengths))[:wanted]
