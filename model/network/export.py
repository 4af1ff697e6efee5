"""Writes a trained network as a model folder."""

from __future__ import annotations

import copy
import io
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.backend import FusionInput, LinkInput, Ranking, SpanInput
from dialcoref.model.ranking.features import PAIR_FEATURE_SIZES
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.store.folder import HEAD_GRAPHS, MANIFEST, WEIGHTS, Manifest
from dialcoref.ua_format.files import atomic_output
from safetensors.numpy import save
from torch import Tensor, nn

_OPSET = 18
_FUSION_AXES = {
    **{name: {0: "subwords"} for name in ("hidden", "fused")},
    **{name: {0: "words"} for name in ("first_subword", "last_subword", "sentence")},
}
_SPAN_AXES = {
    "hidden": {0: "subwords"},
    **{n: {0: "words"} for n in ("first_subword", "last_subword", "is_name", "possible", "logits")},
}
_LINK_AXES = {
    "hidden": {0: "subwords"},
    "remembered": {0: "remembered"},
    "features": {1: "mentions", 2: "candidates"},
    "entities": {0: "candidates"},
    "bias": {0: "mentions", 1: "candidates"},
    **{
        n: {0: "mentions"}
        for n in ("first_subword", "last_subword", "form", "vectors", "start_logits")
    },
    **{n: {0: "mentions", 1: "listed"} for n in ("shortlist", "link_logits", "member_logits")},
}


def _graph(
    head: nn.Module,
    example: FusionInput | SpanInput | LinkInput,
    outputs: tuple[str, ...],
    axes: dict[str, Any],
) -> bytes:
    """The head's graph, with its weights as inputs under their own names."""
    head = copy.deepcopy(head).cpu().eval()
    for parameter in head.parameters():
        # The exporter would merge weights that happen to be equal.
        parameter.data = torch.randn_like(parameter)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            head,
            tuple(map(torch.tensor, example)),
            buffer,  # type: ignore[arg-type]
            input_names=example._fields,
            output_names=outputs,
            dynamic_axes=axes,
            export_params=False,
            do_constant_folding=False,
            opset_version=_OPSET,
            dynamo=False,
        )
    inputs = {value.name for value in onnx.load_from_string(buffer.getvalue()).graph.input}
    assert inputs - {*example._fields} == {*head.state_dict()}, "the exporter renamed a weight"
    return buffer.getvalue()


@torch.no_grad()
def _input_statistics(network: Network, windows: Sequence[Integers]) -> dict[str, Tensor]:
    """How each layer norm's output is spread on these windows. Quantising to int8 needs it."""
    statistics: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        mean = statistics[f"{name}.input_mean"] = inputs[0].mean(dim=0)
        statistics[f"{name}.input_spread"] = (inputs[0] - mean).abs().amax(dim=0)

    with ExitStack() as hooks:
        for name, module in network.eval().named_modules():
            if name.startswith("encoder.") and name.endswith((".query", ".expand")):
                hooks.enter_context(module.register_forward_pre_hook(partial(record, name)))
        network.encoder([network.tensor(ids) for ids in windows])
    return statistics


def write_model(
    network: Network, manifest: Manifest, typical_windows: Sequence[Integers], folder: Path
) -> None:
    architecture = network.architecture
    subwords, words, remembered = 11, 5, 2
    hidden = np.zeros((subwords, network.width), np.float32)
    positions, scheme = np.arange(words), np.zeros(1, np.int64)
    is_name = np.zeros((words, architecture.max_mention_words), np.int64)
    spans = SpanInput(
        hidden,
        positions,
        positions,
        is_name,
        scheme,
        positions[:, None] + np.arange(is_name.shape[1]) < words,
    )
    links = LinkInput(
        *(hidden, positions, positions, positions, scheme),
        np.zeros((remembered, architecture.mention_width), np.float32),
        np.zeros((len(PAIR_FEATURE_SIZES), words, remembered + words), np.int32),
        np.zeros((words, remembered + words), np.float32),
        np.array(3),
        np.arange(remembered + words),
        np.array(True),
    )
    stored = {**network.trained(), **_input_statistics(network, typical_windows)}
    tensors = {name: value.detach().cpu().half().numpy() for name, value in stored.items()}
    files = {}
    if network.fusion:
        given = FusionInput(
            hidden[:, : network.encoder.width], positions, positions, positions // 3
        )
        files[HEAD_GRAPHS["fusion"]] = _graph(network.fusion, given, ("fused",), _FUSION_AXES)
    files |= {
        HEAD_GRAPHS["spans"]: _graph(network.spans, spans, ("logits",), _SPAN_AXES),
        HEAD_GRAPHS["links"]: _graph(network.links, links, Ranking._fields, _LINK_AXES),
        WEIGHTS: save(tensors),
        MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n",
    }
    for name, content in files.items():
        with atomic_output(folder / name) as file:
            file.write(content)
