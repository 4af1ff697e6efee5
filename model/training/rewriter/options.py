"""What a recipe can say of the rewriter, and of a corpus of rewrites."""

from __future__ import annotations

from typing import ClassVar

from msgspec import Struct

from dialcoref.model.store.architecture import Count, EncoderSource, Positive, Probability
from dialcoref.model.training.files import Corpus


class RewriteCorpus(Corpus, frozen=True, tag="rewriting"):
    TASK: ClassVar[str] = "rewriter"
    layout: str = "pairs"
    restorable: bool = False
    """Take only turns whose rewrite has no term that the chat lacks."""
    max_turns: Positive | None = None
    """Take a fixed, random choice of about this many."""
    digression_share: Probability = 0.0
    """The share of chats that are read after the opening of another one."""
    digression_from: str | None = None
    """The corpus of that other chat, if not this one. The stage must read it too."""
    spelt_out_share: Probability = 0.06
    """The share of turns that are also said as they are rewritten, and then need nothing."""


class WantedArchitecture(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """As `GeneratorArchitecture`. A recipe for the editor names no `pretrained` model."""

    pretrained: EncoderSource | None = None
    frozen_layers: Count = 4
    lora_rank: Positive = 16
    history_subwords: Positive = 160
    window: int | None = None
    """This and the next were the editor's, and have no effect."""
    width: int | None = None


class RewriterRecipe(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    architecture: WantedArchitecture | None = None
    """Starts a new rewriter. Without it, the model's own is trained on."""
    taken_from: str | None = None
    """Another model, whose rewriter is the one to go on from."""
    earlier_share: Probability = 0.0
    """The result is this share of the starting weights, and the rest of the trained ones."""
    need_threshold: Probability | None = None
    unsure_below: Probability | None = None
    onto_resolver: bool = False
    """This and the next were the editor's, and have no effect."""
    told_by: str | None = None

    def __post_init__(self) -> None:
        if self.architecture and self.earlier_share:
            raise ValueError("a new rewriter has no earlier weights for `earlier_share` to keep")
        if self.architecture and self.taken_from:
            raise ValueError("give either `[rewriter.architecture]` or `taken_from`")

    @property
    def is_for_the_editor(self) -> bool:
        is_unnamed = self.architecture and not self.architecture.pretrained
        return bool(is_unnamed or self.onto_resolver or self.told_by)
