"""Which trainer a recipe needs."""

from __future__ import annotations

from dialcoref.model.training.calibrator import Calibrator
from dialcoref.model.training.layers.trainer import LayerTrainer
from dialcoref.model.training.rewriting.trainer import RewriterTrainer
from dialcoref.model.training.trainer import Trainer

TRAINERS: dict[str, type[Trainer | RewriterTrainer | LayerTrainer | Calibrator]] = {
    "resolver": Trainer,
    "rewriter": RewriterTrainer,
    "layers": LayerTrainer,
    "confidences": Calibrator,
}
"""By `Recipe.trains`."""
