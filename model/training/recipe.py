"""A recipe: the TOML file that says what to train, on which corpora, in which stages."""

from __future__ import annotations

import logging
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import Architecture, Decoding, Positive, Probability
from dialcoref.model.training.corpora.options import (
    LayerCorpus,
    ResolverCorpus,
    RoleCorpus,
    SyntaxCorpus,
)
from dialcoref.model.training.rewriter.options import RewriteCorpus, RewriterRecipe

RECIPES = Path(__file__).parents[1] / "recipes"
logger = logging.getLogger("dialcoref")
SELF, BY_RECIPE = "self", "recipe:"
Rate = Annotated[float, Meta(ge=0)]
AnyCorpus = ResolverCorpus | SyntaxCorpus | RoleCorpus | LayerCorpus | RewriteCorpus


class Stage(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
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
    """Earlier stages of its task, from the mean of whose weights to start. By default the last."""
    copy_scheme: dict[str, str] = {}
    """Target to source: start a scheme's embedding from one that is already trained."""
    shares_history: bool = False
    """For the rewriter: turns that follow one history share a reading of it, which is quicker."""

    @property
    def corpora(self) -> tuple[str, ...]:
        return (*self.train, *self.dev)


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    corpora: dict[str, AnyCorpus]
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

    def stages_of(self, task: str) -> list[Stage]:
        return [stage for stage in self.stages if task == self.corpora[stage.corpora[0]].TASK]

    def __post_init__(self) -> None:
        if (self.architecture is None) == (self.start_from is None):
            raise ValueError("give either `[architecture]` or `start_from`")
        if self.frozen_encoder and self.start_from:
            raise ValueError("`frozen_encoder` goes with `[architecture]`, not with `start_from`")
        for stage in self.stages:
            self._check_corpora(stage)
        for task in dict.fromkeys(corpus.TASK for corpus in self.corpora.values()):
            self._check_order(self.stages_of(task))
        if self.architecture and not any(stage.train for stage in self.stages_of("resolver")):
            raise ValueError("no stage trains the resolver, so name a model in `start_from`")
        own = self.stages_of("rewriter")
        if self.rewriter and self.rewriter.architecture and own and not own[0].train:
            raise ValueError("a new rewriter needs a stage with `train`")

    def _check_corpora(self, stage: Stage) -> None:
        if not stage.corpora:
            raise ValueError(f"stage {stage.name!r} trains on no corpus")
        for name in stage.corpora:
            if (corpus := self.corpora.get(name)) is None:
                raise ValueError(f"stage {stage.name!r} names an unknown corpus, {name!r}")
            if corpus.TASK != self.corpora[stage.corpora[0]].TASK:
                raise ValueError(
                    f"stage {stage.name!r} trains the resolver, the rewriter or the layers, "
                    "not several"
                )
            if corpus.teacher == SELF and name in stage.dev:
                raise ValueError(f"the network cannot be scored on its own labels, {name!r}")
            if isinstance(corpus, LayerCorpus) and not corpus.layers:
                raise ValueError(f'corpus {name!r}: `teaches = "layers"` needs `layers`')
            if isinstance(corpus, RewriteCorpus):
                if name in stage.train and (corpus.digression_from or name) not in stage.train:
                    raise ValueError(
                        f"stage {stage.name!r} lacks the corpus that {name!r} digresses from"
                    )
            elif not stage.train and (corpus.teacher or corpus.teaches != "coreference"):
                raise ValueError("calibrating takes corpora that are annotated for coreference")

    def _check_order(self, stages: Sequence[Stage]) -> None:
        for number, stage in enumerate(stages):
            if unknown := set(stage.start_from) - {s.name for s in stages[:number]}:
                raise ValueError(f"stage {stage.name!r}: no stage {min(unknown)!r} is before it")
            if not stage.train and number + 1 < len(stages):
                raise ValueError(f"stage {stage.name!r} only calibrates, so it must be the last")
            if not number and any(self.corpora[name].teacher == SELF for name in stage.train):
                raise ValueError("the first stage cannot be taught by `self`")


class _Parts(Struct):
    corpora: dict[str, dict[str, Any]] = {}
    stages: list[Any] = []


def _find(recipe: str, beside: Path) -> Path:
    for path in (
        RECIPES / f"{recipe}.toml",
        RECIPES / "released" / f"{recipe}.toml",
        beside / recipe,
    ):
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
        raise ModelError(f"{path}: `extends` or `include` leads back to this recipe")
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path}: {error}") from None

    def other(name: object) -> dict[str, Any]:
        return _settings(_find(str(name), path.parent), (*extended_by, path))

    settings = _merged(other(own.pop("extends")), own) if "extends" in own else own
    names = settings.pop("include", [])
    for included in map(other, names if isinstance(names, list) else [names]):
        stages = [*msgspec.convert(settings, _Parts).stages, *included.get("stages", ())]
        settings = _merged(included, settings) | {"stages": stages}
    return settings


def _without_other_tasks_options(corpus: dict[str, Any]) -> dict[str, Any]:
    """Those are no error, since `like` brings them along."""
    options = {kind.__struct_config__.tag: kind.__struct_fields__ for kind in get_args(AnyCorpus)}
    corpus = {"teaches": "coreference"} | corpus
    own = options.get(str(corpus["teaches"]), ())
    # But `layers` on any other corpus means that its `teaches` was forgotten.
    foreign = (
        set().union(*options.values()).difference(own, ["layers"] * bool(corpus.get("layers")))
    )
    return {key: value for key, value in corpus.items() if key not in foreign}


def _with_corpora_spelt_out(settings: dict[str, Any], path: Path) -> dict[str, Any]:
    """A corpus that is `like` one above it takes from that what it does not say itself."""
    corpora = msgspec.convert(settings, _Parts).corpora
    spelt_out: dict[str, dict[str, Any]] = {}
    for name, own in corpora.items():
        like = own.pop("like", None)
        if like is not None and str(like) not in spelt_out:
            raise ModelError(f"{path}: corpus {name!r} is `like` {like!r}, which is not above it")
        spelt_out[name] = spelt_out.get(str(like), {}) | own
    corpora = {name: _without_other_tasks_options(own) for name, own in spelt_out.items()}
    return settings | {"corpora": corpora}


def load_recipe(recipe: str) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    path = _find(recipe, Path())
    try:
        found = msgspec.convert(_with_corpora_spelt_out(_settings(path), path), Recipe)
    except msgspec.ValidationError as error:
        raise ModelError(f"{path}: {error}".replace("`$.", "`")) from None
    is_older = path.parent.name == "released" or found.rewriter and found.rewriter.is_for_the_editor
    if is_older and found.stages_of("rewriter"):
        logger.warning(
            "%s trained the editor in earlier releases. It now trains a generator.", recipe
        )
    return found


def load_chain(
    names: Sequence[str], start_from: str | None = None, seed: int | None = None
) -> list[Recipe]:
    """Recipes of which each can go on from the one before, and the first from `start_from`."""
    recipes: list[Recipe] = []
    for name in names:
        recipe = load_recipe(name)
        if (start_from or recipes) and not recipe.start_from:
            raise ModelError(f"the recipe {name!r} makes a new model, so it cannot go on from one")
        recipes.append(
            msgspec.structs.replace(
                recipe,
                start_from=start_from or recipe.start_from,
                seed=recipe.seed if seed is None else seed,
            )
        )
    return recipes
