"""The generator in transformers, in torch and in ONNX Runtime, number by number."""

import numpy as np
import pytest
import torch
from transformers import T5ForConditionalGeneration

from dialcoref.model.network.generator import GeneratorNetwork, Reading
from dialcoref.model.rewriting.spelling import BEGIN, START
from dialcoref.model.runtime.onnx_generator import OnnxGenerator
from dialcoref.model.runtime.prepare import prepare
from dialcoref.model.store.folder import ModelFolder

SMALL = ModelFolder.open("small")
HISTORY = (6674, 10, 27, 2944, 3, 9, 30009, 5, 8628, 10, 1804, 1160, 5) * 12
TURNS = [(419, 17504, 6674, 10, 27, 7, 34, 2437, 58, 1), (419, 17504, 6674, 10, 1333, 1)]
WRITTEN = (START, BEGIN, 27, 7, 8, 30009, 2437, 58)


@torch.no_grad()
def test_without_its_changes_the_network_is_flan_t5():
    source = SMALL.generator.encoder
    theirs = T5ForConditionalGeneration.from_pretrained(source.repository, revision=source.revision)
    ours = GeneratorNetwork(SMALL.manifest.generator.architecture).eval()
    prompt, written = HISTORY + TURNS[0], WRITTEN * 5
    _, (states,) = ours([Reading(HISTORY, TURNS[:1], [written])])
    logits = theirs(torch.tensor([prompt]), decoder_input_ids=torch.tensor([written])).logits
    assert torch.allclose(states @ ours.outputs.T, logits[0], atol=1e-3)


@torch.no_grad()
def test_turns_that_share_a_history_do_not_see_each_other():
    network = GeneratorNetwork(SMALL.manifest.generator.architecture).eval()
    _, together = network([Reading(HISTORY, TURNS, [WRITTEN] * 2, is_shared=True)])
    _, apart = network([Reading(HISTORY, [turn], [WRITTEN], is_shared=True) for turn in TURNS])
    assert torch.allclose(torch.cat(together), torch.cat(apart), atol=1e-4)
    assert not torch.allclose(*together, atol=1e-2)


@pytest.mark.parametrize(
    ("precision", "error", "is_shared"),
    [("fp32", 1e-4, False), ("fp32", 1e-4, True), ("fp16", 0.01, False), ("int8", 0.3, False)],
)
@torch.no_grad()
def test_a_turn_run_alone_in_passes_is_as_it_was_trained_beside_others(precision, error, is_shared):
    network = GeneratorNetwork(SMALL.manifest.generator.architecture).eval()
    network.load_trained(*SMALL.generator.tensors())
    kinds, states = network([Reading(HISTORY, [turn], [WRITTEN], is_shared) for turn in TURNS])
    graphs = OnnxGenerator(prepare(SMALL.generator, precision), "cpu", 1, is_shared)
    decoder = graphs.read(HISTORY, TURNS[0])
    prefixes = [WRITTEN[:end] for end in range(2, len(WRITTEN) + 1)]
    beside_another_beam = decoder.states([*prefixes[:3], (*prefixes[1], 99)])
    passes = np.concatenate([beside_another_beam[:3], decoder.states(prefixes[3:])])
    for ours, wanted in (passes, states[0][1:]), (decoder.kinds, kinds[0]):
        assert np.linalg.norm(ours - wanted.numpy()) < error * np.linalg.norm(wanted)
