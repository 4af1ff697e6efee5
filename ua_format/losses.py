"""What a conversion drops. It is found by reading the result back, so it cannot be out of date."""

from __future__ import annotations

from collections import Counter

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.files import FORMATS, document_text, parse_document

_JSON = {"json", "jsonl"}


def _inventory(document: Document) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entity in document.entities:
        counts["mentions" if entity.referring else "non-referring expressions"] += len(entity.spans)
        counts["split-antecedent links"] += len(entity.members)
    counts["turn boundaries"] = len({sentence.turn for sentence in document.sentences})
    return counts


def conversion_losses(document: Document, format: str) -> Counter[str]:
    """How many of each thing are lost; 0 stands for a kind that is not counted."""
    source = document.source
    if source and (source.format == format or {source.format, format} <= _JSON):
        return Counter()
    written = parse_document(document_text(document, format), format)
    losses = _inventory(document) - _inventory(written)
    kinds = FORMATS[source.format].extras(source) if source else set()
    if document.places and not written.places:
        kinds.add("the raw text's spacing and Markdown")
    if written.words != document.words:
        kinds.add("the exact division into words")
    elif [s.start for s in written.sentences] != [s.start for s in document.sentences]:
        kinds.add("the exact division into sentences")
    if {s.speaker for s in written.sentences} != {s.speaker for s in document.sentences}:
        kinds.add("the exact spelling of speakers' names")
    losses.update(dict.fromkeys(kinds, 0))
    return losses
