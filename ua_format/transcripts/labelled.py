"""Text in which one pattern opens each turn: a name, and perhaps a time, with separators."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from dialcoref.ua_format.chats.marks import marks_at
from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.stamps import DATE, STAMP, TIME, bare
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts import doubts
from dialcoref.ua_format.transcripts.pasted import with_asker
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn, joined_cues

_TITLE_LINES = 8
_MOST_EVEN_SPEAKERS = 6
"""More names than these that come equally often may as well be headings."""
# Each length of name is tried against the spaces after it, so those are possessive and bounded.
_LONGEST_OPENER = 500
_NAME = r"(?P<name>[^\s:\[\]<>][^:\[\]<>\t]{0,59}?)"
_ALONE = rf"(?:#{{1,6}} )?(?:\*\*)?{_NAME}(?:\*\*)?"
_ONLY_TIME = re.compile(STAMP)
_INVISIBLE = str.maketrans("\xa0", " ", "\u200e\u200f\u202a\u202c")


@dataclass(frozen=True)
class _Layout:
    name: str
    opener: re.Pattern[str]
    noise: re.Pattern[str]
    """Lines and turns that nobody said."""
    least_share: float
    """Of the lines, those that must open a turn. Above 0, some name must also come twice."""
    has_cues: bool = False
    is_telling: bool = False
    """No other layout has such lines, however the rest of the file looks."""

    def match(self, line: str) -> re.Match[str] | None:
        match = self.opener.match(line.translate(_INVISIBLE), 0, _LONGEST_OPENER)
        if match and (match.end() == _LONGEST_OPENER or line.startswith("[") and marks_at(line, 0)):
            return None
        if not match or not (name := match.groupdict().get("name")):
            return match
        is_alone = match.end() == len(match.string) and not match[0].endswith(":")
        needs_name = (is_alone and not self.is_telling) or self.least_share
        return match if not needs_name or speakers.is_name(name) else None

    def recognises(self, source: Input) -> bool:
        lines = [
            line
            for line in source.filled[:200]
            if not self.noise.fullmatch(line.translate(_INVISIBLE))
        ]
        matches = [self.match(line) for line in lines]
        first = next((n for n, match in enumerate(matches[:_TITLE_LINES]) if match), None)
        if first is None:
            return False
        others = [line for line, match in zip(lines, matches, strict=True) if not match]
        rivals = speakers.count_turns(others) + sum(map(bool, map(_ONLY_TIME.match, others)))
        if not self.is_telling and 2 * rivals > len(lines) - len(others) + first:
            return False
        names = [match.groupdict().get("name") for match in matches if match]
        if not self.least_share:
            return len(names) > 1 or not first
        is_repeated = len(set(names)) < len(names) or len(names) == len(lines) > 1
        return is_repeated and len(names) >= self.least_share * (len(lines) - first)

    def turns(self, source: Input) -> Iterator[Turn]:
        turn, texts, time = None, list[str](), None
        for line in source.lines:
            text = line.strip().translate(_INVISIBLE)
            if _ONLY_TIME.fullmatch(text) and not (self.is_telling and turn):
                time = text
            elif match := self.match(text):
                fields, said = match.groupdict(), text[match.end() :]
                if turn:
                    yield turn._replace(text="\n".join(texts))
                else:
                    is_asked = speakers.is_bot(fields.get("name", ""))
                    yield from doubts.opening_turn(texts, self.name, source, is_asked)
                turn = Turn(fields.get("name"), "", bare(fields.get("time") or time))
                texts, time = [] if self.noise.fullmatch(said) else [said], None
            elif not (text and self.noise.fullmatch(text)):
                texts.append(line.rstrip().removeprefix("\t"))
        if turn:
            yield turn._replace(text="\n".join(texts))

    def read(self, source: Input) -> list[Dialogue]:
        turns = with_asker(list(self.turns(source)))
        if not (source.is_named or self.is_telling):
            doubts.check_turns(turns, self.name, source)
        return [Dialogue(joined_cues(turns) if self.has_cues else turns)]


def _layout(
    name: str, opener: str, noise: str = "(?!)", least_share: float = 0, **traits: bool
) -> Importer:
    @cache  # Compiling all the patterns at import would slow every command.
    def layout() -> _Layout:
        return _Layout(name, re.compile(opener), re.compile(noise), least_share, **traits)

    return Importer(
        lambda source: layout().recognises(source), lambda source: layout().read(source)
    )


_SENT = rf"\[?(?P<time>{DATE} ?,? +(?:{TIME}|\d\d?\.\d\d))(?:\]| +[-–]) ++"
WHATSAPP = _layout(
    "whatsapp",
    rf"{_SENT}(?P<name>[^:]{{1,60}}): ?",
    rf"{_SENT}[^:]*|<[^<>]*(?:omitted|attached)[^<>]*>|\w+ omitted|null"
    r"|(?:This|You) (?:message was deleted|deleted this message)\.?"
    r"|Messages and calls are end-to-end.*",
    is_telling=True,
)
ZOOM_CHAT = _layout(
    "zoom-chat",
    rf"(?P<time>{STAMP})\s+(?i:from)\s+{_NAME}(?:\s++(?i:to)\s++[^:]{{1,80}}?)?\s*+:\s*",
    is_telling=True,
)
IRC = _layout(
    "irc",
    rf"(?:(?P<time>{STAMP})\s+)?<[ @+%~&]?(?!(?:p|b|i|h\d|li|div|html|head|body|title)>)"
    r"(?P<name>[^\s<>/!?=]{1,40})>\s+",
    rf"(?:{STAMP}\s+)?(?:\*{{1,3}}|-!-|===|-->|<--|---) .*",
    is_telling=True,
)
ZOOM_CAPTIONS = _layout(
    "zoom-captions",
    rf"\[(?P<name>[^\[\]]{{1,80}})\]\s+(?P<time>{TIME})$",
    has_cues=True,
    is_telling=True,
)
NUMBERED_LINES = _layout(
    "numbered-lines",
    rf"#?\d{{1,6}}[.):]?\s+(?:(?P<time>{STAMP})\s+)?{_NAME}\s*+:\s*",
    least_share=0.3,
)
OTTER = _layout(
    "otter",
    rf"{_ALONE}(?:,|\s++[-–—|•·])?\s++(?P<time>{STAMP})$",
    r"Transcribed by .*|.{1,60} (?:started|stopped) transcription",
)
TIME_THEN_NAME = _layout("time-then-name", rf"(?P<time>{STAMP})(?:\s+[-–—|])?\s+{_ALONE}$")
SEPARATED_LINES = _layout(
    "separated-lines",
    rf"(?:(?P<time>{STAMP})(?:\s+[-–—|])?\s+)?\[?{_NAME}(?:\]|\s[-–—|]|\s?[-=]?>>?)\s+",
    least_share=0.5,
)
TIMED_LINES = _layout("timed-lines", rf"(?P<time>{STAMP})\s+(?=\S)", has_cues=True)
_NAMED = _Layout("named-lines", re.compile(rf"{_ALONE}$"), re.compile("(?!)"), 0)


def _names_alone(source: Input) -> Counter[str]:
    """Short lines that open a block and have text after them, if the file starts with one."""
    lines = ["", *(line.strip() for line in source.lines)]
    names = Counter(
        match["name"]
        for before, line in zip(lines, lines[1:-1], strict=False)
        if (match := _NAMED.match(line))
        and (not before or before[-1] in ".?!" or _ONLY_TIME.fullmatch(before))
    )
    opening = (match["name"] for match in map(_NAMED.match, source.filled[:3]) if match)
    return names if any(name in names for name in opening) else Counter()


def _has_names_alone(source: Input) -> bool:
    names = _names_alone(source)
    are_most = len(names) > 1 and speakers.count_turns(source.filled) < names.total()
    return are_most and not doubts.are_headings(list(names.elements()), source)


def _named_lines(source: Input) -> list[Dialogue]:
    names = _names_alone(source)
    most = max(names.values(), default=0)
    is_conversation = most > max(
        1, names.total() // _MOST_EVEN_SPEAKERS
    ) or speakers.is_chatbot_paste(names)
    if not (is_conversation or source.is_named):
        raise FormatError(
            f"{quoted(', '.join(names))} may be speakers or headings. Choose with "
            "--from named-lines or --from prose"
        )
    cast = filter(speakers.is_role, names) if speakers.is_chatbot_paste(names) else names
    known = "|".join(map(re.escape, cast))
    pattern = re.compile(rf"(?:#{{1,6}} )?(?:\*\*)?(?P<name>{known})(?:\*\*)?$")
    return _Layout(_NAMED.name, pattern, _NAMED.noise, 0).read(source)


NAMED_LINES = Importer(_has_names_alone, _named_lines)
PROSE = Importer(lambda _: False, lambda source: [Dialogue([Turn(None, source.text)])])
