"""WebVTT and SRT, with speakers in voice tags (Teams), before a colon (Zoom) or in brackets."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile

from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.base import one_line
from dialcoref.ua_format.transcripts import doubts
from dialcoref.ua_format.transcripts.cues import TIMING, Cue, plain, read_cues, unrolled
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn, joined_cues

_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?(?:\s|&nbsp;)([^<>]*)>|</v>", re.IGNORECASE)
_BRACKETED = re.compile(r"\[([^\[\]]{1,60})\](:?)\s*")
_CHANGE_OF_SPEAKER = re.compile(r">>+\s*|^[-–—](?![-\d])\s*|(?<=[.?!] )- (?=[A-Z])")
# Subtitles for the deaf put all that is not said in square brackets, or in capitals in round ones.
_SOUND = re.compile(r"\[[^\[\]]{0,200}\]|\([^()a-z\d]{5,200}\)|^\([^()A-Z.?!]{1,60}\)$|[♪♫]")
_ACTION = re.compile(r".* \w+(?:S|ING|LY|ing|ly)")
_UNNAMED = re.compile(
    r"(?:man|woman|boy|girl|child|narrator|reporter|announcer|host|both|all)(?: \d)?"
)
_IN_TURN = ("Speaker 1", "Speaker 2")
_SIGNATURE = re.compile(r"WEBVTT(?:\s|$)", re.IGNORECASE)
_OPENING_LINES = 8


def _voiced(cues: list[Cue]) -> Iterator[Turn]:
    """A voice that is left open goes on into the next cue."""
    speaker = None
    for time, lines in cues:
        first, *pieces = _VOICE.split(" ".join(lines))
        yield Turn(speaker, _SOUND.sub(" ", plain(first)), time)
        for name, text in zip(pieces[::2], pieces[1::2], strict=True):
            speaker = one_line(html.unescape(name or "")) or None
            yield Turn(speaker, _SOUND.sub(" ", plain(text)), time)


def _label(line: str) -> tuple[str, str] | None:
    """What may be a speaker's name, and the rest of the line."""
    if match := _BRACKETED.match(line):
        name, rest = match[1].strip(), line[match.end() :]
        is_sound = not without_marks(f"[{name}]").strip() or _ACTION.fullmatch(name)
        is_name = _UNNAMED.fullmatch(name) or (_is_capitalised(name) and not is_sound)
        return (name, rest) if match[2] or is_name else None
    if (match := speakers.label(line)) and match["name"] and speakers.may_be_name(match["name"]):
        return match["name"], line[match.end() :]
    return None


def _is_capitalised(name: str) -> bool:
    return not name[:1].islower() and speakers.is_name(name)


def _pieces(cues: list[Cue]) -> Iterator[tuple[bool, Turn]]:
    """Each line or part of one, with any name that opens it, and whether a new voice starts it."""
    openings = [_label(plain(lines[0])) for _, lines in cues if lines]
    # Zoom names the speaker of every cue, however that name is spelt.
    are_all_named = 5 * sum(bool(found and found[1]) for found in openings) > 4 * len(openings) > 4
    recurring = Counter(found[0] for found in openings if found and found[1])
    goes_on = False
    for time, lines in cues:
        for number, line in enumerate(lines):
            for is_new, text in enumerate(_CHANGE_OF_SPEAKER.split(plain(line).strip())):
                name, said = _label(text) or ("", text)
                is_marked = is_new or name.isupper() or text.startswith("[")
                is_name = (
                    (are_all_named and not number)
                    or (recurring[name] > 1 and not number)
                    or (text.startswith("[") and name)
                    or (name and _is_capitalised(name) and (is_marked or not (goes_on and number)))
                )
                turn = Turn(name, said, time) if name and is_name else Turn(None, text, time)
                yield bool(is_new), turn._replace(text=_SOUND.sub(" ", turn.text))
                goes_on = text[-1:].isalnum() or text.endswith(",")


def _labelled(cues: list[Cue]) -> Iterator[Turn]:
    """After `>>` or a dash somebody else speaks. Where nobody has a name, two take turns."""
    pieces = list(_pieces(cues))
    marks = [is_new for is_new, piece in pieces if piece.text.strip()]
    take_turns = any(marks[1:]) and not any(piece.speaker for _, piece in pieces)
    speaker, changes, runs = None, 0, list[tuple[int, Turn]]()
    is_due = False
    for is_new, piece in pieces:
        is_due = is_due or is_new
        if piece.speaker:
            speaker, is_due = piece.speaker, False
        if without_marks(piece.text).strip():
            if is_due:
                speaker, changes, is_due = None, changes + bool(runs), False
            who = _IN_TURN[changes % 2] if take_turns else speaker
            runs.append((changes, piece._replace(speaker=who)))
    for _, run in groupby(runs, lambda pair: pair[0]):
        yield from joined_cues(piece for _, piece in run)


def _turns(source: Input) -> Iterator[Turn]:
    cues = list(read_cues(source.lines))
    # A Teams document puts the name on a line of its own.
    firsts = Counter(lines[0] for _, lines in cues if len(lines) > 1)
    if firsts.total() == len(cues) > len(firsts) and all(map(speakers.is_name, firsts)):
        return joined_cues(Turn(lines[0], plain(" ".join(lines[1:])), time) for time, lines in cues)
    cues = unrolled(cues)
    return joined_cues(_voiced(cues)) if _VOICE.search(source.text) else _labelled(cues)


def _read_srt(source: Input) -> list[Dialogue]:
    """Unlike WebVTT it has no header."""
    above = list(takewhile(lambda line: not TIMING.fullmatch(line), source.filled))
    opening = doubts.opening_turn((line for line in above if not line.isdecimal()), "srt", source)
    return [Dialogue([*opening, *_turns(source)])]


WEBVTT = Importer(
    lambda source: bool(_SIGNATURE.match(source.filled[0])),
    lambda source: [Dialogue(_turns(source))],
)
SRT = Importer(lambda source: any(map(TIMING.fullmatch, source.filled[:_OPENING_LINES])), _read_srt)
