"""A model on disk: its manifest, the tensors that training changed, and the heads' graphs."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import Architecture, Decoding

FORMAT_VERSION = 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
HEAD_GRAPHS = {"spans": "spans.onnx", "links": "links.onnx", "fusion": "fusion.onnx"}
SHIPPED = Path(__file__).parents[1] / "shipped"


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    name: str
    architecture: Architecture
    decoding: Decoding
    min_confidence: float = 0.8
    """The default threshold for rewriting."""
    provenance: dict[str, Any] = {}

    @property
    def head_graphs(self) -> dict[str, str]:
        has_fusion = self.architecture.fusion is not None
        return {head: file for head, file in HEAD_GRAPHS.items() if has_fusion or head != "fusion"}


class _Version(msgspec.Struct):
    format_version: int


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> ModelFolder:
        """A shipped name wins over a folder of that name, which can be given as `./base`."""
        path = SHIPPED / model if model in shipped_names() else Path(model).expanduser()
        if not (path / MANIFEST).is_file():
            raise ModelError(
                f"{os.fspath(model)!r} is neither a shipped model ({', '.join(shipped_names())}, "
                f"salience) nor a folder with a {MANIFEST}"
            )
        text = (path / MANIFEST).read_text(encoding="utf-8-sig", errors="replace")
        try:
            version = msgspec.json.decode(text, type=_Version).format_version
            if version != FORMAT_VERSION:
                raise ModelError(
                    f"{path} has model format {version}, and this release reads format "
                    f"{FORMAT_VERSION}. Upgrade dialcoref."
                )
            manifest = msgspec.json.decode(text, type=Manifest)
        except msgspec.DecodeError as error:
            raise ModelError(f"{path / MANIFEST}: {error}") from None
        for name in (WEIGHTS, *manifest.head_graphs.values()):
            if not (path / name).is_file():
                raise ModelError(f"the model folder {path} lacks {name}")
        return cls(path, manifest)

    @cached_property
    def network_digest(self) -> str:
        """Identifies the network, whatever the decoding settings."""
        encoder = self.manifest.architecture.encoder
        digest = hashlib.sha256(msgspec.json.encode(encoder, order="sorted"))
        for name in (WEIGHTS, *self.manifest.head_graphs.values()):
            digest.update((self.path / name).read_bytes())
        return digest.hexdigest()

    @cached_property
    def digest(self) -> str:
        """Identifies all that the answers depend on."""
        settings = [self.network_digest, self.manifest.architecture, self.manifest.decoding]
        return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:24]
