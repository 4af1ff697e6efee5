"""Resolving in small steps, so that a server can interleave long and short dialogues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from dialcoref.model.engine.findings import Resolution
from dialcoref.ua_format.document import Document


class Steps(Protocol):
    @property
    def remaining(self) -> int:
        """Subwords still to be read; 0 when done."""


class Stepper(Protocol):
    def advance(self, works: Sequence[Steps]) -> int:
        """Take a step for the first of `works`, and for more if they fit the same batch.

        Returns how many were served.
        """


class Work(Steps, Protocol):
    """One document on its way to a resolution."""

    @property
    def reused(self) -> int:
        """Subwords that the cache saved."""

    def result(self) -> Resolution: ...


class Engine(Stepper, Protocol):
    def begin(self, document: Document, gold_mentions: bool = False, layers: bool = True) -> Work:
        """With `gold_mentions`, the document's own mentions are linked, and none is added.

        Without `layers`, only identity is looked for.
        """


def advance_first(engine: Stepper, works: Sequence[Steps]) -> int:
    """As `Stepper.advance`, but what it raises is the fault of the first work.

    Another's fault shows when that one comes first.
    """
    before = works[0].remaining
    try:
        return engine.advance(works)
    except Exception:
        if len(works) == 1:
            raise
        return engine.advance(works[:1]) if works[0].remaining == before else 1


def finish(engine: Engine, work: Work) -> Resolution:
    while work.remaining:
        engine.advance([work])
    return work.result()
