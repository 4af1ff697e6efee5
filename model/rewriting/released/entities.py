"""What the resolver found, indexed for rewriting one message."""

from __future__ import annotations

from typing import NamedTuple

from dialcoref.model.english.naming import best_mention
from dialcoref.model.rewriting.chat import Chat
from dialcoref.ua_format.document import Entity, Span, reading_order

_LONGEST_NAME_WORDS = 12
_NAMING_MENTIONS = 16


class Mention(NamedTuple):
    span: Span
    entity: Entity
    confidence: float
    rank: int
    """How many mentions of its entity are before it."""


class Entities:
    def __init__(self, chat: Chat) -> None:
        self._chat, self._end = chat, chat.words.stop
        self.by_id = {entity.id: entity for entity in chat.document.entities}
        self._starting: dict[int, list[Mention]] = {}
        self._names: dict[tuple[str, int], Span | None] = {}
        for entity in chat.document.entities:
            for rank, span in enumerate(entity.spans):
                if span[1] <= self._end:
                    confidence = entity.confidences[rank] if entity.confidences else 1.0
                    mention = Mention(span, entity, confidence, rank)
                    self._starting.setdefault(span[0], []).append(mention)

    def within(self, start: int, end: int) -> list[Mention]:
        """In reading order."""
        found = [m for word in range(start, end) for m in self._starting.get(word, ())]
        return sorted((m for m in found if m.span[1] <= end), key=lambda m: reading_order(m.span))

    def starting_at(self, word: int) -> list[Mention]:
        return self._starting.get(word, [])

    def name(self, entity: Entity, before: int) -> Span | None:
        """The mention that best names an entity, of those that end by the word `before`."""
        if (entity.id, before) not in self._names:
            spans = [
                (s, e) for s, e in entity.spans if e <= before and e - s <= _LONGEST_NAME_WORDS
            ]
            ends = spans[:_NAMING_MENTIONS] + spans[_NAMING_MENTIONS:][-_NAMING_MENTIONS:]
            self._names[entity.id, before] = best_mention(self._chat.document, ends)
        return self._names[entity.id, before]

    def with_members(self, entity: Entity) -> list[Entity]:
        return [entity, *(self.by_id[id] for id in entity.members)]
