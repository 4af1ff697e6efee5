"""CorefUD's head matching: two mentions are the same if their heads are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

from dialcoref.ua_format.document import Document, Span, words_of
from dialcoref.ua_format.scoring.metrics import best_pairs


def _by_head(document: Document, spans: Iterable[Span]) -> Mapping[int, list[Span]]:
    """A mention whose file gives it no head has its first word, as in CorefUD's scorer."""
    groups = defaultdict(list)
    for span in sorted(spans):
        groups[document.heads.get(span, span[0])].append(span)
    return groups


def _paired(gold: list[Span], found: list[Span]) -> dict[Span, Span]:
    """Among mentions with one head: equal spans first, then by the share of the key's words."""
    equal = {span: span for span in found if span in gold}
    gold, found = ([span for span in side if span not in equal] for side in (gold, found))
    overlaps = {
        (k, r): len({*words_of(theirs)} & {*words_of(ours)}) / len(words_of(theirs))
        for k, theirs in enumerate(gold)
        for r, ours in enumerate(found)
    }
    pairs = best_pairs(overlaps) if len(overlaps) > 1 else overlaps
    return equal | {found[r]: gold[k] for k, r in pairs}


def aligned(key: Document, response: Document, gold: set[Span], found: set[Span]) -> Document:
    """The response, where each of `found` has become its match in `gold`, or a span of nothing."""
    theirs, matches = _by_head(key, gold), dict[Span, Span]()
    for head, spans in _by_head(response, found).items():
        matches |= _paired(theirs.get(head, []), spans)
    unused = count(len(key.words))

    def moved(span: Span) -> Span:
        if span not in matches:
            matches[span] = (start := next(unused)), start + 1
        return matches[span]

    entities = (replace(e, spans=tuple(map(moved, e.spans))) for e in response.entities)
    return replace(response, entities=tuple(entities))
