"""A guess at a layout must account for the file. These are the signs that it does not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.stamps import DATE, STAMP
from dialcoref.ua_format.errors import UnknownFormatError, quoted
from dialcoref.ua_format.transcripts.turns import Input, Turn

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 200
_FIELD = (
    r"(?i:speaker|text|role|content|utterance|message|author|sender|from|to|cc|id|type|start|end"
    r"|time|timestamp|date|name|version|value|dialogue|format|style)"
)
_MARKUP = re.compile(
    r"^<[\w?!/|]|<\|\w|</\w+>|\[/[A-Za-z]+\]|__[a-z]+__ |^\\[a-z]+[{\[]|^\{\d+\}|\+\+\+\$"
    r"|[\[{(,]\s*[\"']\w+[\"']\s*:"
)
_PRECISE_TIME = r"\d:\d\d(?::\d\d|[.,]\d+)"
# What nobody says or types into a chat.
_MACHINE = re.compile(
    rf"{_MARKUP.pattern}|^\W?\d?{_PRECISE_TIME}|{_PRECISE_TIME}\W*$|^(?=[\[(]){STAMP}"
    rf"|^(?:\w+,? )?{DATE}(?:,? +{STAMP})?$|\d\.\d+(?:[\s;|]+|,)\d+\.\d|\S\t+\S|\|.*\||^\S+\|\S"
    r"|\S {3,}\S.* {3,}\S|(?:,[^ ,]*){2},[^\d ]|^[\w.]+ ?= ?\S|(?:[{}]|\);)$|^\[+[\w .]+\]+$"
    rf"|^(?:- )?{_FIELD}:|^[^\W\d][\w.]*[_-][\w.-]*\d\S*\s|^[^\W\d]+\d+\s+[^\s:]|^>>\s*\w"
)
# What prose has on few of its lines: times, cells, numbers, markup, settings or JSON.
_STRUCTURED = re.compile(
    rf"{STAMP}\s*\S|.*{STAMP}\W*$|\W?{DATE}|.*\S\t+\S|\d+\s|<[\w?!/]|[\w.]+ ?= ?\S"
    r'|[\w ]*\w[,;][A-Za-z"]|[\[{]*\s*"[^"]*":'
)
_NAME = r"(?:(?i:mrs?|ms|dr)\. )?[^\W\d][\w'’-]{0,24}(?: [A-Z\d][\w'’-]{0,24}){0,2}"
# A name in a style that no importer knows: "Q. Why", "- Ann: Hi", "(Ann) Hi", "ANN Hi".
_OPENER = re.compile(
    rf"(?:\d+[.)]?\s+)?(?:[^\w\s]{{1,4}} ?)?(?:(?P<name>{_NAME})(?: said| says| wrote)?"
    r"(?: ?[(\[][^()\[\]]{1,30}[)\]])?(?:[.;:>)\]}*_=|~]+\s|\s*[-–—=>:|/~»→]+\s|\s{2,}|[—;|])"
    r"|(?P<capitals>[A-Z]{2,}[A-Z\d_]*)\s)\s*\S"
)
_INTERJECTIONS = frozenset("yes no yeah ok okay oh well right sure thanks mr mrs ms dr st".split())
_ODD_NAME = re.compile(
    rf"(?:- )?{_FIELD}$|.*(?:\d[.:,]\d|[|=;<>]|\d\s+\d)|.*[,\[].*\d|.* [a-z]+[.?!]$"
)
_SERIAL_NAME = re.compile(r".*\d{3}|\W*\d+\W|(?i:line|turn|utt|seg|item|row|cue|msg|message)\D*\d")
_MANY_TURNS, _OWN_SPEAKER_SHARE = 6, 0.85


def line_of(text: str, source: Input) -> int | None:
    return next((number for number, line in enumerate(source.lines, 1) if text in line), None)


def _sample(lines: Iterable[str]) -> Iterator[str]:
    """The first lines that hold words, outside Markdown's code and tables."""
    in_code, left = False, _SAMPLE_LINES
    for line in lines:
        if line.count("```") % 2:
            in_code = not in_code
        elif not (in_code or line.startswith("|")) and (
            text := without_marks(line[:_SAMPLE_CHARACTERS]).strip()
        ):
            yield text
            if not (left := left - 1):
                return


