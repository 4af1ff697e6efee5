"""A recipe: the TOML file that says what to train, on which corpora, in which stages."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import (
    Architecture,
    Decoding,
    EditorArchitecture,
    Positive,
    Probability,
)

RECIPES = Path(__file__).parents[1] / "recipes"
SELF, BY_RECIPE = "self", "recipe:"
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
    every_pronoun: bool = True
    """Whether a partial corpus marks each pronoun that has an antecedent."""
    arrau_style: bool = False
    """Restate GUM's annotation by ARRAU's rules. The files need dependency trees."""
    teacher: str | None = None
    """A model whose probabilities replace any annotation that the files have.

    `SELF` is the network as it stands before the first stage that reads this corpus. After
    `BY_RECIPE` comes a recipe, which is run first.
    """
    teaches: Literal["coreference", "syntax", "roles", "rewriting", "layers"] = "coreference"
    """`syntax` and `roles` train the heads of `architecture.fusion`, from CoNLL-U."""
    max_words: Positive | None = None
    """Take a fixed, random choice of documents with about this many words."""
    layers: tuple[Literal["heads", "types", "bridging", "deixis"], ...] = ()
    """For `layers`: those that the files have."""
    from_trees: bool = False
    """For `layers`: take heads and deixis from GUM's trees."""
    gumbridge: str | None = None
    """For `layers`: a glob pattern for gumbridge's files, which add to the bridging."""
    layout: str = "pairs"
    """This and the rest are for `rewriting`."""
    restorable: bool = False
    """Take only turns whose rewrite has no term that the chat lacks."""
    digression_share: Probability = 0.0
    """The share of chats that are read after the opening of another one."""
    digression_from: str | None = None
    """The corpus of that other chat, if not this one. The stage must read it too."""
    spelt_out_share: Probability = 0.0
    """The share of turns that are said as they are rewritten, and so need nothing."""


