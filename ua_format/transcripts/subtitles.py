"""WebVTT and SRT, with speakers in voice tags (Teams) or before a colon (Zoom)."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterator

from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.stamps import TIME
from dialcoref.ua_format.transcripts.turns import (
    Dialogue,
    Importer,
    Input,
    Turn,
    dialogue,
    joined_cues,
)

_TIMING = re.compile(rf"({TIME})[ \t]*-->[ \t]*{TIME}(?:[ \t]+\w+:\S+)*")
_IDENTIFIER = re.compile(r"\d+|[\w/-]*\d[\w/-]*")
_VOICE = re.compile(r"<v(?:\.[\w.]+)?[ \t]+([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:[biucv]|lang|ruby|rt|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)
_BRACKETED_NAME = re.compile(r"\[([^\[\]]{1,60})\]:?[ \t]+(?=\S)")
_CHANGE_OF_SPEAKER = re.compile(r"(?:>>|-)[ \t]*(?=[^\d\s])")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)\b")
_OPENING_LINES = 8


def _cues(source: Input) -> Iterator[tuple[str, list[str]]]:
    """Each cue's start and lines. Empty lines may be missing or doubled."""
    lines, texts, in_note = [line.strip() for line in source.lines], list[str](), False
    time = None
    for number, line in enumerate(lines):
        after_gap = number > 0 and not lines[number - 1]
        if timing := _TIMING.fullmatch(line):
            if texts and (_IDENTIFIER.fullmatch(texts[-1]) or _stands_alone(lines, number, texts)):
                texts.pop()
            if time:
                yield time, texts
            time, texts, in_note = timing[1], [], False
        elif line:
            in_note = bool(_NOT_A_CUE.match(line)) if after_gap else in_note
            texts += [line] * (not in_note)
    if time:
        yield time, texts


def _stands_alone(lines: list[str], timing: int, texts: list[str]) -> bool:
    """As a cue's name does, between an empty line and its timing."""
    return len(texts) > 1 and lines[timing - 1] == texts[-1] and not lines[timing - 2]


def _label(line: str) -> tuple[str, str] | None:
    if match := _BRACKETED_NAME.match(line):
        return match[1], line[match.end() :]
    if (match := speakers.label(line)) and speakers.may_be_name(match["name"]):
        return match["name"], line[match.end() :]
    return None


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub("", text))


def _turns(source: Input) -> Iterator[Turn]:
    cues, speaker = list(_cues(source)), None
    if _VOICE.search(source.text):
        for time, lines in cues:
            unvoiced, *voiced = _VOICE.split(" ".join(lines))
            yield Turn(speaker, _plain(unvoiced), time)
            for speaker, text in zip(map(html.unescape, voiced[::2]), voiced[1::2], strict=True):
                yield Turn(speaker, _plain(text), time)
        return
    # A Teams document puts the name on a line of its own.
    firsts = Counter(lines[0] for _, lines in cues if len(lines) > 1)
    names_alone = firsts.total() == len(cues) > len(firsts) and all(map(speakers.is_name, firsts))
    for time, lines in cues:
        if names_alone:
            speaker, *lines = lines
        for line in map(_plain, lines):
            if change := _CHANGE_OF_SPEAKER.match(line):
                line = line[change.end() :]
            speaker, line = (not names_alone and _label(line)) or (speaker, line)
            yield Turn(speaker, line, time)


def _read(source: Input) -> list[Dialogue]:
    return [dialogue(joined_cues(_turns(source)))]


WEBVTT = Importer(lambda source: source.filled[0].upper().startswith("WEBVTT"), _read)
SRT = Importer(lambda source: any(map(_TIMING.fullmatch, source.filled[:_OPENING_LINES])), _read)
