"""A recipe: the TOML file that says what to train, on which corpora, in which stages."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from model.architecture import Architecture, Decoding, Positive, Probability
from model.errors import ModelError

RECIPES = Path(__file__).parents[1] / "recipes"
Rate = Annotated[float, Meta(ge=0)]


class Corpus(Struct, frozen=True, forbid_unknown_fields=True):
    files: tuple[str, ...]
    """Glob patterns under the data folder; `builtin:chat/*` is the project's own dialogues."""
    scheme: str = "arrau"
    documents: tuple[str, ...] = ("*",)
    """Glob patterns for the document ids to take."""
    exclude: tuple[str, ...] = ()
    partial: bool = False
    """Only some mentions are marked, so an unmarked span teaches nothing about mentions."""
    teacher: str | None = None
    """A model whose probabilities replace any annotation that the files have."""
    max_words: Positive | None = None
    """Take a fixed, random choice of documents with about this many words."""


class Stage(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    train: dict[str, Annotated[float, Meta(gt=0)]]
    """How many times an epoch reads each corpus; 0.25 is a fresh quarter of its documents."""
    epochs: Positive = 1
    dev: tuple[str, ...] = ()
    encoder_rate: Rate = 4e-4
    head_rate: Rate = 1e-3
    step_subwords: Positive = 600
    casual_share: Probability = 0.1
    """The share of documents read in lower case, without sentence-final punctuation."""
    copy_scheme: dict[str, str] = {}
    """Target to source: start a scheme's embedding from one that is already trained."""


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    corpora: dict[str, Corpus]
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    architecture: Architecture | None = None
    start_from: str | None = None
    """A shipped model or a model folder to fine-tune, in place of `architecture`."""
    decoding: Decoding | None = None
    min_confidence: Probability | None = None
    """The model's default threshold for rewriting."""
    seed: int = 1

    def __post_init__(self) -> None:
        if (self.architecture is None) == (self.start_from is None):
            raise ValueError("give either `[architecture]` or `start_from`")
        for stage in self.stages:
            if not stage.train:
                raise ValueError(f"stage {stage.name!r} trains on no corpus")
            for name in (*stage.train, *stage.dev):
                if name not in self.corpora:
                    raise ValueError(f"stage {stage.name!r} names an unknown corpus, {name!r}")


def load_recipe(recipe: str) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = shipped.get(recipe, Path(recipe))
    if not path.is_file():
        raise ModelError(
            f"{recipe!r} is neither a shipped recipe ({', '.join(shipped)}) nor a file"
        )
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path}: {error}".replace("`$.", "`")) from None
