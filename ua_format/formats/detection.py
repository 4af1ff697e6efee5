"""Tells a file's format from its first lines."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dialcoref.ua_format.errors import UnknownFormatError, quoted
from dialcoref.ua_format.formats import (
    base,
    chat_json,
    conll2012,
    conll_ua,
    corefud,
    jsonl,
    transcript,
)

LINES_NEEDED = 200
_NUMBERED_ROW = re.compile(r"\d+(?:[-.]\d+)?[ \t]+\S")
_CONLL_2012_ROW = re.compile(r"\S+[ \t]+\d+[ \t]+\d+[ \t]+\S")
_CONLLU_COLUMNS = 10
_TITLE_LINES = 3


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


def detect(lines: Sequence[str], or_prose: bool = False) -> str:
    texts = [(number, text) for number, text in enumerate(map(base.content, lines), 1) if text]
    comments = [text for _, text in texts if text.startswith("#")]
    body = [(number, text) for number, text in texts if not text.startswith("#")]
    header = [text for number, text in texts if not body or number < body[0][0]]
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
    line, first = body[0]
    if first.startswith("{"):
        one_a_line = first.endswith("}") or (len(body) > 1 and body[1][1].startswith("{"))
        return jsonl.NAME if one_a_line and not first.endswith("[") else chat_json.NAME
    if re.match(r"\[\s*(\{|\]|$)", first):
        is_line = first.endswith("]") and len(body) > 1
        return jsonl.NAME if is_line else chat_json.NAME
    rows = [text for _, text in body]
    numbered = [row for row in rows if _NUMBERED_ROW.match(row)]
    opens_like_a_row = (_NUMBERED_ROW.match(first) and first.split()[1] != ":") or "\t_\t" in first
    if opens_like_a_row and 2 * len(numbered) > len(rows):
        return _column_format(comments, numbered)
    if _CONLL_2012_ROW.match(first) and not transcript.label(first):
        return conll2012.NAME
    has_speakers = any(map(transcript.label, rows[:_TITLE_LINES])) and not first.startswith("<")
    if has_speakers or or_prose:
        return transcript.NAME
    raise UnknownFormatError(
        f"not CoNLL-UA, CoNLL-U, CoNLL-2012, JSON or a `Name: text` transcript: {quoted(first)}",
        line,
    )
