"""`model.json`, in today's format and in older ones."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import (
    Architecture,
    Decoding,
    EditorArchitecture,
    GeneratorArchitecture,
)

FORMAT_VERSION = 3
HeadName = Annotated[str, msgspec.Meta(pattern="^[a-z][a-z0-9_]*$")]


Weights = tuple[float, float, float, float, float]


class Calibration(msgspec.Struct, frozen=True):
    """Weights for the editor's `confidence.evidence`. The defaults trust it as it is."""

    left_alone: Weights = (0.0, 1.0, 0.0, 0.0, 0.0)
    edited: Weights = (0.0, 1.0, 0.0, 0.0, 0.0)


class RewriterManifest(msgspec.Struct, frozen=True):
    architecture: EditorArchitecture
    heads: tuple[HeadName, ...]
    need_threshold: float = 0.5
    """From this probability of leaning on the history, a turn is edited."""
    unsure_below: float = 0.5
    calibration: Calibration = Calibration()
    provenance: dict[str, Any] = {}


class GeneratorCalibration(msgspec.Struct, frozen=True):
    """Weights for the evidence of `rewriting.confidence`. The defaults trust the generator."""

    left_alone: tuple[float, float, float] = (0.0, 1.0, 0.0)
    edited: tuple[float, float, float, float, float] = (0.0, 1.0, 0.0, 0.0, 0.0)


class GeneratorManifest(msgspec.Struct, frozen=True):
    architecture: GeneratorArchitecture
    need_threshold: float = 0.5
    """From this probability of being a follow-up, a turn is rewritten."""
    unsure_below: float = 0.5
    calibration: GeneratorCalibration = GeneratorCalibration()
    shares_history: bool = True
    """As in its last stage. The history then does not attend to the turn."""
    provenance: dict[str, Any] = {}


class LayersManifest(msgspec.Struct, frozen=True):
    heads: tuple[HeadName, ...]
    bridging_threshold: float = 0.2
    deixis_threshold: float = 0.3
    provenance: dict[str, Any] = {}


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    name: str
    architecture: Architecture
    decoding: Decoding
    heads: tuple[HeadName, ...]
    min_confidence: float = 0.8
    """The default threshold for rewriting."""
    provenance: dict[str, Any] = {}
    rewriter: RewriterManifest | None = None
    """The editor of a folder from before the generator."""
    layers: LayersManifest | None = None
    """The heads for mentions' heads and types, bridging and deixis."""
    generator: GeneratorManifest | None = None
    """With neither it nor an editor, rules replace pronouns."""
    generator_from: str | None = None
    """A shipped model whose generator this one uses, so that the package holds it once."""


class _AnyVersion(msgspec.Struct):
    format_version: int
    architecture: dict[str, Any] = {}


def _list_heads(fields: dict[str, Any]) -> dict[str, Any]:
    has_fusion = fields.get("architecture", {}).get("fusion") is not None
    return fields | {"heads": ["spans", "links", *["fusion"] * has_fusion]}


# From each version to the next.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _list_heads, 2: dict}


def read_manifest(path: Path) -> Manifest:
    try:
        fields = msgspec.json.decode(path.read_text(encoding="utf-8-sig", errors="replace"))
        version = msgspec.convert(fields, _AnyVersion).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise ModelError(
                f"{path.parent} has model format {version}, and this release reads formats 1 to "
                f"{FORMAT_VERSION}. Upgrade dialcoref."
            )
        for older in range(version, FORMAT_VERSION):
            fields = _MIGRATIONS[older](fields)
        return msgspec.convert(fields | {"format_version": FORMAT_VERSION}, Manifest)
    except msgspec.DecodeError as error:
        raise ModelError(f"{path}: {error}") from None
