"""The settings that fix a network's shape and how it reads a dialogue."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
Probability = Annotated[float, Meta(ge=0, le=1)]
HigherOrder = Literal[
    "attended-antecedent", "entity-equalization", "span-clustering", "cluster-merging"
]


class EncoderSource(Struct, frozen=True, forbid_unknown_fields=True):
    """A BERT or RoBERTa checkpoint on the Hugging Face Hub."""

    repository: str
    revision: str
    sha256: dict[str, str] = {}
    """By file name. Training fills in those that a recipe leaves out."""


class Merging(Struct, frozen=True, forbid_unknown_fields=True):
    """How cluster merging takes its mentions, and pools an entity's vectors."""

    order: Literal["sequential", "easy-first"] = "sequential"
    pooling: Literal["mean", "max"] = "max"


class Architecture(Struct, frozen=True, forbid_unknown_fields=True):
    encoder: EncoderSource
    frozen_layers: Count = 4
    lora_rank: Count = 32
    """0 trains the unfrozen layers whole."""
    window: Annotated[int, Meta(ge=32, le=512)] = 448
    """Subwords that the encoder sees at once, context included."""
    context: Count = 64
    """Subwords at most that a window repeats from the one before."""
    speaker_tokens: bool = True
    restore_apostrophes: bool = False
    """Read CODI-CRAC's `I m` and `do nt` as the encoder knows them: `I'm`, `don't`."""
    max_mention_words: Annotated[int, Meta(ge=1, le=255)] = 30
    span_width: Positive = 256
    mention_width: Positive = 384
    pair_width: Positive = 256
    recent_mentions: Positive = 128
    """The latest mentions before a window, all of which are candidates."""
    older_mentions: Count = 512
    """Further candidates, which stand for older entities."""
    ranked_candidates: Positive = 48
    """Candidates that pass from the cheap score to the full one."""
    schemes: tuple[str, ...] = ("arrau",)
    """Annotation schemes met in training. The model answers in the first."""
    higher_order: HigherOrder | None = None
    merging: Merging = Merging()
    fusion: Literal["syntax", "roles", "attention"] | None = None
    """Each level includes those before it."""
    further_heads: tuple[str, ...] = ()
    """Names in `network/network.py`."""

    def __post_init__(self) -> None:
        if self.context > self.window // 2:
            raise ValueError("`context` can be half of `window` at most")
        if not self.schemes:
            raise ValueError("`schemes` needs at least one name")


Line = tuple[float, float]
"""A slope and a shift for the logit of a confidence."""


class MentionCalibration(Struct, frozen=True, forbid_unknown_fields=True):
    first: Line
    linked_noun: Line
    linked_pronoun: Line
    non_referring: Line


class Decoding(Struct, frozen=True, forbid_unknown_fields=True):
    mention_threshold: Probability = 0.45
    member_threshold: Probability = 0.5
    new_entity_bias: float = 0.0
    """Added to the score for starting an entity; above 0 the model links less."""
    speaker_correction: Probability = 0.0
    """The share of unlikely votes for "I" and "you" that go to the participant who is meant."""
    singletons: bool = True
    higher_order: bool = True
    """False switches off the architecture's method, if it has one."""
    calibration: MentionCalibration | None = None
    """Training fits it on dev."""


class EditorArchitecture(Struct, frozen=True, forbid_unknown_fields=True):
    """Older folders' rewriter: low-rank changes to the resolver's encoder, and heads of its own."""

    frozen_layers: Count = 4
    lora_rank: Positive = 32
    window: Annotated[int, Meta(ge=64, le=512)] = 224
    """Subwords of the turn and of the history that is chosen for it."""
    width: Annotated[int, Meta(ge=4, multiple_of=4)] = 256


class GeneratorArchitecture(Struct, frozen=True, forbid_unknown_fields=True):
    """The rewriter: flan-T5 with low-rank changes to its decoder and its upper encoder layers."""

    pretrained: EncoderSource
    frozen_layers: Count = 4
    lora_rank: Positive = 16
    history_subwords: Annotated[int, Meta(ge=32, le=400)] = 160
