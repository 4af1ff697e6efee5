"""A model as parts, each of which is the output of a step."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import msgspec

from dialcoref.model.store.architecture import Architecture
from dialcoref.model.store.folder import (
    GENERATOR,
    LAYERS,
    MANIFEST,
    REWRITER,
    WEIGHTS,
    ModelFolder,
    write_manifest,
)
from dialcoref.model.store.manifest import FORMAT_VERSION, Manifest
from dialcoref.model.store.pretrained import sha256
from dialcoref.model.training.steps import Given, Result, Step, digest_of


class Part(NamedTuple):
    patterns: tuple[str, ...]
    """Its files, which lie in its step's folder as they do in a model's."""
    fields: tuple[str, ...]
    """Of the manifest, which its step's result has."""

    def files(self, folder: Path) -> list[Path]:
        found = (path for pattern in self.patterns for path in folder.glob(pattern))
        return sorted(path.relative_to(folder) for path in found if path.is_file())

    def settings(self, result: Result) -> Result:
        return {name: result[name] for name in self.fields if name in result}

    def copy(self, source: Path, target: Path) -> None:
        for file in self.files(source):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, target / file)


PARTS = {
    # This one's folder has a manifest too, and so can be loaded.
    "resolver": Part((WEIGHTS, "*.onnx"), ("architecture", "decoding", "heads")),
    "layers": Part((f"{LAYERS}/*",), ("layers",)),
    "calibration": Part((), ("decoding", "provenance")),
    "rewriter": Part(
        (f"{GENERATOR}/*", f"{REWRITER}/**/*"), ("generator", "rewriter", "min_confidence")
    ),
}


class Model(ABC):
    name: str
    architecture: Architecture
    min_confidence: float | None = None
    """In place of its rewriter's."""

    @abstractmethod
    def part(self, name: str) -> Step | None:
        """Asking for one of `PARTS` plans no other, unless this one reads it."""

    def needed(self, name: str) -> Step:
        step = self.part(name)
        assert step
        return step


class StoredModel(Model):
    def __init__(self, name: str) -> None:
        self._folder = ModelFolder.open(name)
        self.name = self._folder.manifest.name
        self.architecture = self._folder.manifest.architecture
        self._parts = {part: self._given(part) for part in PARTS}

    def part(self, name: str) -> Step:
        return self._parts[name]

    def _given(self, name: str) -> Step:
        lender = self._folder.lender
        is_lent = name == "rewriter" and self._folder.generator
        folder = lender if lender and is_lent else self._folder
        path, part = folder.path, PARTS[name]
        settings = part.settings(msgspec.to_builtins(folder.manifest))
        hashes = [sha256(path / file) for file in part.files(path)]
        return Given(path, digest_of([settings, hashes]), settings)


def _keep_trunk(rewriter: Step, folder: Path) -> None:
    """An editor reads with the encoder of the resolver that it came with."""
    theirs = rewriter.folder / WEIGHTS
    came_with_one = rewriter.result.get("rewriter") and theirs.exists()
    if came_with_one and sha256(theirs) != sha256(folder / WEIGHTS):
        ModelFolder.open(rewriter.folder).lend_rewriter(folder)


def assemble(model: Model, folder: Path) -> Manifest:
    """The manifest is written last, so a folder that has one is whole."""
    steps = {name: step for name in PARTS if (step := model.part(name))}
    fields: Result = {"format_version": FORMAT_VERSION, "name": model.name}
    for name, step in steps.items():
        fields |= PARTS[name].settings(step.result)
    if model.min_confidence is not None:
        fields["min_confidence"] = model.min_confidence
    if (folder / MANIFEST).exists():
        for earlier in (LAYERS, GENERATOR, REWRITER):
            shutil.rmtree(folder / earlier, ignore_errors=True)
        (folder / MANIFEST).unlink()
    for name, step in steps.items():
        PARTS[name].copy(step.folder, folder)
    if "rewriter" in steps:
        _keep_trunk(steps["rewriter"], folder)
    manifest = msgspec.convert(fields, Manifest)
    write_manifest(manifest, folder)
    return manifest
