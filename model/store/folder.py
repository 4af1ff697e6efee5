"""A model on disk: its manifest, the tensors that training changed, and the heads' graphs."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import EncoderSource
from dialcoref.model.store.manifest import Manifest, read_manifest
from dialcoref.ua_format.writing import atomic_output

MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
ENCODER_GRAPH = "encoder.onnx"
"""In a folder of prepared graphs."""
REWRITER, LAYERS, GENERATOR = "rewriter", "layers", "generator"
TRUNK = "trunk.safetensors"
"""In the rewriter's folder, if the resolver has since changed: its encoder as it was."""
SHIPPED = Path(__file__).parents[1] / "shipped"
# Stored jobs are queued under digests that spell these out even at their defaults.
_ALWAYS_IN_DIGEST = frozenset(
    """frozen_layers lora_rank window context speaker_tokens restore_apostrophes max_mention_words
    span_width mention_width pair_width recent_mentions older_mentions ranked_candidates schemes
    higher_order merging fusion mention_threshold member_threshold new_entity_bias
    speaker_correction singletons""".split()
)


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def write_manifest(manifest: Manifest, folder: Path) -> None:
    with atomic_output(folder / MANIFEST) as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def graph_files(folder: Path, heads: Iterable[str]) -> dict[str, Path]:
    return {head: folder / f"{head}.onnx" for head in heads}


def settings_in_digest(settings: msgspec.Struct) -> dict[str, Any]:
    """Without those at their defaults, so that adding a setting changes no digest."""
    return {
        field.name: getattr(settings, field.name)
        for field in msgspec.structs.fields(settings)
        if field.name in _ALWAYS_IN_DIGEST or getattr(settings, field.name) != field.default
    }


@dataclass(frozen=True)
class StoredNetwork:
    name: str
    encoder: EncoderSource
    weights: tuple[Path, ...]
    """Each changes the encoder that those before it leave. The last has the heads' tensors too."""
    graphs: dict[str, Path]

    @property
    def files(self) -> list[Path]:
        return [*self.weights, *self.graphs.values()]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode(self.encoder, order="sorted"))
        for path in self.files:
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def tensors(self) -> list[dict[str, NDArray[Any]]]:
        found = []
        for path in self.weights:
            try:
                found.append(load_file(path))
            except SafetensorError as error:
                raise ModelError(f"{path} is damaged: {error}") from None
        return found


class StoredGenerator(StoredNetwork):
    """Changes to flan-T5. All its graphs are written when it is prepared."""


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest
    lender: ModelFolder | None = None
    """The one that its `generator_from` names."""

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> ModelFolder:
        """A shipped name wins over a folder of that name, which can be given as `./base`."""
        path = SHIPPED / model if model in shipped_names() else Path(model).expanduser()
        if not (path / MANIFEST).is_file():
            raise ModelError(
                f"{os.fspath(model)!r} is neither a shipped model ({', '.join(shipped_names())}, "
                f"salience) nor a folder with a {MANIFEST}"
            )
        folder = cls(path, read_manifest(path / MANIFEST))
        stored = filter(None, [*folder.networks, folder.layers])
        for file in (file for network in stored for file in network.files):
            if not file.is_file():
                raise ModelError(f"the model folder {path} lacks {file.relative_to(path)}")
        name = folder.manifest.generator_from
        return folder._with_generator_of(name) if name else folder

    def _with_generator_of(self, name: str) -> ModelFolder:
        if name not in shipped_names() or read_manifest(SHIPPED / name / MANIFEST).generator_from:
            raise ModelError(
                f"{self.path / MANIFEST}: `generator_from` must name a shipped model that has its "
                f"own rewriter, and {name!r} is none"
            )
        lender = ModelFolder.open(name)
        theirs = {key: getattr(lender.manifest, key) for key in ("generator", "min_confidence")}
        return ModelFolder(self.path, msgspec.structs.replace(self.manifest, **theirs), lender)

    @cached_property
    def resolver(self) -> StoredNetwork:
        manifest = self.manifest
        graphs = graph_files(self.path, manifest.heads)
        return StoredNetwork(
            manifest.name, manifest.architecture.encoder, (self.path / WEIGHTS,), graphs
        )

    @cached_property
    def layers(self) -> StoredNetwork | None:
        """Only heads, which need no preparing."""
        if not self.manifest.layers:
            return None
        own = self.path / LAYERS
        graphs = graph_files(own, self.manifest.layers.heads)
        return StoredNetwork(self.manifest.name, self.resolver.encoder, (own / WEIGHTS,), graphs)

    @cached_property
    def rewriter(self) -> StoredNetwork | None:
        if not self.manifest.rewriter:
            return None
        own = self.path / REWRITER
        trunk = own / TRUNK if (own / TRUNK).exists() else self.path / WEIGHTS
        graphs = graph_files(own, self.manifest.rewriter.heads)
        name = f"{self.manifest.name}'s rewriter"
        return StoredNetwork(name, self.resolver.encoder, (trunk, own / WEIGHTS), graphs)

    @cached_property
    def generator(self) -> StoredGenerator | None:
        if self.lender:
            return self.lender.generator
        if not self.manifest.generator:
            return None
        name, source = f"{self.manifest.name}'s rewriter", self.manifest.generator.architecture
        return StoredGenerator(name, source.pretrained, (self.path / GENERATOR / WEIGHTS,), {})

    @property
    def networks(self) -> list[StoredNetwork]:
        """Those with an encoder."""
        return [self.resolver, *filter(None, [self.generator or self.rewriter])]

    def copy_to(self, folder: Path, *networks: StoredNetwork | None) -> None:
        """Their files, without the manifest."""
        for file in {file for network in filter(None, networks) for file in network.files}:
            target = folder / file.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)

    def lend_rewriter(self, folder: Path) -> None:
        """To another resolver. The rewriter changes this one's encoder, so that goes with it."""
        assert self.rewriter
        trunk = self.rewriter.tensors()[0]
        with atomic_output(folder / REWRITER / TRUNK) as output:
            output.write(save({n: value for n, value in trunk.items() if n.startswith("encoder.")}))
        for file in self.rewriter.files[1:]:
            shutil.copyfile(file, folder / REWRITER / file.name)

    @cached_property
    def digest(self) -> str:
        """Identifies all that the entities depend on."""
        settings = map(settings_in_digest, (self.manifest.architecture, self.manifest.decoding))
        described = msgspec.json.encode([self.resolver.digest, *settings], order="sorted")
        return hashlib.sha256(described).hexdigest()[:24]
