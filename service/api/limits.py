"""Fixed bounds on what the server's settings do not count, and no real dialogue comes near."""

from __future__ import annotations

from dialcoref.service.api.problems import Kind, over_limit
from dialcoref.ua_format.chats.logs import TEXT_KEYS
from dialcoref.ua_format.document import Document

_LONGEST_LABEL = 256
_PARTS_A_MESSAGE = 10
_HOLDERS = (*TEXT_KEYS, "kwargs", "data", "citationsContent")


def check_labels(document: Document) -> None:
    """A label is sent once, and then copied for each sentence or word."""
    labels = {"a document's id": {document.id}}
    labels["a speaker's name"] = {sentence.speaker or "" for sentence in document.sentences}
    labels["a turn's time"] = {sentence.time or "" for sentence in document.sentences}
    for what, texts in labels.items():
        if any(len(text) > _LONGEST_LABEL for text in texts):
            raise over_limit(Kind.LIMIT_EXCEEDED, what, "max_label_characters", _LONGEST_LABEL)


def check_parts(log: list[object], max_messages: int) -> None:
    """Before they are read, and with those within them. One takes only three bytes to send."""
    left = most = _PARTS_A_MESSAGE * max_messages
    unseen = [item[-1] if isinstance(item, list) and item else item for item in log]
    while unseen:
        if isinstance(holder := unseen.pop(), dict):
            unseen += [holder[key] for key in _HOLDERS if key in holder]
        elif isinstance(holder, list):
            if (left := left - len(holder)) < 0:
                raise over_limit(Kind.LIMIT_EXCEEDED, "the number of parts", "max_parts", most)
            unseen += holder
