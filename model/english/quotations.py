"""Which words are quoted, and so not the speaker's own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialcoref.ua_format.document import Span

_CLOSERS = {'"': '"”', "“": '”"', "„": '“”"', "«": "»", "``": "''", "‘": "’'"}
_BEFORE_SPEECH = frozenset(", : said says say asked asks wrote writes replied like goes".split())


def quoted_words(words: Sequence[str], sentences: Iterable[tuple[int, Span]]) -> set[int]:
    """Each sentence comes with its turn. A mark that its turn does not close quotes nothing."""
    quoted: set[int] = set()
    closers, opened, open_turn = "", 0, None
    for turn, (start, end) in sentences:
        for at, word in enumerate(words[start:end], start):
            if word[:1].isalnum():
                continue
            if turn == open_turn:
                if word in closers:
                    quoted.update(range(opened + 1, at))
                    open_turn = None
            elif word in _CLOSERS and not (
                word == '"' and at > start and words[at - 1].isdecimal()
            ):
                closers, opened, open_turn = _CLOSERS[word], at, turn
            elif word == "'" and (at == start or words[at - 1].lower() in _BEFORE_SPEECH):
                closers, opened, open_turn = "'’", at, turn
    return quoted
