"""What a conversion drops. It is found by reading the result back, so it cannot be out of date."""

from __future__ import annotations

from collections import Counter

from dialcoref.ua_format.document import Document, parts_of
from dialcoref.ua_format.layers import deixis_links
from dialcoref.ua_format.reading import FORMATS, parse_document
from dialcoref.ua_format.writing import document_text

_JSON = {"json", "jsonl"}
_NEVER_PREDICTED = {"the REFERENCE column", "markable attributes"}


def _inventory(document: Document) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entity in document.entities:
        counts["mentions" if entity.referring else "non-referring expressions"] += len(entity.spans)
        counts["split-antecedent links"] += len(entity.members)
        counts["gaps in discontinuous mentions"] += sum(len(parts_of(s)) - 1 for s in entity.spans)
        if entity.referring:
            counts["heads"] += sum(span in document.heads for span in entity.spans)
            counts["entity types"] += entity.type is not None
    counts["bridging links"] = len(document.bridges)
    counts["discourse deixis links"] = len(list(deixis_links(document)))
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


def dropped_layers(document: Document, predicts_layers: bool) -> set[str]:
    """What its file has that annotating does not put back."""
    if not (document.source and document.entities):
        return set()
    layers = {
        "bridging": document.bridges,
        "discourse deixis": document.deixis,
        "entity types": any(entity.type for entity in document.entities),
        "heads": document.heads,
    }
    dropped = {name for name, found in layers.items() if found and not predicts_layers}
    return dropped | FORMATS[document.source.format].extras(document.source) & _NEVER_PREDICTED
