"""Resolves many documents in order, with the next few already open.

That lets a CPU encode a window on every core, and a GPU fill its batches across documents.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from dialcoref.model.engine.protocol import Engine, Work, advance_first
from dialcoref.ua_format.document import Document

_OPEN_SUBWORDS = 16_384
_OPEN_DOCUMENTS = 64

Advance = Callable[[float], None]
"""Takes the characters of input that were just dealt with."""


@dataclass
class _Open:
    document: Document
    work: Work | Exception
    total: int = 0

    @property
    def remaining(self) -> int:
        return 0 if isinstance(self.work, Exception) else self.work.remaining


def _begin(engine: Engine, document: Document, gold_mentions: bool, layers: bool) -> _Open:
    try:
        work = engine.begin(document, gold_mentions, layers)
    except Exception as error:
        return _Open(document, error)
    return _Open(document, work, work.remaining)


def resolve_stream(
    engine: Engine,
    documents: Iterable[Document],
    advance: Advance = lambda _: None,
    gold_mentions: bool = False,
    layers: bool = True,
) -> Iterator[tuple[Document, Document | Exception]]:
    """Each document, with itself resolved or with what went wrong."""
    waiting, opened = iter(documents), deque[_Open]()

    def open_more() -> None:
        # The first is not counted, so that a long one still has the next open behind it.
        while len(opened) < _OPEN_DOCUMENTS and (
            not opened or sum(o.remaining for o in opened) - opened[0].remaining < _OPEN_SUBWORDS
        ):
            if (document := next(waiting, None)) is None:
                return
            opened.append(_begin(engine, document, gold_mentions, layers))

    open_more()
    while opened:
        first = opened[0]
        source = first.document.source
        size = sum(map(len, source.lines)) if source else 0
        reported = 0
        outcome: Document | Exception
        try:
            while first.remaining:
                works = [o.work for o in opened if not isinstance(o.work, Exception)]
                advance_first(engine, [work for work in works if work.remaining])
                done = first.total - first.remaining
                advance(size * (done - reported) / first.total)
                reported = done
            if not reported:
                advance(size)
            work = first.work
            outcome = work if isinstance(work, Exception) else work.result().document
        except Exception as error:
            outcome = error
        opened.popleft()
        open_more()
        yield first.document, outcome
