"""What a file was read as, so that a misreading shows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import quoted

_SHOWN_SPEAKERS = 6


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass
class Summary:
    layout: str = ""
    documents: int = 0
    turns: int = 0
    speakers: dict[str, None] = field(default_factory=dict)

    @classmethod
    def of(cls, documents: Iterable[Document]) -> Summary:
        summary = cls()
        for document in documents:
            summary.add(document)
        return summary

    def add(self, document: Document) -> None:
        if source := document.source:
            self.layout = source.imported_from or source.format
        self.documents += 1
        self.turns += len({sentence.turn for sentence in document.sentences})
        self.speakers |= dict.fromkeys(s.speaker for s in document.sentences if s.speaker)

    def __str__(self) -> str:
        counts = [_counted(self.documents, "document")] * (self.documents > 1)
        counts.append(_counted(self.turns, "turn"))
        if not self.speakers:
            return f"{self.layout}: {', '.join(counts)}, no speakers"
        names = [quoted(name) for name in list(self.speakers)[:_SHOWN_SPEAKERS]]
        names += ["…"] * (len(self.speakers) > _SHOWN_SPEAKERS)
        counts.append(f"{_counted(len(self.speakers), 'speaker')} ({', '.join(names)})")
        return f"{self.layout}: {', '.join(counts)}"
