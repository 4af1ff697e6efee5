"""What a conversion drops. It is found by reading the result back, so it cannot be out of date."""

from __future__ import annotations

from collections import Counter

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.files import FORMATS, parse_document
from dialcoref.ua_format.writing import document_text

_JSON = {"json", "jsonl"}
_LAYERS = {
    "bridging",
    "discourse deixis",
    "entity types",
    "the REFERENCE column",
    "markable attributes",
}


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
    if format not in FORMATS:  # Exports are views, and say so in the docs.
        return Counter()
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
    if any(s.time for s in document.sentences) and not any(s.time for s in written.sentences):
        kinds.add("times")
    losses.update(dict.fromkeys(kinds, 0))
    return losses


def dropped_layers(document: Document) -> set[str]:
    """The layers of its file that annotating empties, since they name the old mentions."""
    source = document.source
    return (
        FORMATS[source.format].extras(source) & _LAYERS if source and document.entities else set()
    )
