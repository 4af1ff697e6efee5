"""Where a rewrite differs from a language model's, which is free to word it as it likes."""

from __future__ import annotations

import re

from msgspec import Struct

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.result import Kind, Rewrite

# Any rewrite may add or drop these, and any history may happen to have them.
_WORDING = terms(
    """please yes ok okay thanks sure sorry tell give explain show describe provide list know like
    want need get help information details regarding mentioned"""
)


class Comparison(Struct, kw_only=True):
    line: int
    turn: str
    text: str
    reference: str
    confidence: float
    kind: Kind | None
    missing: list[str]
    """Terms that the reference has from the chat, and the text lacks."""
    extra: list[str]
    """Terms that the text took from the history, and the reference lacks."""

    @property
    def differs(self) -> bool:
        return bool(self.missing or self.extra)


def _as_typed(found: set[str], text: str) -> list[str]:
    """A term has lost its final "s"."""
    words = re.findall("[a-z0-9]+", text.lower())
    return sorted({word for word in words if terms(word) & found})


def compare(line: int, history: str, turn: str, rewrite: Rewrite, reference: str) -> Comparison:
    earlier, asked, ours, theirs = (
        terms(text) - _WORDING for text in (history, turn, rewrite.text, reference)
    )
    # A reference with no term of the chat is a translation or the like, and no mere rewording.
    wanted = theirs & (earlier | asked) or theirs
    return Comparison(
        line=line,
        turn=turn,
        text=rewrite.text,
        reference=reference,
        confidence=rewrite.confidence,
        kind=rewrite.kind,
        missing=_as_typed(wanted - ours, reference),
        extra=_as_typed((ours & earlier) - asked - theirs, rewrite.text),
    )
