"""What a caller may ask of any rewriter."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RewriteOptions:
    """A threshold that is None is the model's own."""

    min_confidence: float | None = None
    """An edit below it is not made."""
    unsure_below: float | None = None
    """It moves the verdict, and never the text or the confidence."""
    entities: bool = True
    """Without it the resolver need not run, and an edit's `entity` may be an id of its own."""

    def __post_init__(self) -> None:
        if self.unsure_below is not None and not 0 <= self.unsure_below <= 1:
            raise ValueError("`unsure_below` is from 0 to 1")


DEFAULT_OPTIONS = RewriteOptions()
