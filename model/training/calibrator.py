"""Runs a recipe that changes no weights, and only fits a model's confidences to its dev corpora."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.store.folder import MANIFEST, write_manifest
from dialcoref.model.store.manifest import Manifest
from dialcoref.model.training.calibration import FEWEST_MENTIONS, Judged, fit, judged
from dialcoref.model.training.checkpoints import OnStep
from dialcoref.model.training.corpora import read_corpus
from dialcoref.model.training.recipe import Recipe
from dialcoref.model.training.starting import open_source

logger = logging.getLogger("dialcoref")


class Calibrator:
    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        output: Path,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        assert recipe.start_from
        self._recipe, self._output = recipe, output
        self._choice = ModelChoice(output.resolve(), device, threads=threads)
        self._source = open_source(recipe.start_from, output)
        self._dev = {n: read_corpus(n, recipe.corpora[n], data) for n in recipe.stages[0].dev}

    def train(self, on_step: OnStep = lambda *_: None) -> Manifest:
        source = self._source
        source.copy_to(self._output, *source.networks, source.layers)
        decoding = replace(self._recipe.decoding or source.manifest.decoding, calibration=None)
        manifest = replace(source.manifest, name=self._recipe.name, decoding=decoding)
        write_manifest(manifest, self._output)
        mentions = list(self._judged(on_step))
        if len(mentions) < FEWEST_MENTIONS:
            (self._output / MANIFEST).unlink()
            raise ModelError(
                f"calibrating takes {FEWEST_MENTIONS} mentions, and dev has {len(mentions)}"
            )
        manifest = replace(
            manifest,
            decoding=replace(decoding, calibration=fit(mentions)),
            provenance=manifest.provenance | {"calibrated_on": list(self._dev)},
        )
        write_manifest(manifest, self._output)
        logger.info("Calibrated on %d mentions.", len(mentions))
        return manifest

    def _judged(self, on_step: OnStep) -> Iterator[Judged]:
        model = load(self._choice)
        for name, documents in self._dev.items():
            for done, key in enumerate(documents, 1):
                response = model.resolve(key).document
                yield from judged(key, response, self._recipe.corpora[name].partial)
                on_step(f"reading {name}", done, len(documents), None)
