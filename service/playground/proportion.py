"""Refuses a document whose view or files would be many times its own size.

Both repeat a mention's words for each link to it, and an entity's name and type for each mention.
"""

from __future__ import annotations

from collections.abc import Iterator

from dialcoref.model.english.naming import best_mention
from dialcoref.ua_format.document import Document, Span
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.layers import deixis_links

_LONGEST_LABEL = 256
# CODI-CRAC's documents have under one such span a word, and under three times their text in all.
_SPANS_A_WORD, _TIMES_THE_TEXT = 4, 15
_SPARE_SPANS, _SPARE_CHARACTERS = 1_000, 100_000


def _quoted_spans(document: Document) -> Iterator[Span]:
    for entity in document.entities:
        name = best_mention(document, entity.spans) or entity.spans[0]
        for span in entity.spans:
            yield from (span, name)
    for bridge in document.bridges:
        yield from bridge[:2]
    for link in deixis_links(document):
        for statement in link.antecedents:
            yield from (link.anaphor, statement)


def check_proportion(placed: Document) -> None:
    labels = (label for entity in placed.entities for label in (entity.id, entity.type or ""))
    if any(len(label) > _LONGEST_LABEL for label in labels):
        raise FormatError(f"an entity's id or type has over {_LONGEST_LABEL} characters")
    places = placed.places
    texts = {places[s.start][:2]: places[s.start].content for s in placed.sentences}
    spans = _SPARE_SPANS + _SPANS_A_WORD * len(places)
    characters = _SPARE_CHARACTERS + _TIMES_THE_TEXT * sum(map(len, texts.values()))
    for start, end in _quoted_spans(placed):
        spans -= 1
        characters -= max(end - start, places[end - 1].end - places[start].start)
        if spans < 0 or characters < 0:
            raise FormatError("there are too many mentions and links for so few words")
