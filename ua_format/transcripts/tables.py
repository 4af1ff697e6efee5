"""CSV and TSV with a turn a row, whatever the separator."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.corpora.stamps import STAMP
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts import doubts
from dialcoref.ua_format.transcripts.linguistic import without_switchboard_marks
from dialcoref.ua_format.transcripts.turns import (
    Dialogue,
    Importer,
    Input,
    Turn,
    joined_cues,
    oldest_first,
)

# In order of preference, and as `_key` spells them.
_HEADINGS = {
    "speaker": """speaker speakername speakerlabel speakerid caller participant who character author
    sender username name role from user talker person""".split(),
    "text": """text utterance transcript transcription content message said speech sentence dialogue
    dialog words body line unit""".split(),
    "time": "time timestamp start starttime begintime begin starttimesec datetime date".split(),
    "end": "end endtime endtimesec stop".split(),
    "id": """conversationid conversationno dialogueid dialogid convid chatid sessionid meetingid
    conversation documentid document""".split(),
}
_SEPARATORS = "\t,;|"
_SUFFIXES = (".csv", ".tsv")
_TITLE_ROWS, _SAMPLE_ROWS = 12, 50
_NUMBER_OR_TIME = re.compile(rf"[\d.,#]*|{STAMP}")
_HEADING = re.compile(r"[\w-]*(?: \w+)?")
_LONGEST_NAME = 40
_HINT = "Name them with --speaker-column and --text-column, by heading or by number"

Row = tuple[int, list[str]]


class _Plan(NamedTuple):
    separator: str
    first_row: int
    width: int
    columns: dict[str, int]
    headings: Sequence[str] = ()


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    """Those with any text. Tools that write tabs often do not quote, so a quote may be text."""
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        fed = (line + "\n" for line in lines)
        reader = csv.reader(
            fed, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
        )
        rows, line = [], 1
        try:
            for cells in reader:
                if any(cell.strip("-:| \xa0") for cell in cells):
                    rows.append((line, cells))
                line = reader.line_num + 1
            return rows
        except csv.Error as error:
            if separator not in "\t|" or quoting == csv.QUOTE_NONE:
                raise FormatError(f"a quoted cell is broken or too long ({error})", line) from None
    raise AssertionError


def _opening_rows(source: Input, separator: str) -> list[list[str]]:
    reader = csv.reader(source.filled[:_SAMPLE_ROWS], delimiter=separator, skipinitialspace=True)
    try:
        return [row for row in reader if any(cell.strip("-:| \xa0") for cell in row)]
    except csv.Error:
        return []


def _is_title(source: Input, rows: list[list[str]]) -> bool:
    """Else the table below these rows is only a part of a text."""
    lines = [" ".join(row).strip() for row in rows]
    is_table = source.suffix in _SUFFIXES or any(source.columns) or source.is_named
    return is_table or speakers.title_length(lines) == len(lines)


def _by_headings(source: Input, row: list[str]) -> dict[str, int]:
    keys, found = list(map(_key, row)), {}
    for kind, usual in _HEADINGS.items():
        chosen = getattr(source.columns, kind, None)
        if name := next((n for n in ([_key(chosen)] if chosen else usual) if n in keys), None):
            found[kind] = keys.index(name)
    return found


def _with_headings(source: Input) -> _Plan | None:
    for separator in _SEPARATORS:
        rows = _opening_rows(source, separator)
        for number, row in enumerate(rows[:_TITLE_ROWS]):
            found = _by_headings(source, row)
            is_named = source.columns.text or source.suffix in _SUFFIXES
            fits_next = any(len(next_row) == len(row) for next_row in rows[number + 1 : number + 2])
            is_plain = fits_next and all(map(_HEADING.fullmatch, row))
            is_lone = number == 0 and source.suffix in _SUFFIXES and separator == ","
            is_wide = len(row) > 1 and (len(found) > 1 or is_named or is_plain)
            has_text = "text" in found and (is_wide or is_lone)
            if has_text and _is_title(source, rows[:number]):
                return _Plan(separator, number + 1, len(row), found, row)
    return None


def _headings_without_text(source: Input) -> list[str] | None:
    for separator in _SEPARATORS:
        rows = _opening_rows(source, separator)
        for number, (row, below) in enumerate(pairwise(rows[:_TITLE_ROWS])):
            known = _by_headings(source, row)
            least = 1 if source.suffix in _SUFFIXES and number == 0 else 2
            is_plain = (
                all(_HEADING.fullmatch(cell.strip()) for cell in row)
                and len(row) == len(below) >= least
            )
            if (
                is_plain
                and _is_title(source, rows[:number])
                and ("speaker" in known or len(known) > 1)
                and not _by_headings(source, below)
            ):
                return row
    return None


def _grid(source: Input) -> tuple[str, int, list[list[str]]] | None:
    """The separator, the rows of title, and the rows, if all have the same several cells."""
    is_table = source.suffix in _SUFFIXES or any(source.columns)
    for separator in _SEPARATORS if is_table else "\t|":
        rows = _opening_rows(source, separator)
        title = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
        body = rows[title:]
        is_even = len({len(row) for row in body}) == 1
        is_labelled = is_even and (
            body[0][0].endswith(":") or speakers.count_turns(row[0] for row in body) == len(body)
        )
        is_few = (separator == "|" and len(body) < 2) or not _is_title(source, rows[:title])
        if len(body) > title and is_even and (is_table or not (is_labelled or is_few)):
            return separator, title, body
    return None


def _has_acts(columns: list[list[str]], wordy: list[int]) -> bool:
    """As the dialogue act corpora have it: the speaker, the text, and then tags."""
    tags = (cell for column in columns[2:] for cell in column)
    has_text = len(columns) > 2 and any(" " in cell for cell in columns[1])
    return has_text and 0 in wordy and all(len(tag.split()) < 2 for tag in tags)


def _by_contents(source: Input) -> _Plan:
    if not (grid := _grid(source)):
        raise FormatError(f"no row names a speaker and a text column. {_HINT}", 1)
    separator, title, rows = grid
    first_row = quoted(separator.join(rows[0]), 80)
    width, cells = (
        len(rows[0]),
        [[cell.strip() for cell in column] for column in zip(*rows, strict=True)],
    )
    numeric = [
        n
        for n, column in enumerate(cells)
        if all(map(_NUMBER_OR_TIME.fullmatch, column[1:] or column))
    ]
    wordy = sorted(set(range(width)) - set(numeric), key=lambda n: mean(map(len, cells[n])))
    found = dict(zip(("speaker", "text"), wordy, strict=True)) if len(wordy) == 2 else {}
    if separator == "|" and _has_acts(cells, wordy):
        found = {"speaker": 0, "text": 1}
    for kind, chosen in source.columns._asdict().items():
        if chosen and not (chosen.isdecimal() and 1 <= int(chosen) <= width):
            raise FormatError(
                f"there is no column {quoted(chosen)} in {first_row}",
                title + 1,
            )
        if chosen:
            found[kind] = int(chosen) - 1
    has_headings = any(not _NUMBER_OR_TIME.fullmatch(cells[n][0]) for n in numeric)
    if len(found) == 2:
        names, texts = cells[found["speaker"]], cells[found["text"]]
        has_headings |= names[0] not in names[1:] and bool(re.fullmatch(r"[\w ]{1,20}", texts[0]))
    if len(found) < 2 or (
        not all(source.columns)
        and (has_headings or max(map(len, cells[found["speaker"]])) > _LONGEST_NAME)
    ):
        raise FormatError(
            f"cannot tell the speaker and the text among {first_row}. {_HINT}",
            title + 1,
        )
    if times := [n for n in numeric if ":" in cells[n][-1]]:
        found["time"] = times[0]
    return _Plan(separator, title + has_headings, width, found)


def _plan(source: Input) -> _Plan:
    if not (plan := _with_headings(source)):
        if not source.columns.text and (headings := _headings_without_text(source)):
            listed = quoted(", ".join(headings), 120)
            raise FormatError(
                f"cannot tell the text among {listed}. Name it with --text-column",
                doubts.line_of(headings[0], source),
            )
        return _by_contents(source)
    keys, chosen = set(map(_key, plan.headings)), source.columns.speaker
    if {"entity", "confidence", "start"} <= keys:
        raise FormatError("this is a table of mentions, which is only written", 1)
    if "speaker" not in plan.columns:
        if chosen and chosen.isdecimal() and 1 <= int(chosen) <= plan.width:
            plan.columns["speaker"] = int(chosen) - 1
        elif chosen or len(plan.columns) < plan.width:
            listed = quoted(", ".join(plan.headings), 120)
            raise FormatError(
                f"cannot tell the speaker among {listed}. Name it with --speaker-column",
                plan.first_row,
            )
    return plan


def _turns(source: Input, plan: _Plan) -> Iterator[tuple[str, Turn]]:
    is_switchboard = "acttag" in map(_key, plan.headings)
    speaker, id = "", ""
    for line, cells in _rows(source.lines, plan.separator)[plan.first_row :]:
        while len(cells) > plan.width and not cells[-1].strip():
            cells.pop()
        if len(cells) > plan.width:
            if plan.columns["text"] != plan.width - 1:
                raise FormatError(
                    f"{len(cells)} cells where {plan.width} are expected; "
                    f"a text that holds {plan.separator!r} needs quotes",
                    line,
                )
            cells[plan.width - 1 :] = [(plan.separator + " ").join(cells[plan.width - 1 :])]
        if cells == plan.headings:
            continue
        row = {kind: cells[n].strip() for kind, n in plan.columns.items() if n < len(cells)}
        speaker, id = row.get("speaker", "").removesuffix(":") or speaker, row.get("id") or id
        text = row.get("text", "")
        if is_switchboard:
            text = without_switchboard_marks(text)
        yield id, Turn(speaker or None, text, row.get("time") or None)


def _read(source: Input) -> Iterator[Dialogue]:
    plan, by_id = _plan(source), dict[str, list[Turn]]()
    for id, turn in _turns(source, plan):
        by_id.setdefault(id, []).append(turn)
    named = (
        plan.headings[plan.columns["speaker"]]
        if plan.headings and "speaker" in plan.columns
        else ""
    )
    texts = (turn.text for turns in by_id.values() for turn in turns)
    if by_id and not source.columns.text and all(map(_NUMBER_OR_TIME.fullmatch, texts)):
        raise FormatError("the column of the text holds no words. Name another with --text-column")
    for id, turns in by_id.items():
        if not (plan.headings or source.is_named or source.columns.speaker):
            doubts.check_speakers(turns, _HINT)
        turns = oldest_first(turns)
        yield Dialogue(
            joined_cues(turns) if "end" in plan.columns else turns, id, _key(named) == "role"
        )


def _recognises(source: Input) -> bool:
    is_named = source.suffix in _SUFFIXES and any(s in source.text for s in _SEPARATORS)
    signs = (_with_headings, _grid, _headings_without_text)
    return any(source.columns) or is_named or any(sign(source) for sign in signs)


CSV = Importer(_recognises, _read)
