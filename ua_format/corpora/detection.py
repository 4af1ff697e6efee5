"""Tells a file's format from its first lines, for the formats that are read as a stream."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from dialcoref.ua_format.chats.logs import LOG_KEYS
from dialcoref.ua_format.corpora import (
    base,
    chat_json,
    conll2012,
    conll_ua,
    corefud,
    jsonl,
    speakers,
    transcript,
)
from dialcoref.ua_format.errors import UnknownFormatError

LINES_NEEDED = 200
_NUMBERED_ROW = re.compile(r"\d+(?:[-.]\d+)?[ \t]+\S")
_CONLL_2012_ROW = re.compile(r"\S+[ \t]+\d+[ \t]+\d+[ \t]+\S+(?:$|.*[ \t][-*(\d|)]+(?:[ \t]|$))")
_CONLLU_COLUMNS = 10


def _column_format(comments: Sequence[str], rows: Sequence[str]) -> str:
    keys = {base.comment(text)[0] for text in comments}
    if any("(EntityID=" in row for row in rows):
        return conll_ua.NAME
    if "global.entity" in keys or any(re.search(r"[\s|]Entity=", row) for row in rows):
        return corefud.NAME
    widths = {len(row.split("\t") if "\t" in row else row.split()) for row in rows}
    numbers = [row.split()[0] for row in rows]
    restarts = numbers.count("1") > 1 + sum(map(base.is_newdoc, comments[1:]))
    is_conllu = max(widths) <= _CONLLU_COLUMNS and (restarts or widths == {_CONLLU_COLUMNS})
    return corefud.NAME if is_conllu else conll_ua.NAME


def _is_row_of_one_word(row: str) -> bool:
    """Not a numbered line of a transcript."""
    cells = row.split()
    is_tagged = len(cells) == row.count("\t") + 1 >= _CONLLU_COLUMNS - 2
    return len(cells) == 2 or "_" in cells[2:] or "Entity" in cells[-1] or is_tagged


def json_format(lines: Sequence[str]) -> str | None:
    """For a file that starts like JSON, from its lines that are not empty."""
    first = lines[0]
    if first.startswith("{"):
        one_a_line = first.endswith("}") or (len(lines) > 1 and lines[1].startswith("{"))
        return jsonl.NAME if one_a_line and not first.endswith("[") else chat_json.NAME
    if re.match(r"\[\s*(\{|\]|$)", first):
        return jsonl.NAME if first.endswith("]") and len(lines) > 1 else chat_json.NAME
    return None


def _holds_a_dialogue(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        value = json.loads(line)
        log = (
            next((value[key] for key in LOG_KEYS if key in value), None)
            if isinstance(value, dict)
            else value
        )
        return isinstance(log, list) and not any(isinstance(m, dict) and "ts" in m for m in log[:1])
    return False


def detect(lines: Sequence[str]) -> str | None:
    """None if it takes the whole file to tell."""
    texts = [text for text in map(base.content, lines) if text]
    comments, body = (
        [t for t in texts if base.is_comment(t)],
        [t for t in texts if not base.is_comment(t)],
    )
    header = texts[: texts.index(body[0])] if body else texts
    if any(map(conll2012.opens_document, header)):
        return conll2012.NAME
    if any(base.comment(text)[0] == "global.columns" and "IDENTITY" in text for text in header):
        return conll_ua.NAME
    if any(base.comment(text) == ("entities", "inline") for text in header):
        return transcript.NAME
    if not body:
        if any(base.comment(text)[0] == "global.entity" for text in header):
            return corefud.NAME
        raise UnknownFormatError("the file is empty" if not texts else "the file has only comments")
    first = body[0]
    if json_format(body) == jsonl.NAME and _holds_a_dialogue(first):
        return jsonl.NAME
    rows = [row for row in body if _NUMBERED_ROW.match(row) and _is_row_of_one_word(row)]
    opens_like_a_row = (_NUMBERED_ROW.match(first) and first.split()[1] != ":") or "\t_\t" in first
    if opens_like_a_row and 2 * len(rows) > len(body):
        return _column_format(comments, rows)
    if _CONLL_2012_ROW.match(first) and not speakers.label(first):
        return conll2012.NAME
    return transcript.NAME if any(map(base.is_newdoc, header)) else None
