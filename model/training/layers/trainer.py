"""Runs a recipe that gives a model the layers beyond identity."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch

from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.backend import TorchBackend
from dialcoref.model.network.export import write_network
from dialcoref.model.network.layers import LayerNetwork
from dialcoref.model.ranking.layers.reader import LayerReader
from dialcoref.model.ranking.ranker import Layers, Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import LAYERS, write_manifest
from dialcoref.model.store.manifest import LayersManifest, Manifest
from dialcoref.model.training import checkpoints
from dialcoref.model.training.checkpoints import OnStep
from dialcoref.model.training.corpora import read_corpus
from dialcoref.model.training.layers import measure
from dialcoref.model.training.layers.lessons import Lesson, Recorder, StoringBackend
from dialcoref.model.training.layers.losses import LayerRun
from dialcoref.model.training.recipe import Recipe, Stage
from dialcoref.model.training.starting import open_source, torch_device
from dialcoref.ua_format.document import Document

logger = logging.getLogger("dialcoref")


class LayerTrainer:
    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        output: Path,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        assert recipe.start_from
        torch_name = torch_device(device, threads)
        self._recipe, self._output = recipe, output
        self._source = source = open_source(recipe.start_from, output)
        used = dict.fromkeys(name for s in recipe.stages for name in (*s.train, *s.dev))
        self._documents = {name: read_corpus(name, recipe.corpora[name], data) for name in used}
        self._lessons: dict[str, list[Lesson]] = {}
        backend = load(ModelChoice(source.path, device, threads=threads)).backend
        assert backend
        store = output / "checkpoints" / "encoded" / source.resolver.digest[:16]
        self._backend, architecture = StoringBackend(backend, store), source.manifest.architecture
        tokenizer = pretrained.fetch(architecture.encoder, pretrained.TOKENIZER)
        self._cutter = WindowCutter(tokenizer, architecture)
        torch.manual_seed(recipe.seed)
        width = pretrained.Checkpoint(architecture.encoder).shape.width
        self.network = LayerNetwork(width, architecture.mention_width).to(torch_name)
        self._settings = LayersManifest(tuple(self.network.heads))

    def train(self, on_step: OnStep = lambda *_: None) -> Manifest:
        recipe, history = self._recipe, repr((self._source.digest, self._recipe.seed))
        finished, reports = dict[str, Path](), []
        for number, stage in enumerate(recipe.stages, 1):
            if stage.start_from:
                checkpoints.load_mean([finished[name] for name in stage.start_from], self.network)
            history = self._fingerprint(history, stage)
            path = finished[stage.name] = self._output / f"checkpoints/layers-{number}-{history}.pt"
            start = partial(self._start, stage, on_step)
            checkpoints.complete_stage(stage.name, path, self.network, start, on_step)
            train = {"name": stage.name, "epochs": stage.epochs, "train": stage.train}
            reports.append(train | {"dev": self._tuned_on(stage.dev)})
        self._source.copy_to(self._output, *self._source.networks)
        write_network(self.network, (), self._output / LAYERS)
        provenance = {"seed": recipe.seed, "stages": reports}
        settings = msgspec.structs.replace(self._settings, provenance=provenance)
        manifest = msgspec.structs.replace(self._source.manifest, name=recipe.name, layers=settings)
        write_manifest(manifest, self._output)
        return manifest

    def _fingerprint(self, earlier: str, stage: Stage) -> str:
        corpora = self._recipe.corpora
        digest = hashlib.sha256(
            checkpoints.fingerprint(earlier, stage, corpora, self._documents).encode()
        )
        for name in stage.train:
            for document in self._documents[name]:
                layers = document.bridges, document.deixis, [*document.heads.values()]
                types = [entity.type for entity in document.entities]
                digest.update(msgspec.json.encode([corpora[name].layers, layers, types]))
        return digest.hexdigest()[:16]

    def _resolve(self, document: Document, layers: Layers, gold_mentions: bool) -> Document:
        manifest = self._source.manifest
        ranker = Ranker(
            self._backend, self._cutter, manifest.architecture, manifest.decoding, layers=layers
        )
        return finish(ranker, ranker.begin(document, gold_mentions)).document

    def _record(self, name: str, on_step: OnStep) -> Iterator[Lesson]:
        documents = self._documents[name]
        for number, document in enumerate(documents, 1):
            recorder = Recorder(document, self._recipe.corpora[name].layers)
            self._resolve(document, recorder, gold_mentions=True)
            yield from recorder.lessons
            on_step(f"reading {name}", number, len(documents), None)

    def _start(self, stage: Stage, on_step: OnStep) -> LayerRun:
        for name in stage.train:
            self._lessons[name] = self._lessons.get(name) or list(self._record(name, on_step))
        return LayerRun(self.network, stage, self._lessons, self._recipe.seed)

    def _tuned_on(self, dev: Sequence[str]) -> dict[str, Any]:
        """Sets the thresholds that these corpora can judge, and returns their scores."""
        lowest = measure.THRESHOLDS[0]
        reader = LayerReader(TorchBackend(self.network), LayersManifest((), lowest, lowest))
        gold = {n: [replace(d, id=f"{n} {d.id}") for d in self._documents[n]] for n in dev}
        found = {n: [self._resolve(d, reader, gold_mentions=False) for d in gold[n]] for n in dev}

        def having(layer: str) -> list[str]:
            return [name for name in dev if layer in self._recipe.corpora[name].layers]

        scores: dict[str, dict[str, float | None]] = {name: {} for name in dev}
        for layer, accuracy in ("heads", measure.head_accuracy), ("types", measure.type_accuracy):
            for name in having(layer):
                scores[name][layer] = accuracy(gold[name], found[name])
        for layer, f1 in ("bridging", measure.bridging_f1), ("deixis", measure.deixis_f1):
            keys, guesses = (
                [d for name in having(layer) for d in side[name]] for side in (gold, found)
            )
            if threshold := measure.best_threshold(partial(f1, keys, guesses)):
                chosen = {f"{layer}_threshold": threshold}
                self._settings = msgspec.structs.replace(self._settings, **chosen)
                for name in having(layer):
                    scores[name][layer] = f1(gold[name], found[name], threshold)
        known = {
            name: {layer: round(value, 2) for layer, value in own.items() if value is not None}
            for name, own in scores.items()
        }
        for name, own in known.items():
            logger.info("On %s: %s.", name, ", ".join(f"{k} {v}" for k, v in own.items()))
        return known
