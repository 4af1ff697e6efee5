"""brat's standoff format with its annotation: the `.ann` file, and the `.txt` beside it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from dialcoref.ua_format.corpora.base import BYTE_ORDER_MARK
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts import standoff
from dialcoref.ua_format.transcripts.standoff import Arc, Mark, plain
from dialcoref.ua_format.transcripts.standoff_text import Text, check_length
from dialcoref.ua_format.transcripts.turns import Importer, Input

_OPENING_LINES = 20
_OFFSETS = r"\d{1,9} \d{1,9}"
_SPAN = re.compile(rf"(T\S*)\t(\S+) ({_OFFSETS}(?:; ?{_OFFSETS})*+)(?:\t(.*))?")
_RELATION = re.compile(r"R\S*\t(\S+) [^\s:]+:(\S+) [^\s:]+:(\S+)\s*")
_EQUIVALENCE = re.compile(r"\*\t(\S+) (.+)")
_ATTRIBUTE = re.compile(r"[AM]\S*\t(\S+) (\S+)(?: (\S.*?))?\s*")
_EVENT = re.compile(r"(E\S*)\t[^\s:]+:(\S+).*")
_NOT_READ = re.compile(r"[#N]\S*\t.*|\s*")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_BLANK = re.compile(r"\s")


def from_utf16(text: str) -> Callable[[int], int]:
    """Turns an offset in UTF-16 units into code points."""
    ends = [match.end() + before for before, match in enumerate(_TWO_UNITS.finditer(text), 1)]
    return lambda offset: offset - bisect_right(ends, offset)


def _parsed(lines: Sequence[str]) -> tuple[dict[str, Mark], list[Arc], dict[str, str]]:
    """The third is the words that each span says it covers."""
    marks, shown, arcs = dict[str, Mark](), dict[str, str](), list[Arc]()
    attributes, triggers = [], {}
    for number, line in enumerate(lines, 1):
        if span := _SPAN.fullmatch(line):
            if span[1] in marks:
                raise FormatError(f"the id {quoted(span[1])} is used twice", number)
            numbers = list(map(int, re.findall(r"\d+", span[3])))
            pieces = tuple(zip(numbers[::2], numbers[1::2], strict=True))
            marks[span[1]] = Mark(pieces, frozenset({plain(span[2])}), number)
            shown[span[1]] = span[4] or ""
        elif relation := _RELATION.fullmatch(line):
            arcs.append(Arc(relation[1], relation[2], relation[3], number))
        elif group := _EQUIVALENCE.fullmatch(line):
            arcs += (Arc(group[1], *pair, number) for pair in pairwise(group[2].split()))
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes.append(attribute.groups())
        elif event := _EVENT.fullmatch(line):
            triggers[event[1]] = event[2]
        elif not _NOT_READ.fullmatch(line):
            raise FormatError(
                f"this is no line of brat's, whose cells are tabs: {quoted(line)}", number
            )
    for name, id, value in attributes:
        if (mark := marks.get(id)) and plain(name) == "type" and value:
            marks[id] = mark._replace(type=value)
        elif mark:
            marks[id] = mark._replace(labels=mark.labels | {plain(value or name)})
    # An event is read as the words that trigger it.
    arcs = [Arc(label, triggers.get(a, a), triggers.get(b, b), line) for label, a, b, line in arcs]
    return marks, arcs, shown


def _fits(mark: Mark, shown: str, text: str) -> bool:
    """Editors drop a space at the end of a line."""
    if sum(end - start for start, end in mark.pieces) > len(shown) + 1:
        return False
    covered = " ".join(text[start:end] for start, end in mark.pieces)
    return _BLANK.sub(" ", covered).rstrip() == _BLANK.sub(" ", shown).rstrip()


def _placed(
    marks: dict[str, Mark], shown: dict[str, str], text: str
) -> tuple[str, dict[str, Mark]]:
    """The text and the marks in code points, by the way of counting under which all marks fit.

    INCEpTION counts UTF-16 units. An editor may have added a byte-order mark, or carriage returns.
    """
    bare, misfits = text.removeprefix(BYTE_ORDER_MARK), []
    readings = [(bare, 0), (bare.replace("\r\n", "\n"), 0), (bare, len(text) - len(bare))]
    for content, shift in dict.fromkeys(readings):
        for count in (int, from_utf16(content)):
            counted = {
                id: m._replace(
                    pieces=tuple((count(s - shift), count(e - shift)) for s, e in m.pieces)
                )
                for id, m in marks.items()
            }
            misfit = next(
                (id for id, m in counted.items() if not _fits(m, shown[id], content)), None
            )
            if misfit is None:
                return content, counted
            misfits.append((marks[misfit].line, shown[misfit]))
    line, words = max(misfits)
    raise FormatError(f"the .txt file does not have {quoted(words)} at these offsets", line)


def _read(source: Input) -> Iterator[Document]:
    if (text := source.beside and source.beside(".txt")) is None:
        raise FormatError("brat's annotation needs its text: the .txt file of the same name")
    check_length(re.finditer(r"\S+", text), source.max_words)
    check_length((line for line in source.lines if line[:1] == "T"), source.max_words)
    marks, arcs, shown = _parsed(source.lines)
    content, marks = _placed(marks, shown, text)
    return standoff.read(Text(content), marks, arcs, source.max_words)


BRAT = Importer(lambda source: any(map(_SPAN.fullmatch, source.filled[:_OPENING_LINES])), _read)
