"""What a head declares, so that it is trained, exported and loaded with no other change."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from dialcoref.model.ranking.windows import Window
from dialcoref.ua_format.document import Document


class Lesson(NamedTuple):
    """One window of an annotated document."""

    document: Document
    window: Window
    hidden: Tensor  # [subwords, encoder width]


class Head(nn.Module):
    OUTPUTS: ClassVar[tuple[str, ...]]
    """A name for each tensor that `forward` returns."""

    def example(self, size: int) -> Any:
        """A NamedTuple of arrays that `forward` takes. The axes that follow `size` stay free."""
        raise NotImplementedError

    def loss(self, lesson: Lesson) -> Tensor | None:
        """A sum over the window, for a head that learns apart from mentions and links."""
        return None

    def named_outputs(self, *given: Tensor) -> dict[str, Tensor]:
        found = self(*given)
        return dict(zip(self.OUTPUTS, found if isinstance(found, tuple) else (found,), strict=True))


def embedding(rows: int, width: int, deviation: float) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=deviation)
    return table
