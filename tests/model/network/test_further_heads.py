"""A new head is one class and its name."""

from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from dialcoref import write_documents
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.head import Head
from dialcoref.model.network.network import FURTHER_HEADS
from tests.model.training.tiny import DIALOGUES, TINY, first_run, gradients, pipeline, tiny_recipe


class Words(NamedTuple):
    hidden: np.ndarray
    first_subword: np.ndarray


class Stops(Head):
    """Tells which words are punctuation."""

    OUTPUTS = ("logits",)

    def __init__(self, architecture, width):
        super().__init__()
        self.classify = nn.Linear(width, 1)
        nn.init.zeros_(self.classify.weight), nn.init.zeros_(self.classify.bias)

    def example(self, size):
        return Words(np.zeros((size, self.classify.in_features), np.float32), np.arange(size - 1))

    def forward(self, hidden, first_subword):
        return self.classify(hidden[first_subword])[:, 0]

    def loss(self, lesson):
        document, window, hidden = lesson
        right = hidden.new_tensor([not document.words[word][-1].isalpha() for word in window.words])
        logits = self(hidden, window.first_subword)
        return functional.binary_cross_entropy_with_logits(logits, right, reduction="sum")


def test_a_further_head_trains_exports_and_loads(tmp_path, monkeypatch):
    monkeypatch.setitem(FURTHER_HEADS, "stops", Stops)
    write_documents(DIALOGUES, tmp_path / "own.conllua")
    architecture = msgspec.structs.replace(TINY, further_heads=("stops",))
    recipe = msgspec.structs.replace(tiny_recipe(step_subwords=1), architecture=architecture)
    training = pipeline(recipe, tmp_path)
    run, task = first_run(training, "resolver"), training.model.tasks["resolver"]
    window = next(task.cutter.cut(DIALOGUES[0]))
    (gradient,) = gradients(run, run.network.stops)
    assert gradient.min() < 0 < gradient.max()
    assert training.run().heads == ("spans", "links", "stops")

    backend = load(ModelChoice(tmp_path / "model", "cpu", cache_dir=tmp_path)).backend
    given = Words(backend.encode([window.ids])[0], window.first_subword)
    logits = backend.run("stops", given)["logits"]
    expected = task.loaded(task.trained[-1]).stops(*map(torch.tensor, given)).detach().numpy()
    # Untrained, it gives 0 for every word.
    assert logits.any() and np.allclose(logits, expected, atol=1e-4)
