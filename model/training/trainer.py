"""Runs a recipe from its first stage to a model folder."""

from __future__ import annotations

import hashlib
import logging
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors.numpy import load_file

from dialcoref.model.errors import ModelError
from dialcoref.model.network.export import write_network
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.store import pretrained
from dialcoref.model.store.architecture import Architecture, Decoding
from dialcoref.model.store.folder import MANIFEST, WEIGHTS, write_manifest
from dialcoref.model.store.manifest import FORMAT_VERSION, Manifest
from dialcoref.model.training import checkpoints
from dialcoref.model.training.calibration import FEWEST_MENTIONS, fit
from dialcoref.model.training.checkpoints import OnStep
from dialcoref.model.training.corpora import read_corpus
from dialcoref.model.training.distillation import TaughtDocument, Teacher
from dialcoref.model.training.evaluation import Evaluator
from dialcoref.model.training.frozen import frozen_encoder
from dialcoref.model.training.recipe import BY_RECIPE, SELF, Recipe, Stage, load_recipe
from dialcoref.model.training.schedule import plan
from dialcoref.model.training.stage import StageRun
from dialcoref.model.training.starting import open_source, torch_device

_TAUGHT_BY_FUSION = {None: (), "syntax": ("syntax",)}
logger = logging.getLogger("dialcoref")


def _with_hashes(architecture: Architecture) -> Architecture:
    source = architecture.encoder
    names = (pretrained.CONFIG, pretrained.WEIGHTS, pretrained.TOKENIZER)
    hashes = {name: pretrained.sha256(pretrained.fetch(source, name)) for name in names}
    return msgspec.structs.replace(
        architecture, encoder=msgspec.structs.replace(source, sha256=hashes)
    )


