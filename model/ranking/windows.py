"""Cuts a document into the windows of subwords that the encoder reads.

Windows are filled from the start without looking ahead, and speakers are numbered by first
appearance, so adding a turn changes no window but the last.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dialcoref.model.english.lexicon import own_name_keys, speaker_keys
from dialcoref.model.store.architecture import Architecture
from dialcoref.ua_format.document import Document, Span

Integers = NDArray[np.int64]
NOBODY = -1

# Past this a "word" is a hash or a blob, and its start represents it well enough.
_WORD_CHARACTERS, _WORD_SUBWORDS = 64, 8
_WHOLE_TURN_SHARE = 3
_WITH_APOSTROPHE = {"nt": "n't"} | {word: f"'{word}" for word in ("s", "m", "d", "re", "ve", "ll")}
_JOINS_PREVIOUS_WORD = re.compile(r"[.,!?;:%)]+|n't|'(s|m|d|re|ve|ll)", re.IGNORECASE)


class Piece(NamedTuple):
    """A sentence, or as much of one as fits a window. No mention leaves its piece."""

    start: int
    subwords: tuple[tuple[int, ...], ...]
    """For each word."""
    length: int
    sentence: int
    turn: int
    speaker: int
    addressee: int
    """The latest other speaker."""
    speaker_name: str | None

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.subwords)


class Layout(NamedTuple):
    """What goes into a window. It is much cheaper to make than the window itself."""

    context: list[Piece]
    body: list[Piece]
    known_speakers: int
    subwords: int


@dataclass(frozen=True, slots=True)
class Window:
    ids: Integers  # [subwords]
    pieces: tuple[Piece, ...]
    """Those to resolve; the repeated context is in `ids` only."""
    words: Integers  # [words] index in the document
    piece_of_word: Integers  # [words]
    first_subword: Integers  # [words]
    last_subword: Integers  # [words]
    new_speakers: tuple[tuple[int, str], ...]

    def locate(self, spans: Sequence[Span]) -> tuple[Integers, Integers]:
        """Each one's first and last word among the window's. A span that leaves it is cut."""
        starts, ends = [span[0] for span in spans], [span[1] for span in spans]
        first = np.searchsorted(self.words[:-1], starts)
        return first, np.maximum(first, np.searchsorted(self.words, ends) - 1)


class Cast:
    """The speakers so far, and the keys by which a mention can name them."""

    def __init__(self) -> None:
        self.size = 0
        self.by_key: dict[str, int] = {}
        self.by_own_name: dict[str, int] = {}
        """Those of the keys that can mean only one speaker, who has a name and not a role."""
        self.names: dict[int, tuple[str, ...]] = {}
        """The words of each such name, in lower case."""

    def extended(self, window: Window) -> Cast:
        if not window.new_speakers:
            return self
        cast = Cast()
        cast.size = self.size + len(window.new_speakers)
        cast.by_key, cast.by_own_name = dict(self.by_key), dict(self.by_own_name)
        cast.names = dict(self.names)
        for number, name in window.new_speakers:
            if own_name_keys(name) and not name.isupper():
                cast.names[number] = tuple(name.lower().split())
            for rank, key in enumerate(speaker_keys(name)):
                if rank == 0 or key not in cast.by_key:
                    cast.by_key[key] = number
                if key in own_name_keys(name):
                    is_shared = cast.by_own_name.setdefault(key, number) != number
                    cast.by_own_name[key] = NOBODY if is_shared else number
        return cast


class WindowCutter:
    def __init__(self, tokenizer_file: Path, architecture: Architecture) -> None:
        self._architecture = architecture
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.start, self.separator = self._tokenizer.encode("").ids
        # Text that spells a special token is then split like any other text.
        self._tokenizer.encode_special_tokens = True
        self._subwords = lru_cache(maxsize=1 << 15)(self._split_word)
        self._labels = [self._subwords(letter) + self._subwords(":") for letter in ascii_uppercase]

    def _split_word(self, word: str) -> tuple[int, ...]:
        word = word.replace("’", "'").encode(errors="replace").decode()
        if self._architecture.restore_apostrophes:
            word = _WITH_APOSTROPHE.get(word, word)
        text = word if _JOINS_PREVIOUS_WORD.fullmatch(word) else " " + word
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tuple(ids[:_WORD_SUBWORDS]) or self._split_word("_")

    def subwords(self, word: str) -> tuple[int, ...]:
        return self._subwords(word[:_WORD_CHARACTERS])

    def turn_marker(self, speaker: int) -> tuple[int, ...]:
        if speaker == NOBODY or not self._architecture.speaker_tokens:
            return (self.separator,)
        return (self.separator, *self._labels[speaker % len(self._labels)])

    def _pieces(self, document: Document, first_sentence: int) -> Iterator[Piece]:
        overhead = 2 + 2 * (1 + max(map(len, self._labels)))
        room = self._architecture.window - self._architecture.context - overhead
        numbers: dict[str, int] = {}
        latest = addressee = NOBODY
        for index, sentence in enumerate(document.sentences):
            name = sentence.speaker
            speaker = NOBODY if name is None else numbers.setdefault(name, len(numbers))
            if speaker not in (NOBODY, latest):
                latest, addressee = speaker, latest
            if index < first_sentence:
                continue
            about = (index, sentence.turn, speaker, NOBODY if name is None else addressee, name)
            start, length = sentence.start + sentence.label_words, 0
            typed = [word[:_WORD_CHARACTERS] for word in document.words[start : sentence.end]]
            words = tuple(map(self._subwords, typed))
            if 0 < (total := sum(map(len, words))) <= room:
                yield Piece(start, words, total, *about)
                continue
            taken: list[tuple[int, ...]] = []
            for subwords in words:
                if taken and length + len(subwords) > room:
                    yield Piece(start, tuple(taken), length, *about)
                    start, taken, length = start + len(taken), [], 0
                taken.append(subwords)
                length += len(subwords)
            if taken:
                yield Piece(start, tuple(taken), length, *about)

    def _cost(self, piece: Piece, previous: Piece | None) -> int:
        opens_turn = previous is None or previous.turn != piece.turn
        return piece.length + (len(self.turn_marker(piece.speaker)) if opens_turn else 0)

    def layouts(
        self, document: Document, first_window_share: float = 1.0, last: Layout | None = None
    ) -> Iterator[Layout]:
        """Training shortens the first window at random, to move all the later cuts.

        Given the `last` layout that the document had some turns ago, it starts with that window.
        """
        full = self._architecture.window - 2
        room = full * first_window_share
        context, reopened, known_speakers, _ = last or Layout([], [], 0, 0)
        body: list[Piece] = []
        used = sum(map(self._cost, context, [None, *context]))
        new = self._pieces(document, reopened[-1].sentence + 1 if reopened else 0)
        for _, turn in groupby(chain(reopened, new), attrgetter("turn")):
            pieces = list(turn)
            # A short turn is kept whole, so that it leaves the window before it as it was cached.
            whole = self._cost(pieces[0], None) + sum(piece.length for piece in pieces[1:])
            needed = whole if whole <= full // _WHOLE_TURN_SHARE else 0
            for piece in pieces:
                if body and used + max(needed, self._cost(piece, body[-1])) > room:
                    yield Layout(context, body, known_speakers, used + 1)
                    known_speakers = max(known_speakers, *(p.speaker + 1 for p in body))
                    context, body, room = self._context(body), [], full
                    used = sum(map(self._cost, context, [None, *context]))
                used += self._cost(piece, next(reversed(body or context), None))
                body.append(piece)
                needed = 0
        if body:
            yield Layout(context, body, known_speakers, used + 1)

    def cut(self, document: Document, first_window_share: float = 1.0) -> Iterator[Window]:
        return map(self.window, self.layouts(document, first_window_share))

    def _context(self, body: list[Piece]) -> list[Piece]:
        used = 0
        for kept, piece in enumerate(reversed(body)):
            used += self._cost(piece, body[-kept] if kept else None)
            if used > self._architecture.context:
                return body[len(body) - kept :]
        return body

    def window(self, layout: Layout) -> Window:
        context, body, known_speakers, _ = layout
        ids = [self.start]
        rows: list[tuple[int, int, int, int]] = []
        turn = None
        for index, piece in enumerate(context + body, -len(context)):
            if piece.turn != turn:
                ids += self.turn_marker(piece.speaker)[turn is None :]
                turn = piece.turn
            for word, subwords in enumerate(piece.subwords, piece.start):
                if index >= 0:
                    rows.append((word, index, len(ids), len(ids) + len(subwords) - 1))
                ids += subwords
        ids.append(self.separator)
        new = {p.speaker: p.speaker_name or "" for p in body if p.speaker >= known_speakers}
        words, piece_of_word, first, last = np.array(rows, dtype=np.int64).T.copy()
        return Window(
            np.array(ids, dtype=np.int64),
            tuple(body),
            words,
            piece_of_word,
            first,
            last,
            tuple(new.items()),
        )
