"""What a recipe can say of the rewriter, and of a corpus of rewrites."""

from __future__ import annotations

from typing import ClassVar

from msgspec import Struct

from dialcoref.model.store.architecture import EditorArchitecture, Probability
from dialcoref.model.training.files import Corpus


class RewriteCorpus(Corpus, frozen=True, tag="rewriting"):
    TASK: ClassVar[str] = "rewriter"
    layout: str = "pairs"
    restorable: bool = False
    """Take only turns whose rewrite has no term that the chat lacks."""
    digression_share: Probability = 0.0
    """The share of chats that are read after the opening of another one."""
    digression_from: str | None = None
    """The corpus of that other chat, if not this one. The stage must read it too."""
    spelt_out_share: Probability = 0.0
    """The share of turns that are said as they are rewritten, and so need nothing."""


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
