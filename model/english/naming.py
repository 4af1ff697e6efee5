"""Which of an entity's mentions says most about it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from dialcoref.model.english.lexicon import (
    DEMONSTRATIVES,
    FORMS_OF_ADDRESS,
    FUNCTION_WORDS,
    Form,
    form_of,
    plain,
)
from dialcoref.ua_format.chats.messages import plain_text
from dialcoref.ua_format.document import Document, Span

_LONG_NAME_WORDS = 10
_TELLING_LETTERS = 20  # Keeps the cache's keys small.
_STAND_INS = frozenset({"one", "ones", "first", "second", "third", "last", "former", "latter"})
_VAGUE = _STAND_INS | {
    "both",
    "other",
    "others",
    "another",
    "each",
    "either",
    "someone",
    "something",
}
_ADDRESSES = FORMS_OF_ADDRESS | frozenset(
    "guys folks people everyone everybody team friends ladies gentlemen kids stranger".split()
)


def without_possessive(document: Document, span: Span) -> Span:
    start, end = span
    return (
        (start, end - 1)
        if end - start > 1 and plain(document.words[end - 1]) in ("'s", "'")
        else span
    )


def leans_on_context(words: Sequence[str]) -> bool:
    """As "that plan" and "the blue one" do."""
    first, last = plain(words[0]), plain(words[-1])
    return len(words) > 1 and (first in DEMONSTRATIVES or (first == "the" and last in _STAND_INS))


@lru_cache(maxsize=1 << 13)
def _informativeness(words: tuple[str, ...]) -> tuple[bool, bool, int] | None:
    if form_of(words) != Form.NOMINAL:
        return None
    if all(plain(word) in FUNCTION_WORDS or plain(word) in _VAGUE for word in words):
        return None
    content = [word for word in words if plain(word) not in FUNCTION_WORDS and word[:1].isalpha()]
    is_proper_name = bool(content) and all(word[0].isupper() for word in content)
    return (
        not leans_on_context(words),
        len(words) <= _LONG_NAME_WORDS,
        len(content) if is_proper_name else 0,
    )


def best_mention(document: Document, spans: Sequence[Span]) -> Span | None:
    """The fullest proper name, else the first description. None if all are pronouns or as vague."""
    best: tuple[tuple[bool, bool, int], Span] | None = None
    for span in spans:
        start, end = without_possessive(document, span)
        rank = _informativeness(tuple([w[:_TELLING_LETTERS] for w in document.words[start:end]]))
        if rank and (best is None or rank > best[0]):
            best = rank, span
    return best[1] if best else None


def _is_proper_name(document: Document, span: Span) -> bool:
    start, end = without_possessive(document, span)
    words = [word for word in document.words[start:end] if word[:1].isalpha()]
    are_capitalised = bool(words) and words[0][0].isupper() and words[-1][0].isupper()
    is_phrase = are_capitalised and plain(words[0]) in FUNCTION_WORDS
    return are_capitalised and not is_phrase and not _ADDRESSES.issuperset(map(plain, words))


def proper_name(document: Document, best: Span, spans: Sequence[Span]) -> str | None:
    """A person's, if any. `best` is the best of `spans`, and may be a "Guys" that opens a turn."""
    if (
        not document.words[best[0]][:1].isupper()
        or form_of(document.words[best[0] : best[1]]) != Form.NOMINAL
    ):
        return None
    named = (
        [best]
        if _is_proper_name(document, best)
        else [s for s in spans if _is_proper_name(document, s)]
    )
    found = best_mention(document, named)
    return entity_name(document, found) if found else None


def entity_name(document: Document, span: Span) -> str:
    return plain_text(document, without_possessive(document, span))
