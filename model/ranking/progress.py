"""How far a document has been read, and what is known of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from dialcoref.model.engine.assembly import Assembly
from dialcoref.model.engine.findings import Finding, Resolution
from dialcoref.model.ranking.backend import (
    Floats,
)
from dialcoref.model.ranking.features import (
    Mentions,
)
from dialcoref.model.ranking.layers.inputs import Recent
from dialcoref.model.ranking.participants import Participants
from dialcoref.model.ranking.plans import Given
from dialcoref.model.ranking.windows import Cast, Window
from dialcoref.ua_format.document import Document

_FINDING_BYTES = 1800
_ENTRY_BYTES = 2000


@dataclass(frozen=True)
class Progress:
    """All that is known after some windows. It is shared through the cache, so never changed."""

    assembly: Assembly
    unassembled: tuple[Sequence[Finding], ...]
    """Of the latest windows. Assembling copies, so it waits until it is needed."""
    cast: Cast
    mentions: Mentions
    vectors: Floats
    next_number: int
    participants: Participants
    recent: Recent

    def assembled(self, document: Document) -> Progress:
        assembly = self.assembly.extended(document, list(chain(*self.unassembled)))
        return replace(self, assembly=assembly, unassembled=())

    def size(self) -> int:
        findings = len(self.assembly.findings) * _FINDING_BYTES
        arrays = self.mentions, self.vectors, self.recent.vectors
        return _ENTRY_BYTES + findings + sum(a.nbytes for a in arrays if a is not None)


class Unread(NamedTuple):
    key: bytes
    window: Window
    given: Given | None


@dataclass
class Reading:
    document: Document
    unread: deque[Unread]
    progress: Progress
    remaining: int
    reused: int
    singletons: bool
    has_layers: bool

    def result(self) -> Resolution:
        return self.progress.assembly.resolution(self.document, self.singletons, self.has_layers)
