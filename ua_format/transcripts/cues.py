"""The cues of WebVTT and SRT: which lines are their text, and which of those are new."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from dialcoref.ua_format.corpora.stamps import TIME
from dialcoref.ua_format.errors import FormatError, quoted

TIMING = re.compile(rf"({TIME})[ \t]*-->[ \t]*{TIME}(?:[ \t]+\w+:\S+)*")

_BROKEN_TIMING = re.compile(r"\d[\d:.,]*\s*-+>")
_IDENTIFIER = re.compile(r"(?=\D*\d)[\w/-]+")
_NOT_A_CUE = re.compile(r"NOTE(?:\s|$)|(?:STYLE|REGION)$")
_TAG = re.compile(
    r"<rt>[^<>]*|</?(?:[biucv]|lang|ruby|rt|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)
_ROLLING_LINES = 4


class Cue(NamedTuple):
    time: str
    lines: list[str]


def plain(text: str) -> str:
    return html.unescape(_TAG.sub("", text))


def _follows(line: str, identifier: str | None) -> bool:
    """Whether it is the next of a series of identifiers, and not a year that ends a cue."""
    if not (identifier and _IDENTIFIER.fullmatch(line)):
        return False
    if identifier.isdecimal() and len(identifier) < 10:
        return line.lstrip("0") == str(int(identifier) + 1)
    return not line.isdecimal() and line[:3] == identifier[:3]


def read_cues(source_lines: list[str]) -> Iterator[Cue]:
    """An identifier is between an empty line and a timing. Empty lines may be lost or doubled."""
    lines = ["", "", *(line.strip() for line in source_lines)]
    cue, identifier, in_note = Cue("", []), None, False
    for number, line in enumerate(lines):
        if timing := TIMING.fullmatch(line):
            last = cue.lines[-1] if cue.lines else ""
            stands_alone = last and lines[number - 1] == last and not lines[number - 2]
            is_first = not cue.time and _IDENTIFIER.fullmatch(last)
            is_named = stands_alone or is_first or _follows(last, identifier)
            identifier = cue.lines.pop() if is_named else None
            if cue.time:
                yield cue
            cue, in_note = Cue(timing[1], []), False
        elif _BROKEN_TIMING.match(line):
            raise FormatError(f"{quoted(line)} is no cue's start and end", number - 1)
        elif line:
            in_note = in_note if lines[number - 1] else bool(_NOT_A_CUE.match(line))
            cue.lines.extend([line] * (not in_note))
    if cue.time:
        yield cue


def _repeated_words(before: list[list[str]], now: list[str]) -> int:
    """How many words at a cue's start are the last lines of the cue before."""
    for first in range(max(0, len(before) - _ROLLING_LINES), len(before)):
        shown = [word for line in before[first:] for word in line]
        if now[: len(shown)] == shown:
            return len(shown)
    return 0


def unrolled(cues: list[Cue]) -> list[Cue]:
    """Live captions show a line again while the next one comes. In others, a repeat was said."""
    shown = [[plain(line).split() for line in cue.lines] for cue in cues]
    words = [[word for line in lines for word in line] for lines in shown]
    repeats = list(map(_repeated_words, [[], *shown], words))
    grows = any(0 < repeat < len(own) for repeat, own in zip(repeats, words, strict=True))
    has_word_times = any("<c>" in line for cue in cues for line in cue.lines)
    if not (grows or has_word_times) or 2 * sum(map(bool, repeats)) < len(cues) - 1:
        return cues
    fresh = []
    for cue, lines, repeat in zip(cues, shown, repeats, strict=True):
        kept = []
        for line, own in zip(cue.lines, lines, strict=True):
            kept.append(html.escape(" ".join(own[repeat:])) if repeat > 0 else line)
            repeat -= len(own)
        fresh.append(Cue(cue.time, list(filter(None, kept))))
    return fresh
