"""What a part of a model brings to its training, and the steps that follow from that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar, cast

import torch
from msgspec.structs import replace

from dialcoref.model.network.network import Headed
from dialcoref.model.store.pretrained import sha256
from dialcoref.model.training.cache import keep_examples, kept_weights
from dialcoref.model.training.files import Corpus, matching_files
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.parts import Model
from dialcoref.model.training.recipe import Recipe, Stage
from dialcoref.model.training.stage import OnStep, run_stage
from dialcoref.model.training.steps import Make, Result, Step, Store

Trained = TypeVar("Trained", bound=Headed)
Options = TypeVar("Options", bound=Corpus)
Size = dict[str, int]
"""As `{"documents": 20, "words": 9000}`."""


@dataclass
class Workshop:
    """What all the steps of a run share."""

    data: Path
    store: Store
    model_named: Callable[[str], Model]
    """A shipped model, a folder, or what `recipe:NAME` makes."""
    device: str
    """As the user chose it, for `ModelChoice`."""
    torch_device: str
    threads: int | None
    on_step: OnStep = lambda *_: None
    sha256: Callable[[Path], str] = field(default_factory=lambda: cache(sha256))


class Task(ABC, Generic[Trained, Options]):
    """Planning must be quick: weights are loaded and corpora parsed only inside a step's `make`."""

    NAME: ClassVar[str]
    """The `TASK` of its corpora."""
    MAKES: ClassVar[tuple[str, ...]]
    """Names in `PARTS`."""
    VERSION: ClassVar[int]
    """Raise it whenever the same settings and files would give other examples or weights."""

    def __init__(
        self, recipe: Recipe, model: Model, start: Model | None, work: Workshop, label: str
    ) -> None:
        """`model` is the one being made, and `start` the one that it goes on from."""
        self.recipe, self.model, self.start, self.work = recipe, model, start, work
        self._label = label
        own = recipe.stages_of(self.NAME)
        self.stages = [stage for stage in own if stage.train]
        self.dev = next((stage.dev for stage in reversed(own) if stage.dev), ())
        """Of its last stage that has any, be it one that only calibrates."""
        self.corpora = {n: cast(Options, recipe.corpora[n]) for s in own for n in s.corpora}
        self.read = cache(self._reading)
        """The step that keeps what `read_corpus` gives."""

    def settings(self) -> object:
        """All that `network` and `run` depend on, but for the seed, the stage and `inputs`."""
        return None

    def inputs(self) -> list[Step]:
        """The steps that `network` reads."""
        return []

    @abstractmethod
    def network(self) -> Trained:
        """As it is before the first stage. Torch is seeded."""

    @abstractmethod
    def read_corpus(self, name: str) -> tuple[object, Size]:
        """What its files hold, for `kept_examples`. It depends on them and its options alone."""

    def examples(self, name: str, stage: Stage, before: Sequence[Step]) -> Step:
        """The step from which a stage takes a corpus. `before` are those that it starts from."""
        return self.read(name)

    @abstractmethod
    def run(self, network: Trained, stage: Stage, examples: Mapping[str, Step]) -> Run:
        """Its order of examples, and its loss."""

    def measure_depends_on(self, stage: Stage) -> tuple[object, list[Step]]:
        """The settings and the steps that `measure` reads, and training does not."""
        return None, []

    @abstractmethod
    def measure(self, network: Trained, stage: Stage) -> Result:
        """On the stage's `dev`."""

    @abstractmethod
    def part(self, name: str) -> Step:
        """The step that makes one of `MAKES`, from `trained`."""

    def step(
        self,
        name: str,
        settings: object,
        inputs: Iterable[Step],
        make: Make,
        reads: Iterable[tuple[Step, float]] = (),
    ) -> Step:
        """Its digest covers `settings` and `inputs`, and not its name."""
        described = [self.NAME, self.VERSION, settings]
        return Step(self.work.store, self._label + name, described, inputs, make, reads)

    def once_each(self, names: Iterable[str]) -> list[tuple[Step, float]]:
        return [(self.read(name), 1) for name in names]

    def loaded(self, *stages: Step) -> Trained:
        """The network with the mean of these stages' weights."""
        torch.manual_seed(self.recipe.seed)
        network = self.network()
        if stages:
            network.load_trained(kept_weights(*stages))
        return network.to(self.work.torch_device)

    @cached_property
    def trained(self) -> list[Step]:
        """One for each of `stages`. It has the weights, and `scores` if the stage has `dev`."""
        steps: list[Step] = []
        by_name: dict[str, Step] = {}
        for stage in self.stages:
            before = [by_name[name] for name in stage.start_from] or steps[-1:]
            by_name[stage.name] = step = self._training(stage, before)
            step.scores = self._scoring(stage, step) if stage.dev else None
            steps.append(step)
        return steps

    @property
    def all_scores(self) -> list[Step]:
        return [step.scores for step in self.trained if step.scores]

    def scores_of(self, trained: Step) -> Result:
        """Empty for a stage that was run elsewhere, and not brought here."""
        return trained.scores.result if trained.scores and trained.scores.is_done else {}

    def report(self, stage: Stage) -> Result:
        """For the provenance."""
        train = {n: self.read(n).result | {"times": times} for n, times in stage.train.items()}
        return {
            "name": stage.name,
            "start_from": stage.start_from,
            "epochs": stage.epochs,
            "train": train,
        }

    def _reading(self, name: str) -> Step:
        def make(folder: Path) -> Result:
            examples, size = self.read_corpus(name)
            keep_examples(folder, examples)
            return size

        corpus, work = self.corpora[name], self.work
        paths = matching_files(name, corpus.patterns, work.data)
        # A file's name may be its document's id. The teacher itself is an input of its labels.
        files = [(path.name, work.sha256(path)) for path in paths]
        options = replace(corpus, files=(), teacher=corpus.teacher and "any")
        step = self.step(f"read/{name}", ["read", options, files], (), make)
        step.reads = [(step, 1)]
        return step

    def _training(self, stage: Stage, before: Sequence[Step]) -> Step:
        def make(folder: Path) -> Result:
            run = self.run(self.loaded(*before), stage, examples)
            run_stage(stage.name, run, folder, self.work.on_step)
            return {"steps": run.total}

        examples = {name: self.examples(name, stage, before) for name in stage.train}
        settings = [self.settings(), self.recipe.seed, replace(stage, dev=(), start_from=())]
        return self.step(
            f"{self.NAME}/{stage.name}",
            ["train", *settings],
            [*self.inputs(), *before, *examples.values()],
            make,
            [(self.read(name), times * stage.epochs) for name, times in stage.train.items()],
        )

    def _scoring(self, stage: Stage, trained: Step) -> Step:
        settings, inputs = self.measure_depends_on(stage)
        return self.step(
            f"{self.NAME}/{stage.name}/scores",
            ["score", stage.dev, settings],
            [*self.inputs(), *inputs, *map(self.read, stage.dev), trained],
            lambda _: self.measure(self.loaded(trained), stage),
            self.once_each(stage.dev),
        )
