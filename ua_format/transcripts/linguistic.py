"""TalkBank's CHAT, and Switchboard's transcripts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn, clock

_MAIN_TIER = re.compile(r"^\*([^:\s]+):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
_BULLET = re.compile(r"\x15(\d{1,12})_\d+\x15")
_CODE = re.compile(
    r"\[[^\[\]]*\]|&[=*~+]\S*|&-?|\(\.+\)|\([\d:.]+\)|(?<!\S)0\S*(?<!\d)|(?<!\S)0(?!\S)|@\w[\w:]*"
    r"|(?<!\S)\+[^\w\s.?!]*|[<>()‡„⌈⌉⌊⌋↑↓ˈ]|(?<=\w):+(?=\w)|\b(?:xxx|yyy|www)\b"
)
# Its marks for disfluencies, overlaps, noises and the ends of units, and coders' remarks.
_SWITCHBOARD_MARK = re.compile(
    r"\{[A-Z]\s|<{1,3}[^<>]*+>+|\*.*|\(\(|\)\)|-?/|[{}\[\]+#]|(?<!\S)--?(?!\S)"
)
_UTTERANCE = re.compile(r"(?:\S{1,30}\s+)?@*([AB])\.\d+(?:\sutt\d+)?:")
_HEADER_LINES = 60


def _utterance(tier: re.Match[str]) -> Turn:
    bullet = _BULLET.search(tier[2])
    words = _CODE.sub("", _BULLET.sub(" ", tier[2])).replace("_", " ").replace("+", " ").split()
    text = re.sub(r" (?=[.?!,])", "", " ".join(words))
    return Turn(
        tier[1],
        text if any(map(str.isalnum, text)) else "",
        bullet and clock(int(bullet[1]) / 1000),
    )


def without_switchboard_marks(text: str) -> str:
    return " ".join(_SWITCHBOARD_MARK.sub(" ", text).split())


def _switchboard(source: Input) -> Iterator[Dialogue]:
    """A header, up to a line of `=`, opens each conversation."""
    conversations: list[list[Turn]] = [[]]
    in_header = True
    for line in source.filled:
        if match := _UTTERANCE.match(line):
            conversations[-1].append(Turn(match[1], line[match.end() :]))
            in_header = False
        elif line.startswith(("FILENAME:", "*x*")) and not in_header:
            conversations.append([])
            in_header = True
        elif not in_header:
            conversations[-1].append(conversations[-1][-1]._replace(text=line))
    for lines in filter(None, conversations):
        yield Dialogue(
            [
                Turn(speaker, " ".join(without_switchboard_marks(line.text) for line in own))
                for speaker, own in groupby(lines, lambda line: line.speaker)
            ]
        )


def _is_switchboard(source: Input) -> bool:
    lines = source.filled[:_HEADER_LINES]
    first = next((n for n, line in enumerate(lines) if _UTTERANCE.match(line)), None)
    if first is None:
        return False
    return lines[first - 1].startswith("====") if first else " utt" in lines[0] or len(lines) > 1


CHA = Importer(
    lambda source: (
        source.filled[0].startswith(("@UTF8", "@Begin", "@Font", "@PID"))
        or bool(re.match(r"\*[A-Z0-9]{2,7}:\t", source.filled[0]))
    ),
    lambda source: [Dialogue(map(_utterance, _MAIN_TIER.finditer(source.text)))],
)
SWITCHBOARD = Importer(_is_switchboard, _switchboard)
