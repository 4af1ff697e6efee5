"""Turns recipes into steps, and runs those that are not yet done."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch

from dialcoref.model.errors import ModelError
from dialcoref.model.runtime.hardware import usable_cores
from dialcoref.model.store.folder import ModelFolder
from dialcoref.model.store.manifest import Manifest
from dialcoref.model.training.layers.task import LayerTask
from dialcoref.model.training.parts import PARTS, Model, StoredModel, assemble
from dialcoref.model.training.recipe import BY_RECIPE, Recipe, load_recipe
from dialcoref.model.training.resolver.task import ResolverTask
from dialcoref.model.training.rewriter.task import RewriterTask
from dialcoref.model.training.stage import OnStep
from dialcoref.model.training.steps import Step, Store, in_order, still_to_run
from dialcoref.model.training.task import Size, Task, Workshop

TASKS: tuple[type[Task[Any, Any]], ...] = (ResolverTask, LayerTask, RewriterTask)
CHECKPOINTS = "checkpoints"
logger = logging.getLogger("dialcoref")


class PlannedModel(Model):
    """The parts that a recipe has stages for, and the rest of the model that it starts from."""

    def __init__(self, recipe: Recipe, start: Model | None, work: Workshop, label: str) -> None:
        if not start and recipe.start_from:
            start = work.model_named(recipe.start_from)
        architecture = start.architecture if start else recipe.architecture
        assert architecture
        self.name, self.architecture = recipe.name, architecture
        self._recipe, self._start, self._work = recipe, start, work
        self.tasks = {
            kind.NAME: kind(recipe, self, start, work, label)
            for kind in TASKS
            if recipe.stages_of(kind.NAME)
        }
        self.min_confidence = recipe.min_confidence
        if start and self.min_confidence is None and "rewriter" not in self.tasks:
            self.min_confidence = start.min_confidence
        self._parts: dict[str, Step | None] = {}
        self._begun: set[str] = set()

    def part(self, name: str) -> Step | None:
        if name not in self._parts:
            if name in self._begun:
                raise ModelError(f"the {name} of {self.name!r} cannot be made: it needs itself")
            self._begun.add(name)
            self._parts[name] = self._planned(name)
        return self._parts[name]

    def _planned(self, name: str) -> Step | None:
        for task in self.tasks.values():
            if name in task.MAKES:
                return task.part(name)
        wishes = self._recipe.rewriter
        if name == "rewriter" and wishes and wishes.taken_from:
            return self._work.model_named(wishes.taken_from).part(name)
        return self._start.part(name) if self._start else None


class Planned(NamedTuple):
    name: str
    digest: str
    state: str
    """`done`, `to do`, or `not needed` since what comes of it is done."""
    reads: Size


def _torch_device(device: str, threads: int | None) -> str:
    torch.set_num_threads(threads or usable_cores())
    if device == "cuda" and not torch.cuda.is_available():
        raise ModelError("torch finds no CUDA device")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def _check_not_overwritten(recipe: Recipe, output: Path) -> None:
    lender = recipe.rewriter.taken_from if recipe.rewriter else None
    sources = filter(None, [recipe.start_from, recipe.frozen_encoder, lender])
    stored = (ModelFolder.open(name) for name in sources if not name.startswith(BY_RECIPE))
    if any(folder.path.resolve() == output.resolve() for folder in stored):
        raise ModelError("the output folder is the model to start from; choose another")


class Pipeline:
    def __init__(
        self,
        recipes: Sequence[Recipe],
        data: Path,
        output: Path,
        device: str = "auto",
        threads: int | None = None,
        steps: Sequence[Path] = (),
    ) -> None:
        """Each recipe goes on from the one before. New steps go into the first of `steps`."""
        _check_not_overwritten(recipes[0], output)
        self._output = output
        self._store = Store([*steps, output / CHECKPOINTS])
        self._models: dict[str, Model | None] = {}
        self._work = Workshop(
            data, self._store, self._model_named, device, _torch_device(device, threads), threads
        )
        start: PlannedModel | None = None
        for number, recipe in enumerate(recipes, 1):
            label = "" if number == len(recipes) else f"{number}:"
            self.model = start = PlannedModel(recipe, start, self._work, label)

    def _model_named(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = None
            if name.startswith(BY_RECIPE):
                recipe = name.removeprefix(BY_RECIPE)
                label = f"{Path(recipe).stem}:"
                self._models[name] = PlannedModel(load_recipe(recipe), None, self._work, label)
            else:
                self._models[name] = StoredModel(name)
        if not (model := self._models[name]):
            raise ModelError(f"`start_from` leads back to {name!r}")
        return model

    def _targets(self, until: str | None) -> list[Step]:
        parts = [step for name in PARTS if (step := self.model.part(name))]
        if until is None:
            return parts
        steps = in_order(parts)
        named = [step for step in steps if step.name == until]
        named += [s for s in steps if ":" not in s.name and s.name.endswith(f"/{until}")]
        if not named:
            raise ModelError(f"no step is called {until!r}; `--plan` lists them")
        return [next((step for step in named if step.inputs), named[0])]

    def plan(self, until: str | None = None) -> list[Planned]:
        """It reads the corpora, to say how large they are, and leaves nothing behind."""
        targets = self._targets(until)
        wanted, steps = still_to_run(targets), {step.digest: step for step in in_order(targets)}
        states = {
            digest: "to do" if digest in wanted else "done" if step.is_done else "not needed"
            for digest, step in steps.items()
        }
        with TemporaryDirectory() as passing:
            self._store.folders.insert(0, Path(passing))
            try:
                return [Planned(s.name, d, states[d], _amount(s)) for d, s in steps.items()]
            finally:
                del self._store.folders[0]

    def run(self, on_step: OnStep = lambda *_: None, until: str | None = None) -> Manifest | None:
        """With `until`, only that step and those that it needs are run, and no model is written."""
        self._work.on_step, targets = on_step, self._targets(until)
        wanted = still_to_run(targets)
        for step in in_order(targets):
            if step.digest in wanted:
                step.complete()
            elif step.inputs and step.is_done:
                logger.info("Step %s is already done.", step.name)
        return assemble(self.model, self._output) if until is None else None


def _amount(step: Step) -> Size:
    total: Counter[str] = Counter()
    for corpus, times in step.reads:
        total.update({unit: round(times * count) for unit, count in corpus.result.items()})
    return dict(total)
