"""A guess at a layout must account for the file. These are the signs that it does not."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.base import is_comment
from dialcoref.ua_format.corpora.stamps import DATE, STAMP
from dialcoref.ua_format.errors import FormatError, UnknownFormatError, quoted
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
# What nobody says or types into a chat.
_MACHINE = re.compile(
    "|".join(
        [
            _MARKUP.pattern,
            # Times and dates.
            rf"\d:\d\d(?::\d\d|[.,]\d\d)|^(?=[\[(]){STAMP}|(?=[\[(]){STAMP}$",
            rf"^(?:\w+,? )?{DATE}(?:,? +{STAMP})?$|^\W?\d[\d ./-]{{6,}}:\d\d",
            # Cells.
            r"\d\.\d+(?:[\s;|]+|,)\d+\.\d|\S\t+\S|\|.*\||^\S+\|\S|\| ?\S+$",
            r"\S {3,}\S.* {3,}\S|(?:,[^ ,]*){2},[^\d ]|^\W?[\"'][^\"']*[\"'][,;] ?[\"']",
            # Settings and code.
            rf"^[\w.]+ ?= ?\S|(?:[{{}}]|\);)$|^\[+[\w .]+\]+$|^(?:- )?{_FIELD}:|^\\[a-z]+\s",
            # Ids, and captions' changes of speaker.
            r"^[^\W\d][\w.]*[_-][\w.-]*\d\S*\s|^[^\W\d]+\d+\s+[^\s:]|^>>\s*\w",
        ]
    )
)
_COUNTER = re.compile(r"(?i:turn|line|segment|cue)? ?#?\d+")
# What prose has on few of its lines: times, cells, numbers, markup, settings or JSON.
_STRUCTURED = re.compile(
    rf"{STAMP}\s*\S|.*{STAMP}\W*$|\W?{DATE}|.*\S\t+\S|\d+\s|<[\w?!/]|[\w.]+ ?= ?\S"
    r'|[\w ]*\w[,;][A-Za-z"]|[\[{]*\s*"[^"]*":'
)
_NAME = r"(?:(?i:mrs?|ms|dr)\. )?[^\W\d][\w'’-]{0,24}(?: [A-Z\d][\w'’-]{0,24}){0,2}"
_SENTENCE = (
    r"(?:I|You|We|He|She|It|They|The|That|This|There|My|Your|Wh[a-z]+|How|Do|Does|Did|Is|Are|Can"
    r"|Yes|Yeah|No|Oh|Ok|Okay|Well|So|And|But|Hi|Hello|Thanks?|Good)\b"
)
# Names in styles that no importer knows: "Q. Why", "(Ann) Hi", "ANN hi", "Ann Who", "Hi. - Ann".
_NAMING = [
    re.compile(
        rf"(?:#?\d+[.)]?\s+)?(?:[^\w\s]{{1,4}} ?)?(?:(?P<name>{_NAME})(?: said| says| wrote)?"
        r"(?: ?[(\[][^()\[\]]{1,30}[)\]])?(?:[.;:>)\]}*_=|~]+\s|\s*[-–—=>:|/~»→]+\s|\s{2,}|[—;|])"
        r"|(?P<capitals>[A-Z]{2,}[A-Z\d_]*)\s)\s*\S"
    ),
    re.compile(
        rf"[\W\d]*+(?!{_SENTENCE})(?P<name>[^\W\d][\w-]*+(?: [A-Z]\w+)??)"
        rf"[\s\d]+{_SENTENCE}"
    ),
    re.compile(rf".*[.?!]\s+(?:[-–—~]+ ?|[(\[])(?P<name>{_NAME})[)\]]?$"),
]
_DECORATED = re.compile(r"\W*+(?P<name>[^\W\d][\w .'’-]*?)(?: said| says| wrote)?[^\w.?!,;]*$")
_INTERJECTIONS = frozenset(
    """yes no yeah ok okay oh well right sure thanks mr mrs ms dr st then now later today yesterday
    maybe sometimes also first next""".split()
)
_ODD_NAME = re.compile(
    rf"(?:- )?{_FIELD}$|\d+\s+\w|[AP]M,|.* wrote$"
    r"|.*(?:\d[.:,/]\d|[|=;<>]|\d\s+\d)|.*[,\[].*\d|.* [a-z]+[.?!]$"
)
_NEVER_PROSE = frozenset(".srt .vtt .sbv .ass .eaf .textgrid .stm .ctm .cha .utt .xml".split())
_SERIAL_NAME = re.compile(r".*\d{3}|\W*\d+\W|(?i:line|turn|utt|seg|item|row|cue|msg|message)\D*\d")
_ANYONE = ("speaker", "spk", "participant", "student", "p", "s")
_ONE_OFF_SHARE, _SECTION_WORDS = 0.75, 60
_MANY_TURNS, _OWN_SPEAKER_SHARE = 6, 0.85


def line_of(text: str, source: Input) -> int | None:
    return next((number for number, line in enumerate(source.lines, 1) if text in line), None)


def opening_turn(
    above: Iterable[str], layout: str, source: Input, is_asked: bool = False
) -> Iterator[Turn]:
    """What stands above the first turn is a title, or a chatbot's question, or must not be lost."""
    lines = [text for line in above if (text := line.strip())]
    title = len(list(takewhile(is_comment, lines))) if is_asked else speakers.title_length(lines)
    if said := lines[title:]:
        if not (source.is_named or is_asked):
            raise FormatError(
                f"read as {layout}, nobody says {quoted(said[0])}, above the first turn. "
                f"Keep it as a turn without a speaker with --from {layout}",
                line_of(said[0], source),
            )
        yield Turn(None, "\n".join(said))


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


