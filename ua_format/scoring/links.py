"""Error analysis link by link. A mention's link is to the mention before it in its entity."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from dialcoref.ua_format.document import Document, Entity, Span

_PRONOUN_GROUPS = {
    word: group
    for group, words in {
        "I": "i me my mine myself",
        "we": "we us our ours ourselves",
        "you": "you your yours yourself yourselves",
        "he": "he him his himself",
        "she": "she her hers herself",
        "it": "it its itself",
        "they": "they them their theirs themselves",
    }.items()
    for word in words.split()
}
_IS_PLURAL = {"I": False, "he": False, "she": False, "it": False, "we": True, "they": True}
_THIRD_PERSON = frozenset({"it", "its", "they", "them", "their", "he", "him", "his", "she", "her"})


def _group(document: Document, span: Span) -> str | None:
    return _PRONOUN_GROUPS.get(document.words[span[0]].lower()) if span[1] - span[0] == 1 else None


def _entities_by_span(document: Document) -> dict[Span, Entity]:
    return {
        span: entity for entity in document.entities if entity.referring for span in entity.spans
    }


def links(document: Document) -> dict[Span, Span | None]:
    return {
        span: before
        for entity in document.entities
        if entity.referring
        for before, span in zip((None, *entity.spans), entity.spans, strict=False)
    }


def judge_links(key: Document, response: Document) -> dict[Span, bool]:
    """For each of the response's mentions: is its link right, or is it right to have none?"""
    gold = _entities_by_span(key)

    def is_right(span: Span, before: Span | None) -> bool:
        if before is None:
            return span not in gold or gold[span].spans[0] == span
        return span in gold and gold[span] is gold.get(before)

    return {span: is_right(span, before) for span, before in links(response).items()}


def pronoun_accuracy(key: Document, response: Document) -> tuple[int, int]:
    """Right and counted third-person pronouns.

    One counts if its gold entity has an earlier mention that is no pronoun. It is right if its
    entity has a mention that covers the last word of such a gold mention, and no one-word
    mention of another gold entity.
    """
    gold, guessed = _entities_by_span(key), _entities_by_span(response)
    right = counted = 0
    for span, entity in gold.items():
        if span[1] - span[0] > 1 or key.words[span[0]].lower() not in _THIRD_PERSON:
            continue
        heads = [
            end - 1
            for start, end in entity.spans
            if start < span[0] and not _group(key, (start, end))
        ]
        if not heads:
            continue
        counted += 1
        found = [other for other in guessed[span].spans if other != span] if span in guessed else []
        reaches = any(start <= head < end for start, end in found for head in heads)
        strays = any(
            end - start == 1 and gold.get((start, end), entity) is not entity
            for start, end in found
        )
        right += reaches and not strays
    return right, counted


@dataclass
class PronounErrors:
    singular_to_plural: int = 0
    """Wrong links from a singular pronoun back to a plural one."""
    plural_to_singular: int = 0
    mixed_entities: int = 0
    """Entities with both singular and plural pronouns, or with two of he, she and it."""


def pronoun_errors(pairs: Iterable[tuple[Document, Document]]) -> PronounErrors:
    errors = PronounErrors()
    for key, response in pairs:
        is_right = judge_links(key, response)
        for span, before in links(response).items():
            if before and not is_right[span]:
                numbers = tuple(_IS_PLURAL.get(_group(key, s) or "") for s in (span, before))
                errors.singular_to_plural += numbers == (False, True)
                errors.plural_to_singular += numbers == (True, False)
        for entity in response.entities:
            groups = {_group(key, span) or "" for span in entity.spans} & _IS_PLURAL.keys()
            mixes_number = len({_IS_PLURAL[group] for group in groups}) > 1
            errors.mixed_entities += mixes_number or len(groups & {"he", "she", "it"}) > 1
    return errors


def turned_links(key: Document, first: Document, second: Document) -> tuple[int, int]:
    """Gold mentions that `second` links rightly and `first` does not, then the reverse."""
    before, after = judge_links(key, first), judge_links(key, second)
    changes = [after.get(span, False) - before.get(span, False) for span in _entities_by_span(key)]
    return changes.count(1), changes.count(-1)