class Stage(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    train: dict[str, Annotated[float, Meta(gt=0)]] = {}
    """How many times an epoch reads each corpus; 0.25 is a fresh quarter of its documents."""
    epochs: Positive = 1
    dev: tuple[str, ...] = ()
    encoder_rate: Rate = 4e-4
    head_rate: Rate = 1e-3
    step_subwords: Positive = 600
    casual_share: Probability = 0.1
    """The share of documents read in lower case, without sentence-final punctuation."""
    int8: bool = False
    """Has no effect; older recipes set it."""
    start_from: tuple[str, ...] = ()
    """Earlier stages, from the mean of whose weights to start. By default the last one."""
    copy_scheme: dict[str, str] = {}
    """Target to source: start a scheme's embedding from one that is already trained."""


def _part_taught(corpus: Corpus) -> str:
    return {"rewriting": "rewriter", "layers": "layers"}.get(corpus.teaches, "resolver")


class RewriterRecipe(Struct, frozen=True, forbid_unknown_fields=True):
    architecture: EditorArchitecture | None = None
    """Starts a new rewriter. Without it, the model's own is trained on."""
    taken_from: str | None = None
    """Another model, whose rewriter is the one to go on from."""
    onto_resolver: bool = False
    """Trains it on the resolver's encoder as that is now, and drops the one that it had kept."""
    told_by: str | None = None
    """A quicker model than the one in `start_from`, for the chats of all stages but the last."""
    earlier_share: Probability = 0.0
    """The result is this share of the starting weights, and the rest of the trained ones."""
    need_threshold: Probability | None = None
    unsure_below: Probability | None = None

    def __post_init__(self) -> None:
        if self.architecture and self.earlier_share:
            raise ValueError("a new rewriter has no earlier weights for `earlier_share` to keep")
        if self.architecture and self.taken_from:
            raise ValueError("give either `[rewriter.architecture]` or `taken_from`")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    corpora: dict[str, Corpus]
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    architecture: Architecture | None = None
    start_from: str | None = None
    """A shipped model or a model folder to fine-tune, in place of `architecture`."""
    frozen_encoder: str | None = None
    """A model whose encoder is taken as it is. Only new heads are trained."""
    decoding: Decoding | None = None
    min_confidence: Probability | None = None
    """The model's default threshold for rewriting."""
    seed: int = 1
    rewriter: RewriterRecipe | None = None

    @property
    def trains(self) -> str:
        """`resolver`, `rewriter` or `layers`; or `confidences`, by one stage with `dev` alone.

        Such a stage of rewrites is the rewriter's, and fits its confidence.
        """
        stage = self.stages[0]
        part = _part_taught(self.corpora[next(iter(stage.train or stage.dev))])
        return part if stage.train or part == "rewriter" else "confidences"

    def __post_init__(self) -> None:
        if (self.architecture is None) == (self.start_from is None):
            raise ValueError("give either `[architecture]` or `start_from`")
        if self.frozen_encoder and self.start_from:
            raise ValueError("`frozen_encoder` goes with `[architecture]`, not with `start_from`")
        if any(self.corpora[n].teacher == SELF for n in self.stages[0].train if n in self.corpora):
            raise ValueError("the first stage cannot be taught by `self`")
        for number, stage in enumerate(self.stages):
            if unknown := set(stage.start_from) - {s.name for s in self.stages[:number]}:
                raise ValueError(f"stage {stage.name!r}: no stage {min(unknown)!r} is before it")
            if not (stage.train or (stage.dev and len(self.stages) == 1)):
                raise ValueError(f"stage {stage.name!r} trains on no corpus")
            for name in (*stage.train, *stage.dev):
                if name not in self.corpora:
                    raise ValueError(f"stage {stage.name!r} names an unknown corpus, {name!r}")
                if (
                    name in stage.train
                    and (self.corpora[name].digression_from or name) not in stage.train
                ):
                    raise ValueError(
                        f"stage {stage.name!r} lacks the corpus that {name!r} digresses from"
                    )
                if self.corpora[name].teacher == SELF and name in stage.dev:
                    raise ValueError(f"the network cannot be scored on its own labels, {name!r}")
        used = [self.corpora[name] for s in self.stages for name in (*s.train, *s.dev)]
        if self.trains == "confidences":
            if any(c.teacher or c.teaches != "coreference" for c in used):
                raise ValueError("calibrating takes corpora that are annotated for coreference")
        elif any(_part_taught(corpus) != self.trains for corpus in used):
            raise ValueError(
                "a recipe trains the resolver, the rewriter or the layers, not several"
            )
        if self.trains != "resolver" and not self.start_from:
            raise ValueError(f"to train the {self.trains}, name a model in `start_from`")
        if any(bool(corpus.layers) != (corpus.teaches == "layers") for corpus in used):
            raise ValueError('`layers` and `teaches = "layers"` go together')
        if self.rewriter and self.trains != "rewriter":
            raise ValueError('`[rewriter]` needs corpora with `teaches = "rewriting"`')
        if self.rewriter and self.rewriter.architecture and not self.stages[0].train:
            raise ValueError("a new rewriter needs a stage with `train`")
        if self.rewriter and self.rewriter.onto_resolver and not self.stages[0].train:
            raise ValueError("`onto_resolver` needs a stage with `train`")


class _Corpora(Struct):
    corpora: dict[str, dict[str, Any]]


def _find(recipe: str, beside: Path) -> Path:
    for path in (RECIPES / f"{recipe}.toml", beside / recipe):
        if path.is_file():
            return path.resolve()
    shipped = ", ".join(sorted(path.stem for path in RECIPES.glob("*.toml")))
    raise ModelError(f"{recipe!r} is neither a shipped recipe ({shipped}) nor a file")


def _merged(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged; any other value, `stages` among them, is replaced."""
    return inherited | {
        key: _merged(inherited[key], value)
        if isinstance(value, dict) and isinstance(inherited.get(key), dict)
        else value
        for key, value in own.items()
    }


def _settings(path: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path in extended_by:
        raise ModelError(f"{path}: `extends` leads back to this recipe")
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path}: {error}") from None
    if "extends" not in own:
        return own
    parent = _find(str(own.pop("extends")), path.parent)
    return _merged(_settings(parent, (*extended_by, path)), own)


def _with_corpora_spelt_out(settings: dict[str, Any], path: Path) -> dict[str, Any]:
    """A corpus that is `like` one above it takes from that what it does not say itself."""
    corpora = msgspec.convert(settings, _Corpora).corpora
    spelt_out: dict[str, dict[str, Any]] = {}
    for name, own in corpora.items():
        like = own.pop("like", None)
        if like is not None and str(like) not in spelt_out:
            raise ModelError(f"{path}: corpus {name!r} is `like` {like!r}, which is not above it")
        spelt_out[name] = spelt_out.get(str(like), {}) | own
    return settings | {"corpora": spelt_out}


def load_recipe(recipe: str) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    path = _find(recipe, Path())
    try:
        return msgspec.convert(_with_corpora_spelt_out(_settings(path), path), Recipe)
    except msgspec.ValidationError as error:
        raise ModelError(f"{path}: {error}".replace("`$.", "`")) from None