def _names(style: re.Pattern[str], lines: Sequence[str]) -> dict[int, str]:
    found = {
        n: match[match.lastgroup or 0] for n, match in enumerate(map(style.match, lines)) if match
    }
    return {
        number: name
        for number, name in found.items()
        if speakers.may_be_name(name) and name.lower() not in _INTERJECTIONS
    }


def _unknown_labels(lines: Sequence[str]) -> list[str]:
    """The lines that hold a name, if a few names take turns on many of them."""
    decorated = _names(_DECORATED, lines).items()
    alone = {n: name for n, name in decorated if not name[0].islower() and speakers.is_name(name)}
    for found, least_share in (*((_names(style, lines), 0.5) for style in _NAMING), (alone, 0.25)):
        cast = set(found.values())
        take_turns = 1 < len(cast) < len(found) and 3 * len(cast) <= 2 * len(found) + 1
        if take_turns and len(found) >= least_share * len(lines):
            return [lines[number] for number in found]
    return []


def _are_numbered(cast: Sequence[str]) -> bool:
    """As "Ann 1", "Bob 2" and "Ann 3" are, and "Speaker 1" and "Speaker 2" are not."""
    numbers = [int(match[0]) for name in cast if (match := re.search(r"\d+", name))]
    stems = {re.sub(r"[\W\d_]", "", name).lower() for name in cast}
    count_up = len(numbers) == len(cast) > 2 and numbers == sorted(set(numbers))
    return count_up and (
        stems == {""} or (1 < len(stems) < len(cast) and stems.isdisjoint(_ANYONE))
    )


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
    if not odd and source.suffix in _NEVER_PROSE:
        cause, odd = f"no {source.suffix} file starts so", whole
    if odd:
        raise UnknownFormatError(
            f"this is no known layout, and {cause}: {quoted(odd[0])}. Name one with --from, or "
            "read it as text without speakers with --from prose",
            line_of(odd[0], source),
        )


def _hardly_recur(names: Sequence[str]) -> bool:
    return len(set(names)) > _ONE_OFF_SHARE * len(names)


def are_headings(names: Sequence[str], source: Input) -> bool:
    """Of lines that might each name a speaker, in a text that is long for so few."""
    is_long = len(source.text.split()) > _SECTION_WORDS * len(names)
    return (
        len(names) > 3 and is_long and _hardly_recur(names) and not speakers.is_chatbot_paste(names)
    )


def is_article(turns: Sequence[Turn], source: Input) -> bool:
    """A colon in its title, or a "Definitions:" further down, makes no transcript of a text."""
    names = [turn.speaker for turn in turns if turn.speaker]
    if 3 * len(names) >= len(source.filled) or any(map(speakers.is_role, names)):
        return False
    name, opening = turns[0].speaker, turns[0].text.partition("\n")[0]
    is_title = name is None or "," in name or len(name.split()) > 3
    words = [word for word in opening.split() if len(word) > 3]
    is_subtitle = (
        len(words) > 1
        and not opening.endswith((".", "?", "!"))
        and all(word[0].isupper() for word in words)
    )
    return _hardly_recur(names) and (is_title or is_subtitle)


def check_speakers(turns: Sequence[Turn], advice: str) -> None:
    names = [turn.speaker for turn in turns if turn.speaker]
    cast = [name[:_SAMPLE_CHARACTERS] for name in dict.fromkeys(names)]
    are_serial = _are_numbered(cast) or (len(names) > 1 and all(map(_SERIAL_NAME.match, cast)))
    if len(cast) >= _OWN_SPEAKER_SHARE * len(names) and (len(names) >= _MANY_TURNS or are_serial):
        cause = "nearly every turn would have a speaker of its own"
    elif len(names) > 1 and 2 * sum(bool(_ODD_NAME.match(name)) for name in cast) >= len(cast):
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
    odd = [
        [*filter(_MACHINE.search, lines), *filter(_COUNTER.fullmatch, lines[1:])] for lines in said
    ]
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
