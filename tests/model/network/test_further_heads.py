"""A new head is one class and its name."""

from typing import NamedTuple

import msgspec
import numpy as np
from torch import nn
from torch.nn import functional

from dialcoref import write_documents
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.head import Head
from dialcoref.model.network.network import FURTHER_HEADS
from dialcoref.model.training.trainer import Trainer
from tests.model.training.test_training import DIALOGUES, TINY, tiny_recipe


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
    recipe = msgspec.structs.replace(
        tiny_recipe(epochs=8, head_rate=1e-2), architecture=architecture
    )
    trainer = Trainer(recipe, tmp_path, tmp_path / "model", "cpu")
    assert trainer.train().heads == ("spans", "links", "stops")

    backend = load(ModelChoice(tmp_path / "model", "cpu", cache_dir=tmp_path)).backend
    window = next(trainer.evaluator._cutter.cut(DIALOGUES[0]))
    (hidden,) = backend.encode([window.ids])
    logits = backend.run("stops", Words(hidden, window.first_subword))["logits"]
    is_stop = np.array([not DIALOGUES[0].words[word].isalpha() for word in window.words])
    # Untrained, it gives 0 for every word.
    assert logits[is_stop].mean() > logits[~is_stop].mean() + 1
