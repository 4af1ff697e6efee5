"""The rewriter's steps. None reads the resolver, so either can be trained again alone."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace
from safetensors.torch import load_file

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import DEFAULT_PRECISION, load_generator
from dialcoref.model.network.generator import GeneratorNetwork
from dialcoref.model.rewriting.generator import Generator
from dialcoref.model.rewriting.prompt import Prompter
from dialcoref.model.rewriting.spelling import Speller
from dialcoref.model.store import pretrained
from dialcoref.model.store.architecture import GeneratorArchitecture
from dialcoref.model.store.folder import GENERATOR, WEIGHTS, ModelFolder, StoredGenerator
from dialcoref.model.store.manifest import GeneratorManifest
from dialcoref.model.training.cache import keep_examples, keep_weights, kept_examples, kept_weights
from dialcoref.model.training.parts import Model
from dialcoref.model.training.recipe import Recipe, Stage
from dialcoref.model.training.rewriter import calibration, measure
from dialcoref.model.training.rewriter.calibration import Judged
from dialcoref.model.training.rewriter.examples import Example, in_steps, prepared
from dialcoref.model.training.rewriter.labels import Situation
from dialcoref.model.training.rewriter.layouts import read_corpus
from dialcoref.model.training.rewriter.losses import GeneratorRun
from dialcoref.model.training.rewriter.options import RewriteCorpus, RewriterRecipe
from dialcoref.model.training.rewriter.teaching import taught
from dialcoref.model.training.schedule import in_epochs
from dialcoref.model.training.steps import Result, Step
from dialcoref.model.training.task import Size, Task, Workshop

logger = logging.getLogger("dialcoref")


def _situations(step: Step) -> list[Situation]:
    return kept_examples(step, list[Situation])


def _settings_of(part: Step) -> GeneratorManifest:
    return msgspec.convert(part.result["generator"], GeneratorManifest)


class RewriterTask(Task[GeneratorNetwork, RewriteCorpus]):
    NAME, MAKES, VERSION = "rewriter", ("rewriter",), 2

    def __init__(
        self, recipe: Recipe, model: Model, start: Model | None, work: Workshop, label: str
    ) -> None:
        super().__init__(recipe, model, start, work, label)
        self._wishes = recipe.rewriter or RewriterRecipe()
        self._prepared = cache(self._preparing)
        if self.stages:  # Its dev corpora are read anyway, to calibrate.
            self.stages[-1] = replace(self.stages[-1], dev=())

    @cached_property
    def _shipped_alike(self) -> str:
        small = ModelFolder.open("small").manifest.architecture.encoder.repository
        return "small" if self.model.architecture.encoder.repository == small else "base"

    def _generator_of(self, model: Model | None) -> Step:
        part = model.part("rewriter") if model else None
        if part and (not part.is_done or part.result.get("generator")):
            return part
        logger.warning("The model has no generator, so that of %s is taken.", self._shipped_alike)
        return self.work.model_named(self._shipped_alike).needed("rewriter")

    @cached_property
    def _earlier(self) -> Step | None:
        if self._wishes.architecture:
            return None
        lender = self._wishes.taken_from
        return self._generator_of(self.work.model_named(lender) if lender else self.start)

    @cached_property
    def _start(self) -> GeneratorManifest:
        """The settings before training. Only a step's `make` may ask."""
        if self._earlier:
            return _settings_of(self._earlier)
        wanted = self._wishes.architecture
        assert wanted
        shipped = self.work.model_named(self._shipped_alike).needed("rewriter")
        source = wanted.pretrained or _settings_of(shipped).architecture.pretrained
        sizes = wanted.frozen_layers, wanted.lora_rank, wanted.history_subwords
        return GeneratorManifest(GeneratorArchitecture(pretrained.with_hashes(source), *sizes))

    def settings(self) -> object:
        return self._wishes.architecture

    def inputs(self) -> list[Step]:
        return [self._earlier] if self._earlier else []

    def network(self) -> GeneratorNetwork:
        network = GeneratorNetwork(self._start.architecture)
        if self._earlier:
            network.load_trained(load_file(self._earlier.folder / GENERATOR / WEIGHTS))
        return network

    def read_corpus(self, name: str) -> tuple[object, Size]:
        found = read_corpus(name, self.corpora[name], self.work.data)
        return found, {"turns": sum(len(situation.turns) for situation in found)}

    def _labelled(self, name: str) -> Step:
        if not (teacher := self.corpora[name].teacher):
            return self.read(name)

        def make(folder: Path) -> Result:
            generator = self._running(part.folder / GENERATOR, _settings_of(part))
            situations, kept = _situations(self.read(name)), list[Situation]()
            for number, situation in enumerate(situations, 1):
                kept += taught(generator, situation)
                self.work.on_step(f"labelling {name}", number, len(situations), None)
            keep_examples(folder, kept)
            return {}

        part = self._generator_of(self.work.model_named(teacher))
        inputs = [part, self.read(name)]
        return self.step(f"label/{name}", "label", inputs, make, self.once_each([name]))

    def examples(self, name: str, stage: Stage, before: Sequence[Step]) -> Step:
        """One step for all of a stage's corpora, since it reads only a share of most."""
        train = tuple(stage.train.items())
        return self._prepared(stage.name, train, stage.epochs, stage.shares_history)

    def _preparing(
        self, name: str, train: tuple[tuple[str, float], ...], epochs: int, is_shared: bool
    ) -> Step:
        def make(folder: Path) -> Result:
            architecture, seed = self._start.architecture, f"{self.recipe.seed} {name}"
            speller = Speller(pretrained.fetch(architecture.pretrained, pretrained.TOKENIZER))
            read = {n: found for n, step in labelled.items() if (found := _situations(step))}
            stage = Stage(name, {n: times for n, times in train if n in read}, epochs)
            order = in_epochs(stage, read, Random(seed))
            prompter = Prompter(speller, architecture.history_subwords)
            keep_examples(folder, prepared(order, self.corpora, read, prompter, seed, is_shared))
            return {}

        labelled = {corpus: self._labelled(corpus) for corpus, _ in train}
        settings = ["prepare", self.settings(), self.recipe.seed, name, train, epochs, is_shared]
        return self.step(f"prepare/{name}", settings, [*self.inputs(), *labelled.values()], make)

    def run(
        self, network: GeneratorNetwork, stage: Stage, examples: Mapping[str, Step]
    ) -> GeneratorRun:
        (own,) = set(examples.values())
        if not (steps := in_steps(kept_examples(own, list[Example]), stage.step_subwords)):
            raise ModelError(f"stage {stage.name!r}: the teacher was sure of no turn")
        return GeneratorRun(network, stage, steps, self.recipe.seed)

    def _running(self, folder: Path, settings: GeneratorManifest) -> Generator:
        """As users will run it, so in int8 on a CPU."""
        stored = StoredGenerator(
            "the rewriter", settings.architecture.pretrained, (folder / WEIGHTS,), {}
        )
        device = self.work.torch_device
        return load_generator(
            stored, settings, device, DEFAULT_PRECISION[device], self.work.threads
        )

    def _judged(self, folder: Path, dev: Sequence[str]) -> dict[str, list[Judged]]:
        generator, found = self._running(folder, self._unfitted), dict[str, list[Judged]]()
        for name in dev:
            cases, found[name] = list(measure.cases(_situations(self.read(name)))), []
            for number, case in enumerate(cases, 1):
                found[name].append(calibration.judged(case, generator.write(case.chat)))
                self.work.on_step(f"rewriting {name}", number, len(cases), None)
        return found

    @property
    def _unfitted(self) -> GeneratorManifest:
        wished = {n: getattr(self._wishes, n) for n in ("need_threshold", "unsure_below")}
        wished["shares_history"] = self.stages[-1].shares_history if self.stages else None
        return replace(self._start, **{n: own for n, own in wished.items() if own is not None})

    def _scores(self, judged: Mapping[str, Sequence[Judged]]) -> Result:
        """With cross-validated confidences."""
        turns, settings = [turn for own in judged.values() for turn in own], self._unfitted
        confidences, scores = iter(calibration.cross_validated(turns, settings.calibration)), {}
        for name, own in judged.items():
            is_saved = (chance >= settings.unsure_below for chance in islice(confidences, len(own)))
            rows = zip(is_saved, own, strict=True)
            scores[name] = measure.shares([(s, t.is_right, t.needs_repair) for s, t in rows])
            logger.info("On %s: %s.", name, ", ".join(f"{k} {v}%" for k, v in scores[name].items()))
        return scores

    def measure_depends_on(self, stage: Stage) -> tuple[object, list[Step]]:
        return [self._wishes.need_threshold, self._wishes.unsure_below], []

    def measure(self, network: GeneratorNetwork, stage: Stage) -> Result:
        with TemporaryDirectory() as passing:
            keep_weights(Path(passing), network.trained())
            return self._scores(self._judged(Path(passing), stage.dev))

    def _keep_final_weights(self, folder: Path) -> None:
        earlier = load_file(self._earlier.folder / GENERATOR / WEIGHTS) if self._earlier else {}
        weights = kept_weights(self.trained[-1]) if self.stages else earlier
        if share := self._wishes.earlier_share:
            weights = {n: own.float().lerp(earlier[n].float(), share) for n, own in weights.items()}
        keep_weights(folder, weights)

    def _judging(self, weights: Sequence[Step]) -> Step:
        def make(folder: Path) -> Result:
            with TemporaryDirectory() as passing:
                self._keep_final_weights(Path(passing))
                keep_examples(folder, self._judged(Path(passing), self.dev))
            return {}

        settings = ["judge", self.dev, self._wishes.earlier_share, self._wishes.need_threshold]
        inputs = [*weights, *map(self.read, self.dev)]
        return self.step("rewriter/dev", settings, inputs, make, self.once_each(self.dev))

    def part(self, name: str) -> Step:
        def make(folder: Path) -> Result:
            self._keep_final_weights(folder / GENERATOR)
            settings = self._unfitted
            provenance = settings.provenance
            if self.stages:
                stages = list(map(self.report, self.stages))
                provenance = {"seed": self.recipe.seed, "stages": stages}
                provenance |= {"started_from": settings.provenance} if self._earlier else {}
            if judging:
                judged = kept_examples(judging[0], dict[str, list[Judged]])
                turns = [turn for own in judged.values() for turn in own]
                settings = replace(
                    settings, calibration=calibration.fit(turns, settings.calibration)
                )
                provenance = provenance | {"dev": self._scores(judged)}
            least = self._earlier.result["min_confidence"] if self._earlier else 0.0
            return {"generator": replace(settings, provenance=provenance), "min_confidence": least}

        weights = [*self.inputs(), *self.trained[-1:]]
        judging = [self._judging(weights)] if self.dev else []
        inputs = [*weights, *judging, *map(self.read, self.corpora)]
        return self.step(name, ["export", self._wishes], inputs, make)
