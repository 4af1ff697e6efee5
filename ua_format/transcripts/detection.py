"""Tells a file's layout: from its first lines if it is read as a stream, else from all of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from dialcoref.ua_format.chats.logs import log_in, parse_messages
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
from dialcoref.ua_format.errors import FormatError, UnknownFormatError
from dialcoref.ua_format.transcripts import doubts, json_paths, registry
from dialcoref.ua_format.transcripts.turns import Importer, Input, Turn, is_newest_first

LINES_NEEDED = 200
_NUMBERED_ROW = re.compile(r"\d+(?:[-.]\d+)?[ \t]+\S")
_CONLL_2012_ROW = re.compile(r"\S+[ \t]+\d+[ \t]+\d+[ \t]+\S+(?:$|.*[ \t][-*(\d|)]+(?:[ \t]|$))")
_CONLLU_COLUMNS = 10
_TITLE_LINES = 10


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


def _json_format(lines: Sequence[str]) -> str | None:
    """For a file that starts like JSON, from its lines that are not empty."""
    first = lines[0]
    if first.startswith("{"):
        one_a_line = first.endswith("}") or (len(lines) > 1 and lines[1].startswith("{"))
        return jsonl.NAME if one_a_line and not first.endswith("[") else chat_json.NAME
    if re.match(r"\[\s*(\{|\]|$)", first):
        return jsonl.NAME if first.endswith("]") and len(lines) > 1 else chat_json.NAME
    return None


def _recognised(source: Input, importers: dict[str, Importer]) -> str | None:
    return next((name for name, importer in importers.items() if importer.recognises(source)), None)


def _fault_as_chat_log(log: Any) -> str | None:
    """Why this JSON cannot be read as it is, or would be misread."""
    request = log if isinstance(log, dict) else {"messages": log}
    try:
        messages = parse_messages(request)
    except FormatError as error:
        return error.cause
    if not any(message.speaker for message in messages):
        if json_paths.likely_speaker(log_in(request)[1]):
            return "no message has a known field for its speaker"
    elif len(messages) > 2 and is_newest_first([message.time for message in messages]):
        return "its messages are listed newest first"
    return None


def _opens_json_lines(first: str) -> bool:
    line = Input([first])
    is_export = _recognised(line, registry.JSON_IMPORTERS)
    return line.json is not None and not is_export and not _fault_as_chat_log(line.json)


def _json_layout(source: Input, format: str) -> str:
    layout = _recognised(source, registry.JSON_IMPORTERS) or format
    if source.json is None and format == jsonl.NAME and not _opens_json_lines(source.filled[0]):
        for number, line in enumerate(source.lines, 1):  # The broken line is the cause.
            jsonl.load([base.content(line) or "{}"], number)
    if source.json is None or layout not in (format, "dialogue-list", "message-lines"):
        return layout
    is_several = layout == "dialogue-list" or (layout == jsonl.NAME and len(source.filled) > 1)
    first = source.json[0] if is_several and isinstance(source.json, list) else source.json
    if (fault := _fault_as_chat_log(first)) and any(source.columns):
        return json_paths.NAME  # It says what is wrong with the paths.
    if fault and (advice := json_paths.advice(source.json)):
        raise FormatError(f"{fault}. {advice}", doubts.line_of(source.filled[0], source))
    return layout


def _checked_transcript(source: Input) -> str:
    turns = [Turn(message.name, message.text) for message in transcript.messages_in(source.lines)]
    has_speakers = any(turn.speaker for turn in turns)
    if has_speakers and not doubts.is_article(turns, source):
        doubts.check_turns(turns, transcript.NAME, source)
        return transcript.NAME
    doubts.check_prose(source)
    return "prose" if has_speakers else transcript.NAME


def layout_of_whole(source: Input) -> str:
    """For what `streamed_format` leaves open."""
    if source.filled[0].startswith("```") and source.filled[-1] == "```":
        raise FormatError("the whole file is in a code fence; remove the lines with ```", 1)
    body = list(dropwhile(lambda line: line.startswith("//"), source.filled))
    if body and len(body) < len(source.filled) and _json_format(body):
        raise FormatError("JSON has no comments; remove the lines that start with //", 1)
    if format := _json_format(source.filled) or (source.json is not None and chat_json.NAME):
        return _json_layout(source, format)
    if name := _recognised(source, registry.TEXT_IMPORTERS):
        return name
    # Markup, too, can have a colon on its first line.
    if speakers.count_turns(source.filled[:_TITLE_LINES]) > source.filled[0].startswith("<"):
        return _checked_transcript(source)
    if name := _recognised(source, registry.FALLBACK_IMPORTERS):
        return name
    sample = [line[:200] for line in source.filled[:LINES_NEEDED]]
    if speakers.count_turns(sample) > max(2, len(sample) // 4):
        return _checked_transcript(source)
    doubts.check_prose(source)
    return "prose"


def streamed_format(lines: Sequence[str]) -> str | None:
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
    if _recognised(Input(texts), registry.COLUMN_IMPORTERS):
        return None
    if _json_format(body) == jsonl.NAME and _opens_json_lines(first):
        return jsonl.NAME
    rows = [row for row in body if _NUMBERED_ROW.match(row) and _is_row_of_one_word(row)]
    opens_like_a_row = (_NUMBERED_ROW.match(first) and first.split()[1] != ":") or "\t_\t" in first
    if opens_like_a_row and 2 * len(rows) > len(body):
        return _column_format(comments, rows)
    if _CONLL_2012_ROW.match(first) and not speakers.label(first):
        return conll2012.NAME
    return transcript.NAME if any(map(base.is_newdoc, header)) else None
