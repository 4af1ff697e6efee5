"""Runs a recipe that gives a model a rewriter, or goes on training the one that it has."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import torch

from dialcoref.model.engine.streaming import resolve_stream
from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.editor import EditorNetwork
from dialcoref.model.network.export import write_network
from dialcoref.model.ranking.windows import Integers, WindowCutter
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released.entities import Entities
from dialcoref.model.rewriting.released.excerpt import excerpt, stretches
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import REWRITER, TRUNK, ModelFolder, write_manifest
from dialcoref.model.store.manifest import Manifest, RewriterManifest
from dialcoref.model.training.recipe import Recipe, Stage
from dialcoref.model.training.rewriting import checkpoints, measure
from dialcoref.model.training.rewriting.calibration import calibrate
from dialcoref.model.training.rewriting.checkpoints import OnStep
from dialcoref.model.training.rewriting.examples import plan
from dialcoref.model.training.rewriting.losses import EditorRun
from dialcoref.model.training.rewriting.options import RewriteCorpus, RewriterRecipe
from dialcoref.model.training.rewriting.pairs import read_chats
from dialcoref.model.training.rewriting.starting import open_source, torch_device
from dialcoref.ua_format.document import Document

_TYPICAL_TURNS_A_CORPUS = 4
# An editor's edits rest on several choices, so their confidences run lower than a link's.
_MIN_CONFIDENCE = 0.02
logger = logging.getLogger("dialcoref")


def _check_same_reading(lender: ModelFolder, source: ModelFolder) -> None:
    """A rewriter reads with the encoder and the subwords of the resolver that it is with."""
    for setting in ("encoder", "speaker_tokens", "restore_apostrophes"):
        theirs, ours = (getattr(model.manifest.architecture, setting) for model in (lender, source))
        if theirs != ours:
            raise ModelError(
                f"`taken_from`: {lender.manifest.name} and {source.manifest.name} differ in "
                f"`architecture.{setting}`"
            )


class RewriterTrainer:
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
        self._recipe, self._output, self._device, self._threads = recipe, output, device, threads
        self._source = source = open_source(recipe.start_from, output)
        self._wishes = recipe.rewriter or RewriterRecipe()
        used = dict.fromkeys(name for s in recipe.stages for name in (*s.train, *s.dev))
        self._corpora = {n: c for n, c in recipe.corpora.items() if isinstance(c, RewriteCorpus)}
        self._chats = {name: read_chats(name, self._corpora[name], data) for name in used}

        self._lender = lender = open_source(self._wishes.taken_from or recipe.start_from, output)
        _check_same_reading(lender, source)
        self._earlier = None if self._wishes.architecture else lender.rewriter
        if self._wishes.architecture:
            self._settings = RewriterManifest(self._wishes.architecture, ())
        elif lender.manifest.rewriter:
            self._settings = lender.manifest.rewriter
        else:
            raise ModelError(
                f"{lender.manifest.name} has no learned rewriter to go on from; give the recipe a "
                "`[rewriter.architecture]` table to start one"
            )
        trunk, *own = (self._earlier or source.resolver).tensors()
        if self._wishes.onto_resolver:
            (trunk,) = source.resolver.tensors()
        encoder = source.manifest.architecture.encoder
        torch.manual_seed(recipe.seed)
        self.network = EditorNetwork(
            pretrained.Checkpoint(encoder, [trunk]), self._settings.architecture
        )
        if own:
            self.network.load_trained(own[0])
        self.network.to(torch_name)
        tokenizer = pretrained.fetch(encoder, pretrained.TOKENIZER)
        self._cutter = WindowCutter(tokenizer, source.manifest.architecture)

    def train(self, on_step: OnStep = lambda *_: None) -> Manifest:
        if self._recipe.stages[0].train:
            self._run_stages(on_step)
        self._write_networks()
        return self._calibrated(self._manifest(), self._recipe.stages[-1].dev)

    def _run_stages(self, on_step: OnStep) -> None:
        recipe, folder = self._recipe, self._output / "checkpoints"
        start = (self._earlier or self._source.resolver).digest
        if self._wishes.onto_resolver:
            start += self._source.resolver.digest
        history = repr((self._settings.architecture, self._wishes.told_by, recipe.seed, start))
        finished: dict[str, Path] = {}
        before = {name: value.detach().clone() for name, value in self.network.trained().items()}
        for number, stage in enumerate(recipe.stages, 1):
            if stage.start_from:
                checkpoints.load_mean([finished[name] for name in stage.start_from], self.network)
            read = [(recipe.corpora[name], self._chats[name]) for name in stage.train]
            described = msgspec.json.encode([history, msgspec.structs.replace(stage, dev=()), read])
            history = hashlib.sha256(described).hexdigest()[:16]
            finished[stage.name] = folder / f"rewriter-{number}-{history}.pt"
            self._run_stage(stage, finished[stage.name], on_step)
        share, after = self._wishes.earlier_share, self.network.trained()
        self.network.load_trained({n: after[n].detach().lerp(before[n], share) for n in before})

    def _resolve(self, stage: Stage, documents: Sequence[Document]) -> Iterator[Document]:
        # The last stage learns how far to trust the resolver that the rewriter will really have.
        is_last = stage is self._recipe.stages[-1]
        model = (not is_last and self._wishes.told_by) or self._source.path
        engine = load(
            ModelChoice(model, self._device, threads=self._threads, read_ahead=True)
        ).engine
        for _, resolved in resolve_stream(engine, documents):
            if isinstance(resolved, Exception):
                raise resolved
            yield resolved

    def _run_stage(self, stage: Stage, checkpoint: Path, on_step: OnStep) -> None:
        recipe, window = self._recipe, self._settings.architecture.window

        def start() -> EditorRun:
            steps = plan(
                stage,
                self._corpora,
                self._chats,
                partial(self._resolve, stage),
                self._cutter,
                window,
                recipe.seed,
                on_step,
            )
            if not steps:
                raise ModelError(
                    f"stage {stage.name!r}: no rewrite can be made by copying from its history"
                )
            return EditorRun(self.network, stage, steps, recipe.seed)

        checkpoints.complete_stage(stage.name, checkpoint, self.network, start, on_step)

    def _typical_windows(self) -> Iterator[Integers]:
        window = self._settings.architecture.window
        for chats in self._chats.values():
            for chat in chats[:_TYPICAL_TURNS_A_CORPUS]:
                asked = Chat.of(chat.messages[: max(chat.rewrites) + 1], chat.context)
                for turn in stretches(asked, self._cutter, window)[:1]:
                    yield excerpt(asked, Entities(asked), turn, self._cutter, window).ids

    def _write_networks(self) -> None:
        source, own = self._source, self._output / REWRITER
        (own / TRUNK).unlink(missing_ok=True)
        if self._lender.path == source.path:
            source.copy_to(self._output, self._earlier)
        else:
            self._lender.lend_rewriter(self._output)
        source.copy_to(self._output, source.resolver, source.layers)
        if self._wishes.onto_resolver:
            (own / TRUNK).unlink(missing_ok=True)
        if self._recipe.stages[0].train:
            write_network(self.network, list(self._typical_windows()), own)

    def _manifest(self) -> Manifest:
        recipe, source, wishes = self._recipe, self._source.manifest, self._wishes

        def size(name: str, times: float) -> dict[str, Any]:
            return {"turns": sum(len(chat.rewrites) for chat in self._chats[name]), "times": times}

        stages = [
            {
                "name": s.name,
                "epochs": s.epochs,
                "train": {n: size(n, t) for n, t in s.train.items()},
            }
            for s in recipe.stages
        ]
        provenance: dict[str, Any] = {"seed": recipe.seed, "stages": stages}
        if self._earlier and self._wishes.earlier_share:
            provenance["earlier_share"] = self._wishes.earlier_share
        if not recipe.stages[0].train:
            provenance = self._settings.provenance
        elif self._earlier:
            provenance["started_from"] = self._settings.provenance
        thresholds = {"need_threshold": wishes.need_threshold, "unsure_below": wishes.unsure_below}
        settings = msgspec.structs.replace(
            self._settings,
            heads=tuple(self.network.heads),
            provenance=provenance,
            **{name: value for name, value in thresholds.items() if value is not None},
        )
        threshold = recipe.min_confidence
        if threshold is None:
            threshold = self._lender.manifest.min_confidence if self._earlier else _MIN_CONFIDENCE
        return msgspec.structs.replace(
            source, name=recipe.name, min_confidence=threshold, rewriter=settings
        )

    def _calibrated(self, manifest: Manifest, dev: Sequence[str]) -> Manifest:
        """Writes the manifest. Dev is read as users will run the model, so in int8 on a CPU."""
        assert manifest.rewriter
        write_manifest(manifest, self._output)
        if not dev:
            return manifest
        model = load(
            ModelChoice(
                self._output.resolve(),
                self._device,
                threads=self._threads,
                cache_mb=16,
                rewrites=True,
            )
        )
        assert model.editor
        turns = {name: list(measure.follow_ups(self._chats[name])) for name in dev}
        works = {
            name: [
                model.editor.read(
                    t.chat.resolved(model.resolve(t.chat.document).document),
                    manifest.min_confidence,
                )
                for t in own
            ]
            for name, own in turns.items()
        }
        calibration = calibrate(
            [*chain(*turns.values())], [*chain(*works.values())], manifest.rewriter.calibration
        )
        settings = msgspec.structs.replace(manifest.rewriter, calibration=calibration)
        scores = {}
        for name in dev:
            rewrites = [replace(work, settings=settings).result() for work in works[name]]
            scores[name] = measure.report(turns[name], rewrites)
            logger.info("On %s: %s.", name, ", ".join(f"{k} {v}" for k, v in scores[name].items()))
        settings = msgspec.structs.replace(
            settings, provenance=settings.provenance | {"dev": scores}
        )
        manifest = msgspec.structs.replace(manifest, rewriter=settings)
        write_manifest(manifest, self._output)
        return manifest
