"""Runs a recipe from its first stage to a model folder."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors.numpy import load_file

from model import pretrained
from model.architecture import Architecture, Decoding
from model.engine import finish
from model.errors import ModelError
from model.folder import FORMAT_VERSION, WEIGHTS, Manifest, ModelFolder
from model.network.backend import TorchBackend
from model.network.export import write_model
from model.network.network import Network
from model.ranker import Ranker
from model.runtime.hardware import usable_cores
from model.training import checkpoints
from model.training.corpora import read_corpus
from model.training.distillation import Teacher
from model.training.recipe import Recipe, Stage
from model.training.schedule import plan
from model.training.stage import StageRun
from model.windows import WindowCutter
from ua_format import score

OnStep = Callable[[str, int, int, float | None], None]
"""Called with the stage's name, the steps done, their total and any loss."""

_CHECKPOINT_SECONDS = 180
logger = logging.getLogger("dialcoref")


def _with_hashes(architecture: Architecture) -> Architecture:
    source = architecture.encoder
    names = (pretrained.CONFIG, pretrained.WEIGHTS, pretrained.TOKENIZER)
    hashes = {name: pretrained.sha256(pretrained.fetch(source, name)) for name in names}
    return msgspec.structs.replace(
        architecture, encoder=msgspec.structs.replace(source, sha256=hashes)
    )


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        output: Path,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        torch.set_num_threads(threads or usable_cores())
        if device == "cuda" and not torch.cuda.is_available():
            raise ModelError("torch finds no CUDA device")
        self._recipe, self._output, self._device = recipe, output, device
        self._start = ModelFolder.open(recipe.start_from) if recipe.start_from else None
        if self._start and self._start.path.resolve() == output.resolve():
            raise ModelError("the output folder is the model to start from; choose another")
        architecture = self._start.manifest.architecture if self._start else recipe.architecture
        assert architecture
        self._check_schemes(architecture)
        # All corpora are read first, so that a bad file shows now and not hours later.
        used = dict.fromkeys(name for s in recipe.stages for name in (*s.train, *s.dev))
        self._documents = {name: read_corpus(name, recipe.corpora[name], data) for name in used}
        inherited = self._start.manifest.decoding if self._start else Decoding()
        self._decoding = recipe.decoding or inherited

        architecture = _with_hashes(architecture)
        torch.manual_seed(recipe.seed)
        self.network = Network(architecture)
        if self._start:
            self.network.load_trained(load_file(self._start.path / WEIGHTS))
        self.network.to("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        tokenizer = pretrained.fetch(architecture.encoder, pretrained.TOKENIZER)
        self._cutter = WindowCutter(tokenizer, architecture)

    def _check_schemes(self, architecture: Architecture) -> None:
        named = {corpus.scheme for corpus in self._recipe.corpora.values()}
        named |= {
            s for stage in self._recipe.stages for pair in stage.copy_scheme.items() for s in pair
        }
        if unknown := named - set(architecture.schemes):
            raise ModelError(
                f"the scheme {min(unknown)!r} is not among the model's: "
                + ", ".join(architecture.schemes)
            )

    def train(self, on_step: OnStep = lambda *_: None) -> Manifest:
        recipe, start = self._recipe, self._start
        self._ask_teachers(on_step)
        history: object = [self.network.architecture, recipe.seed, start and start.network_digest]
        reports = []
        for number, stage in enumerate(recipe.stages, 1):
            history = checkpoints.fingerprint(history, stage, recipe.corpora, self._documents)
            self._run_stage(stage, self._output / "checkpoints" / f"{number}-{history}.pt", on_step)
            reports.append(self._report(stage))
        provenance = {"seed": recipe.seed, "stages": reports}
        if start:
            provenance["started_from"] = start.manifest.provenance | {"name": start.manifest.name}
        manifest = Manifest(
            FORMAT_VERSION,
            recipe.name,
            self.network.architecture,
            self._decoding,
            provenance=provenance,
        )
        threshold = recipe.min_confidence
        if threshold is None:
            threshold = (start.manifest if start else manifest).min_confidence
        manifest = msgspec.structs.replace(manifest, min_confidence=threshold)
        samples = [
            document for name in recipe.stages[-1].train for document in self._documents[name][:1]
        ]
        windows = [window.ids for d in samples for window in islice(self._cutter.cut(d), 1)]
        write_model(self.network, manifest, windows, self._output)
        return manifest

    def _ask_teachers(self, on_step: OnStep) -> None:
        for name, documents in self._documents.items():
            if model := self._recipe.corpora[name].teacher:
                teacher = Teacher(model, self._device, self._output / "checkpoints" / "labels")
                for index, document in enumerate(documents):
                    documents[index] = teacher.teach(document)
                    on_step(f"labelling {name}", index + 1, len(documents), None)

    def _run_stage(self, stage: Stage, checkpoint: Path, on_step: OnStep) -> None:
        recipe, state = self._recipe, None
        if checkpoint.exists():
            state = checkpoints.load(checkpoint, self.network)
            if state is None:
                logger.info("Stage %s is already done.", stage.name)
                return
            logger.info("Resuming stage %s after step %d.", stage.name, state["done"])
        else:
            for target, source in stage.copy_scheme.items():
                self.network.copy_scheme(source, target)
        steps = plan(stage, recipe.corpora, self._documents, self._cutter, recipe.seed)
        run = StageRun(self.network, stage, steps, recipe.seed)
        if state:
            run.restore(state)
        saved_at = time.monotonic()
        while run.done < len(steps):
            loss = sum(run.step())
            if run.done == len(steps) or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                checkpoints.save(checkpoint, run)
                saved_at = time.monotonic()
            on_step(stage.name, run.done, len(steps), loss)

    def _report(self, stage: Stage) -> dict[str, Any]:
        def size(name: str) -> dict[str, Any]:
            documents = self._documents[name]
            words = sum(len(document.words) for document in documents)
            return {"documents": len(documents), "words": words, "times": stage.train[name]}

        return {
            "name": stage.name,
            "epochs": stage.epochs,
            "train": {name: size(name) for name in stage.train},
            "dev_conll_f1": self._dev_scores(stage.name, stage.dev),
        }

    def _dev_scores(self, stage: str, names: Sequence[str]) -> dict[str, float]:
        architecture, scores = self.network.architecture, {}
        for name in names:
            corpus, gold = self._recipe.corpora[name], self._documents[name]
            scheme = architecture.schemes.index(corpus.scheme)
            backend = TorchBackend(self.network)
            ranker = Ranker(backend, self._cutter, architecture, self._decoding, scheme=scheme)
            guesses = [finish(ranker, ranker.begin(document)).document for document in gold]
            scores[name] = round(score(gold, guesses, singletons=not corpus.partial).conll, 2)
            logger.info("After %s: %.2f CoNLL F1 on %s.", stage, scores[name], name)
        return scores
