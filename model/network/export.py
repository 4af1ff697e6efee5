"""Writes a trained network to a folder."""

from __future__ import annotations

import copy
import io
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import onnx
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from dialcoref.model.network.head import Head
from dialcoref.model.network.network import Headed
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.store.folder import WEIGHTS, graph_files
from dialcoref.ua_format.writing import atomic_output

_OPSET = 18
_EXAMPLE_SIZES = 5, 7


def _free_axes(head: Head) -> dict[str, dict[int, str]]:
    """Of each input and output, the axes whose length differs between two examples."""
    shapes = []
    for example in map(head.example, _EXAMPLE_SIZES):
        arrays = example._asdict() | head.named_outputs(*map(torch.tensor, example))
        shapes.append({name: array.shape for name, array in arrays.items()})
    few, more = shapes
    return {
        name: {axis: f"{name}_{axis}" for axis, n in enumerate(shape) if n != more[name][axis]}
        for name, shape in few.items()
    }


def _graph(head: Head) -> bytes:
    """The head's graph, with its weights as inputs under their own names."""
    head = copy.deepcopy(head).cpu().eval()
    for parameter in head.parameters():
        # The exporter would merge weights that happen to be equal.
        parameter.data = torch.randn_like(parameter)
    example, buffer = head.example(_EXAMPLE_SIZES[0]), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            head,
            tuple(map(torch.tensor, example)),
            buffer,  # type: ignore[arg-type]
            input_names=example._fields,
            output_names=head.OUTPUTS,
            dynamic_axes=_free_axes(head),
            export_params=False,
            do_constant_folding=False,
            opset_version=_OPSET,
            dynamo=False,
        )
    inputs = {value.name for value in onnx.load_from_string(buffer.getvalue()).graph.input}
    assert inputs - {*example._fields} == {*head.state_dict()}, "the exporter renamed a weight"
    return buffer.getvalue()


@torch.no_grad()
def _input_statistics(network: Headed, windows: Sequence[Integers]) -> dict[str, Tensor]:
    """How each layer norm's output is spread on these windows. Quantising to int8 needs it."""
    statistics: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        mean = statistics[f"{name}.input_mean"] = inputs[0].mean(dim=0)
        statistics[f"{name}.input_spread"] = (inputs[0] - mean).abs().amax(dim=0)

    with ExitStack() as hooks:
        for name, module in network.eval().named_modules():
            if name.startswith("encoder.") and name.endswith((".query", ".expand")):
                hooks.enter_context(module.register_forward_pre_hook(partial(record, name)))
        for encoder in network.encoders:
            encoder([network.tensor(ids) for ids in windows])
    return statistics


def write_network(network: Headed, typical_windows: Sequence[Integers], folder: Path) -> None:
    stored = {**network.trained(), **_input_statistics(network, typical_windows)}
    tensors = {name: value.detach().cpu().half().numpy() for name, value in stored.items()}
    graphs = graph_files(folder, network.heads)
    files = {graphs[name]: _graph(head) for name, head in network.heads.items()}
    for path, content in (files | {folder / WEIGHTS: save(tensors)}).items():
        with atomic_output(path) as file:
            file.write(content)
