"""flan-T5 with low-rank changes, and a head that tells a turn's kind."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from dialcoref.model.network.encoder import trains_in_bf16
from dialcoref.model.network.network import Headed
from dialcoref.model.rewriting.result import KINDS
from dialcoref.model.rewriting.spelling import Ids
from dialcoref.model.store.architecture import GeneratorArchitecture
from dialcoref.model.store.t5 import KIND_SCALE, T5Checkpoint, change_scale, distance_buckets

_HISTORY = -1


class Reading(NamedTuple):
    """A history, turns that could each follow it, and the decoder's input for each."""

    history: Ids
    turns: Sequence[Ids]
    written: Sequence[Ids]
    is_shared: bool = False
    """The history then does not attend to the turns. Otherwise there is only one."""


class _Layout(NamedTuple):
    """For each subword of a reading, its position and the number of its turn."""

    positions: NDArray[np.int64]
    owners: NDArray[np.int64]

    @classmethod
    def of(cls, history: Ids, turns: Sequence[Ids], is_shared: bool = False) -> _Layout:
        own = [len(history) + np.arange(len(turn)) for turn in turns]
        numbers = [_HISTORY if is_shared else 0, *range(len(turns))]
        owners = np.repeat(numbers, [len(history), *map(len, turns)])
        return cls(np.concatenate([np.arange(len(history)), *own]), owners)

    def sees(self, keys: _Layout) -> NDArray[np.bool_]:
        return np.asarray((keys.owners == _HISTORY) | (keys.owners == self.owners[:, None]))


def _frozen(checkpoint: T5Checkpoint, name: str) -> nn.Parameter:
    return nn.Parameter(torch.tensor(checkpoint.tensor(name)), requires_grad=False)


class _Linear(nn.Module):
    def __init__(self, checkpoint: T5Checkpoint, name: str, rank: int) -> None:
        super().__init__()
        self.weight, self.rank = _frozen(checkpoint, name), rank
        self._scale = change_scale(self.weight.numpy())
        if rank:
            outputs, inputs = self.weight.shape
            bound = inputs**-0.5
            self.lora_in = nn.Parameter(torch.empty(rank, inputs).uniform_(-bound, bound))
            self.lora_out = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, values: Tensor) -> Tensor:
        result = functional.linear(values, self.weight)
        if not self.rank:
            return result
        change = (values @ self.lora_in.T).to(result.dtype)
        return result.addmm_(change, self.lora_out.T.to(result.dtype), alpha=self._scale)


class _Normed(nn.Module):
    def __init__(self, checkpoint: T5Checkpoint, name: str) -> None:
        super().__init__()
        self.norm, self.shape = _frozen(checkpoint, f"{name}.norm"), checkpoint.shape

    def normed(self, hidden: Tensor) -> Tensor:
        return functional.rms_norm(hidden, self.norm.shape, self.norm, self.shape.norm_epsilon)


class _Attention(_Normed):
    def __init__(self, checkpoint: T5Checkpoint, name: str, rank: int) -> None:
        super().__init__(checkpoint, name)
        self.query, self.key, self.value, self.mix = (
            _Linear(checkpoint, f"{name}.{part}", rank) for part in ("query", "key", "value", "mix")
        )

    def forward(self, hidden: Tensor, biases: list[Tensor], read: Tensor | None = None) -> Tensor:
        """A bias is [1, heads, queries, keys], for each reading."""

        def by_reading(values: Tensor, axis: int) -> Sequence[Tensor]:
            parts = values.unflatten(1, (self.shape.heads, -1)).split(
                [b.shape[axis] for b in biases]
            )
            return [part.transpose(0, 1)[None] for part in parts]

        normed = self.normed(hidden)
        read = normed if read is None else read
        projected = by_reading(self.query(normed), 2), by_reading(self.key(read), 3)
        attended = [
            functional.scaled_dot_product_attention(*given, scale=1.0)[0].transpose(0, 1).flatten(1)
            for given in zip(*projected, by_reading(self.value(read), 3), biases, strict=True)
        ]
        result: Tensor = hidden + self.mix(torch.cat(attended))
        return result


