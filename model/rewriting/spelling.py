"""Text as the generator reads and writes it: words and marks, each with subwords of its own.

A word has the same subwords wherever it stands, so what is written can be traced back to the
chat's own characters, including those that T5 has no subword for.
"""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

START, END, UNKNOWN = 0, 1, 2
BEGIN = 10
"""A colon. The decoder tells the kind at `START`, and writes the rewrite after this."""
Ids = tuple[int, ...]

_LONGEST_WORD = 200
_MOST_SUBWORDS_A_WORD = 16
_LETTERS = rf"[^\W_][\w\u0300-\u036f]{{0,{_LONGEST_WORD}}}"
_JOINT = r"(?:[-.:/@&=<>\\+]{1,3}|(?<=\d),(?=\d{3})|['’](?![sS]\b))"
_ATOM = re.compile(
    rf"""(?P<word>(?:(?<![\w.?!)])(?:--?|[.$€£\#@/_]|__|~/|\./))?
    {_LETTERS}(?:{_JOINT}{_LETTERS}){{0,24}}(?:\+\+|[%\#+](?!\w)|\(\)|(?<=[a-z])>)?)
    |(?<=\w)['’][sS]\b
    |[.,;:!?()\[\]"“”'‘’/&=+%$–—-]""",
    re.VERBOSE,
)
_PLAIN = str.maketrans("“”‘’–—", "\"\"''--")


class Atom(NamedTuple):
    """A word, a punctuation mark or a possessive `'s`."""

    text: str
    start: int
    is_word: bool
    is_spaced: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def atoms(text: str, start: int = 0, end: int | None = None) -> list[Atom]:
    """Emoji, braces, backticks and Markdown's stars are none, and so are never edited."""
    return [
        Atom(found[0], at, bool(found["word"]), at == start or text[at - 1].isspace())
        for found in _ATOM.finditer(text, start, len(text) if end is None else end)
        for at in [found.start()]
    ]


class Speller:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._space = self._tokenizer.token_to_id("▁") or UNKNOWN
        self.word = lru_cache(maxsize=1 << 14)(self._word)

    def _word(self, text: str) -> Ids:
        ids = self._tokenizer.encode(text.translate(_PLAIN), add_special_tokens=False).ids
        # No text may spell the end of a prompt.
        known = [UNKNOWN if id in (START, END) else id for id in ids] or [self._space, UNKNOWN]
        half = _MOST_SUBWORDS_A_WORD // 2
        return (*known[:half], *known[half:][-half:])

    def attached(self, mark: str) -> Ids:
        return tuple(
            self._tokenizer.token_to_id(character) or UNKNOWN
            for character in mark.translate(_PLAIN)
        )

    def of(self, atom: Atom) -> Ids:
        return self.word(atom.text) if atom.is_word or atom.is_spaced else self.attached(atom.text)

    def text(self, text: str) -> Ids:
        return tuple(id for atom in atoms(text) for id in self.of(atom))