def _check_fit(recipe: Recipe, used: list[str], architecture: Architecture) -> None:
    named = {recipe.corpora[name].scheme for name in used}
    named |= {s for stage in recipe.stages for pair in stage.copy_scheme.items() for s in pair}
    if unknown := named - set(architecture.schemes):
        raise ModelError(
            f"the scheme {min(unknown)!r} is not among the model's: "
            + ", ".join(architecture.schemes)
        )
    teachable = ("coreference", *_TAUGHT_BY_FUSION.get(architecture.fusion, ("syntax", "roles")))
    for name in used:
        if (teaches := recipe.corpora[name].teaches) not in teachable:
            raise ModelError(f'corpus {name!r} needs an architecture with `fusion = "{teaches}"`')


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        output: Path,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        torch_name = torch_device(device, threads)
        self._recipe, self._output, self._device, self._threads = recipe, output, device, threads
        self._data = data
        source = recipe.start_from or recipe.frozen_encoder
        self._source = open_source(source, output) if source else None
        self._start = self._source if recipe.start_from else None
        architecture = self._start.manifest.architecture if self._start else recipe.architecture
        assert architecture
        used = list(dict.fromkeys(name for s in recipe.stages for name in (*s.train, *s.dev)))
        _check_fit(recipe, used, architecture)
        # All corpora are read first, so that a bad file shows now and not hours later.
        self._documents = {name: read_corpus(name, recipe.corpora[name], data) for name in used}
        inherited = self._start.manifest.decoding if self._start else Decoding()
        self._decoding = recipe.decoding or inherited

        architecture = _with_hashes(architecture)
        torch.manual_seed(recipe.seed)
        self.network, self._frozen = Network(architecture), None
        if self._start:
            self.network.load_trained(load_file(self._start.path / WEIGHTS))
        elif self._source:
            self._frozen = frozen_encoder(self._source, device, threads)
            self._frozen.copy_into(self.network)
        self.network.to(torch_name)
        tokenizer = pretrained.fetch(architecture.encoder, pretrained.TOKENIZER)
        self._cutter = WindowCutter(tokenizer, architecture)
        self.evaluator = Evaluator(self.network, self._cutter, self._frozen)

    def train(self, on_step: OnStep = lambda *_: None) -> Manifest:
        recipe, source, folder = self._recipe, self._source, self._output / "checkpoints"
        for name in self._documents:
            if (teacher := recipe.corpora[name].teacher) and teacher != SELF:
                self._ask(self._trained(teacher, on_step), name, on_step)
        history: object = [
            self.network.architecture,
            recipe.seed,
            source and source.resolver.digest,
        ]
        reports, finished = [], dict[str, Path]()
        for number, stage in enumerate(recipe.stages, 1):
            if stage.start_from:
                checkpoints.load_mean([finished[name] for name in stage.start_from], self.network)
            if number > 1:
                self._ask_self(stage, folder / "teacher", on_step)
            history = checkpoints.fingerprint(history, stage, recipe.corpora, self._documents)
            finished[stage.name] = folder / f"{number}-{history}.pt"
            self._run_stage(stage, finished[stage.name], on_step)
            reports.append(self._report(stage))
        provenance = {"seed": recipe.seed, "stages": reports}
        if source:
            key = "started_from" if self._start else "frozen_encoder"
            provenance[key] = source.manifest.provenance | {"name": source.manifest.name}
        return self._write(self._output, recipe.stages[-1], provenance)

    def _write(self, folder: Path, stage: Stage, provenance: dict[str, Any]) -> Manifest:
        recipe, architecture = self._recipe, self.network.architecture
        heads = tuple(self.network.heads)
        manifest = Manifest(
            FORMAT_VERSION, recipe.name, architecture, self._decoding, heads, provenance=provenance
        )
        threshold = recipe.min_confidence
        if threshold is None:
            threshold = (self._start.manifest if self._start else manifest).min_confidence
        manifest = msgspec.structs.replace(manifest, min_confidence=threshold)
        samples = [document for name in stage.train for document in self._documents[name][:1]]
        windows = [window.ids for d in samples for window in islice(self._cutter.cut(d), 1)]
        if self._start and (layers := self._start.manifest.layers):
            self._start.copy_to(folder, self._start.layers)
            manifest = msgspec.structs.replace(manifest, layers=layers)
        write_network(self.network, windows, folder)
        if self._start and self._start.rewriter:
            self._start.lend_rewriter(folder)
            manifest = msgspec.structs.replace(manifest, rewriter=self._start.manifest.rewriter)
        write_manifest(manifest, folder)
        return manifest

    def _trained(self, teacher: str, on_step: OnStep) -> str:
        """The model that a corpus's `teacher` stands for."""
        if not teacher.startswith(BY_RECIPE):
            return teacher
        recipe = load_recipe(teacher.removeprefix(BY_RECIPE))
        digest = hashlib.sha256(msgspec.json.encode(recipe)).hexdigest()[:16]
        folder = self._output / "checkpoints" / f"teacher-{digest}"
        if not (folder / MANIFEST).exists():
            logger.info("Training the teacher, %s.", recipe.name)
            Trainer(recipe, self._data, folder, self._device, self._threads).train(on_step)
        return str(folder)

    def _ask(self, model: str, name: str, on_step: OnStep) -> None:
        documents, store = self._documents[name], self._output / "checkpoints" / "labels"
        teacher = Teacher(model, self._device, self._threads, store)
        for index, taught in enumerate(teacher.teach(documents)):
            documents[index] = taught
            on_step(f"labelling {name}", index + 1, len(documents), None)

    def _ask_self(self, stage: Stage, snapshot: Path, on_step: OnStep) -> None:
        for name in stage.train:
            is_taught = isinstance(self._documents[name][0], TaughtDocument)
            if self._recipe.corpora[name].teacher == SELF and not is_taught:
                # Written anew each time. Its labels are stored under its weights' digest.
                self._write(snapshot, stage, {})
                self._ask(str(snapshot), name, on_step)

    def _run_stage(self, stage: Stage, checkpoint: Path, on_step: OnStep) -> None:
        recipe = self._recipe

        def start() -> StageRun:
            steps = plan(
                stage, recipe.corpora, self._documents, self._cutter, recipe.seed, not self._frozen
            )
            return StageRun(self.network, stage, steps, recipe.seed, self._frozen)

        for target, source in stage.copy_scheme.items():
            self.network.copy_scheme(source, target)
        checkpoints.complete_stage(stage.name, checkpoint, self.network, start, on_step)

    def _report(self, stage: Stage) -> dict[str, Any]:
        def size(name: str) -> dict[str, Any]:
            documents = self._documents[name]
            words = sum(len(document.words) for document in documents)
            return {"documents": len(documents), "words": words, "times": stage.train[name]}

        conll, trees, mentions = {}, {}, []
        for name in stage.dev:
            corpus, gold = self._recipe.corpora[name], self._documents[name]
            if corpus.teaches == "coreference":
                conll[name], own = self.evaluator.judge(corpus, gold, self._decoding)
                mentions += own
                logger.info("After %s: %.2f CoNLL F1 on %s.", stage.name, conll[name], name)
            else:
                trees[name] = self.evaluator.trees(corpus, gold)
                for measure, value in trees[name].items():
                    logger.info("After %s: %.2f %s on %s.", stage.name, value, measure, name)
        if len(mentions) >= FEWEST_MENTIONS:
            self._decoding = msgspec.structs.replace(self._decoding, calibration=fit(mentions))
        return {
            "name": stage.name,
            "start_from": stage.start_from,
            "epochs": stage.epochs,
            "train": {name: size(name) for name in stage.train},
            "dev_conll_f1": conll,
        } | ({"dev_trees": trees} if trees else {})
