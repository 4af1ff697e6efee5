"""Fixed bounds on what the server's settings do not count, and no real dialogue comes near."""

from __future__ import annotations

from dialcoref.service.api.problems import Kind, over_limit
from dialcoref.ua_format.chats.logs import TEXT_KEYS
from dialcoref.ua_format.document import Document

_LONGEST_LABEL = 256
_PARTS_A_MESSAGE = 10
_HOLDERS = (*TEXT_KEYS, "kwargs", "data")


def check_labels(document: Document) -> None:
    """A label is sent once, and then copied for each sentence or word."""
    labels = {"a document's id": {document.id}}
    labels["a speaker's name"] = {sentence.speaker or "" for sentence in document.sentences}
    labels["a turn's time"] = {sentence.time or "" for sentence in document.sentences}
    for what, texts in labels.items():
        if any(len(text) > _LONGEST_LABEL for text in texts):
            raise over_limit(Kind.LIMIT_EXCEEDED, what, "max_label_characters", _LONGEST_LABEL)


def _parts(holder: object, depth: int = 3) -> int:
    if isinstance(holder, dict) and depth:
        return sum(_parts(holder[key], depth - 1) for key in _HOLDERS if key in holder)
    return len(holder) if isinstance(holder, list) else 0


def check_parts(log: list[object], max_messages: int) -> None:
    """Before they are read. A part without words takes three bytes to send."""
    messages = (item[-1] if isinstance(item, list) and item else item for item in log)
    if sum(map(_parts, messages)) > (most := _PARTS_A_MESSAGE * max_messages):
        raise over_limit(Kind.LIMIT_EXCEEDED, "the number of content parts", "max_parts", most)