class _FeedForward(_Normed):
    def __init__(self, checkpoint: T5Checkpoint, name: str, rank: int) -> None:
        super().__init__(checkpoint, name)
        self.gate, self.expand, self.contract = (
            _Linear(checkpoint, f"{name}.{part}", rank) for part in ("gate", "expand", "contract")
        )

    def forward(self, hidden: Tensor) -> Tensor:
        normed = self.normed(hidden)
        gate = functional.gelu(self.gate(normed), approximate="tanh")
        result: Tensor = hidden + self.contract(gate * self.expand(normed))
        return result


class _Layer(nn.Module):
    def __init__(self, checkpoint: T5Checkpoint, name: str, rank: int) -> None:
        super().__init__()
        self.own = _Attention(checkpoint, f"{name}.own", rank)
        is_decoder = name.startswith("decoder")
        self.cross = _Attention(checkpoint, f"{name}.cross", rank) if is_decoder else None
        self.feed = _FeedForward(checkpoint, f"{name}.feed", rank)


class _Stack(_Normed):
    def __init__(self, checkpoint: T5Checkpoint, name: str, frozen: int, rank: int) -> None:
        super().__init__(checkpoint, name)
        self.distances = _frozen(checkpoint, f"{name}.distances")
        self.layers = nn.ModuleList(
            _Layer(checkpoint, f"{name}.layers.{index}", rank * (index >= frozen))
            for index in range(checkpoint.shape.layers)
        )

    def _mask(self, seen: NDArray[np.bool_]) -> Tensor:
        return self.norm.new_tensor(np.where(seen, 0, -np.inf))[None, None]

    def _bias(self, layout: _Layout, both_ways: bool) -> Tensor:
        positions = layout.positions
        buckets = torch.from_numpy(distance_buckets(positions, positions, both_ways))
        seen = layout.sees(layout) & (both_ways | (positions <= positions[:, None]))
        return self.distances.T[:, buckets][None] + self._mask(seen)

    def forward(
        self,
        hidden: Tensor,
        layouts: list[_Layout],
        read: Tensor | None = None,
        read_layouts: Sequence[_Layout] = (),
    ) -> Tensor:
        biases = [self._bias(layout, both_ways=read is None) for layout in layouts]
        masks = [
            self._mask(own.sees(keys)) for own, keys in zip(layouts, read_layouts, strict=False)
        ]
        for layer in self.layers:
            assert isinstance(layer, _Layer)
            hidden = layer.own(hidden, biases)
            hidden = layer.feed(layer.cross(hidden, masks, read) if layer.cross else hidden)
        return self.normed(hidden)


class GeneratorNetwork(Headed):
    def __init__(self, architecture: GeneratorArchitecture) -> None:
        super().__init__()
        checkpoint, rank = T5Checkpoint(architecture.pretrained), architecture.lora_rank
        self.subwords, self.outputs = (_frozen(checkpoint, n) for n in ("subwords", "outputs"))
        self.encoder = _Stack(checkpoint, "encoder", architecture.frozen_layers, rank)
        self.decoder = _Stack(checkpoint, "decoder", 0, rank)
        self.kinds = nn.Parameter(torch.zeros(len(KINDS), 2 * checkpoint.shape.width))

    def forward(self, readings: Sequence[Reading]) -> tuple[Tensor, list[Tensor]]:
        """The kinds' logits for each turn, and the decoder's [subwords, width] for each."""
        read_layouts = [_Layout.of(own.history, own.turns, own.is_shared) for own in readings]
        prompts = [ids for reading in readings for ids in (reading.history, *reading.turns)]
        written = [ids for reading in readings for ids in reading.written]
        layouts = [_Layout.of((), reading.written) for reading in readings]
        device = self.kinds.device
        with torch.autocast(device.type, torch.bfloat16, self.training and trains_in_bf16(device)):
            read = self.encoder(self._embedded(prompts), read_layouts)
            states = self.decoder(self._embedded(written), layouts, read, read_layouts)
        by_turn = list(states.float().split(list(map(len, written))))
        is_turn = [bool(n) for reading in readings for n in range(1 + len(reading.turns))]
        parts = zip(read.float().split(list(map(len, prompts))), is_turn, strict=True)
        turns = torch.stack([part.mean(dim=0) for part, wanted in parts if wanted])
        firsts = torch.stack([own[0] for own in by_turn])
        evidence = torch.cat([functional.normalize(firsts), functional.normalize(turns)], dim=1)
        return KIND_SCALE * evidence @ self.kinds.T, by_turn

    def _embedded(self, sequences: Sequence[Ids]) -> Tensor:
        return self.subwords[self.tensor([id for ids in sequences for id in ids])]