def _unknown_labels(lines: Sequence[str]) -> list[str]:
    """The lines that open with a name, if a few names take turns in opening most of them."""
    openers = {
        number: name
        for number, match in enumerate(map(_OPENER.match, lines))
        if match and speakers.may_be_name(name := match["name"] or match["capitals"])
        if name.lower() not in _INTERJECTIONS
    }
    alone = {
        n: line
        for n, line in enumerate(lines[:-1])
        if not line[0].islower() and speakers.is_name(line)
    }
    for found, least_share in ((openers, 0.5), (alone, 0.25)):
        recurring = [name for name, count in Counter(found.values()).items() if count > 1]
        cast = set(found.values())
        is_small = len(cast) > 1 and recurring and 3 * len(cast) <= 2 * len(found) + 1
        if is_small and len(found) >= least_share * len(lines):
            return [lines[number] for number in found]
    return []


def check_prose(source: Input) -> None:
    whole = [line[:_SAMPLE_CHARACTERS] for line in source.filled[:_SAMPLE_LINES]]
    structured, lines = list(filter(_STRUCTURED.match, whole)), list(_sample(source.filled))
    odd = [line for line in lines if _MACHINE.search(line) or _STRUCTURED.match(line)]
    if whole[0].startswith("<") or len(structured) > max(1, len(whole) // 4):
        odd = structured or whole
    elif len(odd) < max(2, len(lines) / 2) and not all(map(_MARKUP.search, lines)):
        odd = []
    cause = "its lines look like columns, times or markup"
    if not odd and (odd := _unknown_labels(lines)):
        cause = "its lines seem to name speakers"
    if odd:
        raise UnknownFormatError(
            f"this is no known layout, and {cause}: {quoted(odd[0])}. Name one with --from, or "
            "read it as text without speakers with --from prose",
            line_of(odd[0], source),
        )


def check_speakers(turns: Sequence[Turn], advice: str) -> None:
    names = [turn.speaker for turn in turns if turn.speaker]
    cast = list(dict.fromkeys(names))
    are_serial = len(names) > 1 and all(map(_SERIAL_NAME.match, cast))
    if len(cast) >= _OWN_SPEAKER_SHARE * len(names) and (len(names) >= _MANY_TURNS or are_serial):
        cause = "nearly every turn would have a speaker of its own"
    elif 2 * sum(bool(_ODD_NAME.match(name)) for name in cast) >= len(cast) > 1:
        cause = "its speakers would look like fields, times or columns"
    else:
        return
    raise UnknownFormatError(f"{cause}: {', '.join(map(quoted, cast[:3]))}. {advice}")


def check_turns(turns: Sequence[Turn], layout: str, source: Input) -> None:
    """A chatbot's answers may hold anything."""
    names = [turn.speaker for turn in turns if turn.speaker]
    if speakers.is_chatbot_paste(names):
        return
    advice = f"Read it so with --from {layout}, or as text without speakers with --from prose"
    check_speakers(turns, advice)
    said = [list(_sample(turn.text.split("\n"))) for turn in turns[:_SAMPLE_LINES]]
    odd = [list(filter(_MACHINE.search, lines)) for lines in said]
    found = [line for lines in odd for line in lines]
    share = len(found) / max(1, sum(map(len, said))) if len(found) > 1 else 0
    is_usual = share > (0.2 if 2 * sum(map(bool, odd)) > len(said) else 0.6)
    unlabelled = [line for lines in said for line in lines[bool(names) :]]
    if is_usual:
        cause = f"most turns would hold columns, times or markup: {quoted(found[0])}"
    elif len(unlabelled) > len(names) and (found := _unknown_labels(unlabelled)):
        cause = f"speakers seem to be named within the turns: {quoted(found[0])}"
    else:
        return
    raise UnknownFormatError(f"read as {layout}, {cause}. {advice}", line_of(found[0], source))
