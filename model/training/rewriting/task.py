"""The editor's trainer as one step of the pipeline."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec

from dialcoref.model.network.editor import EditorNetwork
from dialcoref.model.training.optimiser import Run
from dialcoref.model.training.parts import assemble
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.rewriting.options import RewriteCorpus
from dialcoref.model.training.rewriting.pairs import read_chats
from dialcoref.model.training.rewriting.trainer import RewriterTrainer
from dialcoref.model.training.steps import Result, Step
from dialcoref.model.training.task import Size, Task


class EditorTask(Task[EditorNetwork, RewriteCorpus]):
    """That trainer has a stage loop of its own, and so no use for the next three."""

    NAME, MAKES, VERSION = "rewriter", ("rewriter",), 1

    def network(self) -> EditorNetwork:
        raise NotImplementedError

    def run(self, network: EditorNetwork, stage: Stage, examples: Mapping[str, Step]) -> Run:
        raise NotImplementedError

    def measure(self, network: EditorNetwork, stage: Stage) -> Result:
        raise NotImplementedError

    def read_corpus(self, name: str) -> tuple[object, Size]:
        chats = read_chats(name, self.corpora[name], self.work.data)
        return None, {"turns": sum(len(chat.rewrites) for chat in chats)}

    def part(self, name: str) -> Step:
        start, work, stages = self.start, self.work, self.recipe.stages_of(self.NAME)
        assert start

        def make(folder: Path) -> Result:
            assemble(start, folder / "start")
            recipe = msgspec.structs.replace(
                self.recipe, start_from=str(folder / "start"), stages=tuple(stages)
            )
            trainer = RewriterTrainer(recipe, work.data, folder, work.device, work.threads)
            fields: Result = msgspec.to_builtins(trainer.train(work.on_step))
            for passing in ("start", "checkpoints"):
                shutil.rmtree(folder / passing, ignore_errors=True)
            return fields

        parts = filter(None, map(start.part, ("resolver", "rewriter")))
        settings = [self.recipe.seed, self.recipe.min_confidence, self.recipe.rewriter, stages]
        return self.step(name, settings, [*parts, *map(self.read, self.corpora)], make)
