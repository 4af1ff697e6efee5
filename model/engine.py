"""Resolving in small steps, so that a server can interleave long and short dialogues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from model.findings import Resolution
from ua_format.document import Document


class Work(Protocol):
    """One document on its way to a resolution."""

    @property
    def remaining(self) -> int:
        """Subwords still to be read; 0 when done."""

    @property
    def reused(self) -> int:
        """Subwords that the cache saved."""

    def result(self) -> Resolution: ...


class Engine(Protocol):
    def begin(self, document: Document) -> Work: ...

    def advance(self, works: Sequence[Work]) -> int:
        """Take a step for the first of `works`, and for more if they fit the same batch.

        Returns how many were served.
        """


def finish(engine: Engine, work: Work) -> Resolution:
    while work.remaining:
        engine.advance([work])
    return work.result()
