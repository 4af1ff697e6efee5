"""Where a rewrite's added words stand in the chat, and which entity they name."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from zlib import crc32

from dialcoref.model.rewriting.prompt import History, Turn
from dialcoref.model.rewriting.spelling import Atom
from dialcoref.model.rewriting.vocabulary import FREE_WORDS, forms
from dialcoref.ua_format.document import Document, Place

_LEAST_OVERLAP = 0.5
_ACRONYMS = ("US", "IT", "WHO")


def content_words(atoms: Iterable[Atom]) -> frozenset[str]:
    return frozenset(
        atom.text.lower()
        for atom in atoms
        if atom.is_word and (atom.text.lower() not in FREE_WORDS or atom.text in _ACRONYMS)
    )


class Sources:
    def __init__(self, history: History, turn: Turn) -> None:
        self._words = history.words
        self._forms = [{form.lower() for form in forms(word.atom.text)} for word in history.words]
        self._in_turn = {form.lower() for word in turn.words for form in forms(word.atom.text)}

    def added(self, atoms: Iterable[Atom]) -> frozenset[str]:
        """The content words among these that the turn lacks."""
        return content_words(atoms) - self._in_turn

    def add_function_words_only(self, atoms: Sequence[Atom]) -> bool:
        """Whether they add words of the history to the turn, and no content word."""
        new = {atom.text.lower() for atom in atoms if atom.is_word} - self._in_turn
        return bool(new) and not self.added(atoms) and new <= set().union(*self._forms)

    def _matched(self, atoms: Sequence[Atom], first: int) -> int:
        count, opening = 0, self._words[first]
        for atom, word, own in zip(atoms, self._words[first:], self._forms[first:], strict=False):
            if word[1:3] != opening[1:3] or atom.text.lower() not in own:
                break
            count += 1
        return count

    def of(self, atoms: Sequence[Atom]) -> list[Place]:
        """The longest runs that the history has, and of equal ones the latest."""
        places = []
        while atoms:
            matches = ((self._matched(atoms, n), n) for n in range(len(self._words)))
            count, first = max(matches, default=(0, 0))
            while count and not atoms[count - 1].is_word:
                count -= 1
            if atoms[0].is_word and self.added(atoms[:count]):
                last = self._words[first + count - 1]
                places.append(self._words[first].place._replace(end=last.atom.end))
                atoms = atoms[count:]
            else:
                atoms = atoms[1:]
        return places


def entity_of(document: Document, sources: Sequence[Place]) -> str:
    """The entity with the mention that best fits a source, or else an id of their own."""

    def word_at(source: Place, offset: int) -> int:
        wanted = source.message, source.part or 0, offset
        return bisect_left(document.places, wanted, key=lambda p: (p.message, p.part or 0, p.start))

    spans = [(word_at(source, source.start), word_at(source, source.end)) for source in sources]
    fits = (
        ((min(end, last) - max(start, first)) / (max(end, last) - min(start, first)), entity.id)
        for first, last in spans
        for entity in document.entities
        if entity.referring
        for start, end in entity.spans
    )
    overlap, id = max(fits, default=(0.0, ""))
    return id if overlap >= _LEAST_OVERLAP else f"w{crc32(repr(spans).encode()):08x}"
