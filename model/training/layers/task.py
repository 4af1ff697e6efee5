"""The steps that give a resolver the layers beyond identity."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.backend import TorchBackend
from dialcoref.model.network.export import write_network
from dialcoref.model.network.layers import LayerNetwork
from dialcoref.model.ranking.layers.reader import LayerReader
from dialcoref.model.ranking.ranker import Layers, Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import LAYERS, ModelFolder
from dialcoref.model.store.manifest import LayersManifest
from dialcoref.model.training.cache import keep_examples, kept_examples
from dialcoref.model.training.corpora.options import LayerCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.corpora.stored import for_keeping, kept_documents
from dialcoref.model.training.layers import measure
from dialcoref.model.training.layers.folds import Place, folds, without
from dialcoref.model.training.layers.lessons import Lesson, Recorder, StoringBackend
from dialcoref.model.training.layers.losses import LayerRun
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.steps import Result, Step
from dialcoref.model.training.task import Size, Task
from dialcoref.ua_format.document import Document

logger = logging.getLogger("dialcoref")


def _lessons(examples: Mapping[str, Step]) -> dict[str, list[list[Lesson]]]:
    return {name: kept_examples(step, list[list[Lesson]]) for name, step in examples.items()}


def _unlinkable(document: Document) -> Document:
    """The same mentions. Heads and types need no links, which take most of the resolver's time."""
    return replace(document, entities=tuple(replace(e, referring=False) for e in document.entities))


