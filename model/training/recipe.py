"""A recipe: the TOML file that says what to train, on which corpora, in which stages."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from model.architecture import Architecture, Decoding, Positive, Probability

Rate = Annotated[float, Meta(ge=0)]


class Corpus(Struct, frozen=True, forbid_unknown_fields=True):
    files: tuple[str, ...]
    """Glob patterns under the data folder; `builtin:` ones are inside the package."""
    scheme: str = "arrau"
    documents: tuple[str, ...] = ("*",)
    """Glob patterns for the document ids to take."""
    exclude: tuple[str, ...] = ()
    partial: bool = False
    """Only some mentions are marked, so an unmarked span teaches nothing about mentions."""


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
