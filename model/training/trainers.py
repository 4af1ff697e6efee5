"""Which trainer a recipe needs, and where it starts and ends."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dialcoref.model.errors import ModelError
from dialcoref.model.training.calibrator import Calibrator
from dialcoref.model.training.layers.trainer import LayerTrainer
from dialcoref.model.training.recipe import Recipe, load_recipe
from dialcoref.model.training.rewriting.trainer import RewriterTrainer
from dialcoref.model.training.starting import open_source
from dialcoref.model.training.trainer import Trainer

TRAINERS: dict[str, type[Trainer | RewriterTrainer | LayerTrainer | Calibrator]] = {
    "resolver": Trainer,
    "rewriter": RewriterTrainer,
    "layers": LayerTrainer,
    "confidences": Calibrator,
}
"""By `Recipe.trains`."""


def chain(
    names: Sequence[str], output: Path, start_from: str | None = None, seed: int | None = None
) -> list[tuple[Recipe, Path]]:
    """Each recipe with the folder that it fills, and that the next one starts from."""
    links = []
    for number, name in enumerate(names, 1):
        recipe = load_recipe(name)
        if start_from and not recipe.start_from:
            raise ModelError(f"the recipe {name!r} makes a new model, so it cannot go on from one")
        recipe = replace(
            recipe,
            start_from=start_from or recipe.start_from,
            seed=recipe.seed if seed is None else seed,
        )
        if number == 1 and recipe.start_from:  # The last recipe would overwrite it.
            open_source(recipe.start_from, output)
        folder = output if number == len(names) else output / "checkpoints" / f"recipe-{number}"
        links.append((recipe, folder))
        start_from = str(folder)
    return links