class LayerTask(Task[LayerNetwork, LayerCorpus]):
    NAME, MAKES, VERSION = "layers", ("layers",), 3

    def inputs(self) -> list[Step]:
        return [self._resolver]

    def network(self) -> LayerNetwork:
        architecture = self.model.architecture
        width = pretrained.Checkpoint(architecture.encoder).shape.width
        return LayerNetwork(width, architecture.mention_width)

    def read_corpus(self, name: str) -> tuple[object, Size]:
        return for_keeping(read_corpus(name, self.corpora[name], self.work.data))

    def examples(self, name: str, stage: Stage, before: Sequence[Step]) -> Step:
        def make(folder: Path) -> Result:
            documents, lessons = kept_documents(self.read(name)), []
            for number, document in enumerate(documents, 1):
                recorder = Recorder(document, self.corpora[name].layers)
                given = document if self._has_links(name) else _unlinkable(document)
                self._resolve(given, recorder, gold_mentions=True)
                lessons.append(recorder.lessons)
                self.work.on_step(f"reading {name}", number, len(documents), None)
            keep_examples(folder, lessons)
            return {}

        inputs = [self._resolver, self.read(name)]
        return self.step(f"encode/{name}", "encode", inputs, make, self.once_each([name]))

    def run(self, network: LayerNetwork, stage: Stage, examples: Mapping[str, Step]) -> LayerRun:
        return LayerRun(network, stage, _lessons(examples), self.recipe.seed)

    def measure(self, network: LayerNetwork, stage: Stage) -> Result:
        """The scores, with the thresholds that these corpora can judge."""
        dev, thresholds = stage.dev, {}
        gold = {
            n: [replace(d, id=f"{n} {d.id}") for d in kept_documents(self.read(n))] for n in dev
        }
        unseen = self._not_having_seen(stage, {n: len(gold[n]) for n in dev if n in stage.train})
        found = {
            name: [self._found(d, unseen.get((name, at), network)) for at, d in enumerate(own)]
            for name, own in gold.items()
        }

        def having(layer: str) -> list[str]:
            return [name for name in dev if layer in self.corpora[name].layers]

        scores: dict[str, dict[str, float | None]] = {name: {} for name in dev}
        for layer, accuracy in ("heads", measure.head_accuracy), ("types", measure.type_accuracy):
            for name in having(layer):
                scores[name][layer] = accuracy(gold[name], found[name])
        for layer, f1 in ("bridging", measure.bridging_f1), ("deixis", measure.deixis_f1):
            keys, guesses = (
                [d for name in having(layer) for d in side[name]] for side in (gold, found)
            )
            if threshold := measure.best_threshold(partial(f1, keys, guesses)):
                thresholds[f"{layer}_threshold"] = threshold
                for name in having(layer):
                    scores[name][layer] = f1(gold[name], found[name], threshold)
        known = {
            name: {layer: round(value, 2) for layer, value in own.items() if value is not None}
            for name, own in scores.items()
        }
        for name, own in known.items():
            logger.info("On %s: %s.", name, ", ".join(f"{k} {v}" for k, v in own.items()))
        for name, threshold in thresholds.items():
            logger.info("The %s is %g.", name.replace("_", " "), threshold)
        return {"dev": known, "thresholds": thresholds}

    def _not_having_seen(self, stage: Stage, sizes: Mapping[str, int]) -> dict[Place, LayerNetwork]:
        """For each document of these corpora, the stage's network as trained without its fold."""
        if not sizes:
            return {}
        before = [s for s in self.trained[self.stages.index(stage)].inputs if s in self.trained]
        lessons = _lessons({name: self.examples(name, stage, before) for name in stage.train})
        for name in lessons.keys() - sizes.keys():
            if not self._has_links(name):  # It moves no threshold, and only keeps its place.
                lessons[name] = [[Lesson(one.subwords) for one in own] for own in lessons[name]]
        networks: dict[Place, LayerNetwork] = {}
        for number, fold in enumerate(every := folds(sizes), 1):
            run = LayerRun(self.loaded(*before), stage, without(lessons, fold), self.recipe.seed)
            while run.done < run.total:
                run.step()
            networks |= dict.fromkeys(fold, run.network)
            self.work.on_step(f"cross-validating {stage.name}", number, len(every), None)
        return networks

    def _has_links(self, name: str) -> bool:
        return not {"bridging", "deixis"}.isdisjoint(self.corpora[name].layers)

    def _found(self, document: Document, network: LayerNetwork) -> Document:
        lowest = measure.THRESHOLDS[0]
        reader = LayerReader(TorchBackend(network), LayersManifest((), lowest, lowest))
        return self._resolve(document, reader, gold_mentions=False)

    def part(self, name: str) -> Step:
        def make(folder: Path) -> Result:
            network = self.loaded(self.trained[-1])
            write_network(network, (), folder / LAYERS)
            shutil.rmtree(self._encoded, ignore_errors=True)
            stages = [
                self.report(stage) | {"dev": self.scores_of(step).get("dev", {})}
                for stage, step in zip(self.stages, self.trained, strict=True)
            ]
            provenance = {"seed": self.recipe.seed, "stages": stages}
            thresholds = scores[0].result["thresholds"] if scores else {}
            return {
                "layers": LayersManifest((*network.heads,), provenance=provenance, **thresholds)
            }

        scores = self.all_scores[-1:]
        inputs = [self.trained[-1], *scores, *map(self.read, self.corpora)]
        return self.step(name, ["export", [s.digest for s in self.all_scores]], inputs, make)

    @property
    def _resolver(self) -> Step:
        return self.model.needed("resolver")

    @property
    def _encoded(self) -> Path:
        return self.work.store.scratch(f"encoded-{self._resolver.digest}")

    @cached_property
    def _ranker(self) -> partial[Ranker]:
        folder, work = self._resolver.folder, self.work
        manifest = ModelFolder.open(folder).manifest
        backend = load(ModelChoice(folder, work.device, threads=work.threads)).backend
        assert backend
        architecture, storing = manifest.architecture, StoringBackend(backend, self._encoded)
        tokenizer = pretrained.fetch(architecture.encoder, pretrained.TOKENIZER)
        cutter = WindowCutter(tokenizer, architecture)
        return partial(Ranker, storing, cutter, architecture, manifest.decoding)

    def _resolve(self, document: Document, layers: Layers, gold_mentions: bool) -> Document:
        ranker = self._ranker(layers=layers)
        return finish(ranker, ranker.begin(document, gold_mentions)).document
