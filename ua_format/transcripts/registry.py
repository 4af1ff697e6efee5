"""The importers by name, and their dialogues as documents."""

from __future__ import annotations

import json
from collections.abc import Iterator

from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.transcripts import labelled, linguistic, subtitles, tables, tool_json
from dialcoref.ua_format.transcripts.turns import Importer, Input

# Each is tried in this order, the more telling signs first.
JSON_IMPORTERS: dict[str, Importer] = {
    "chatgpt": tool_json.CHATGPT,
    "claude": tool_json.CLAUDE,
    "slack": tool_json.SLACK,
    "whisper": tool_json.WHISPER,
    "convokit": tool_json.CONVOKIT,
    "dialogue-list": tool_json.DIALOGUES,
    "message-lines": tool_json.MESSAGE_LINES,
}
TEXT_IMPORTERS: dict[str, Importer] = {
    "webvtt": subtitles.WEBVTT,
    "srt": subtitles.SRT,
    "cha": linguistic.CHA,
    "elan": linguistic.ELAN,
    "whatsapp": labelled.WHATSAPP,
    "zoom-chat": labelled.ZOOM_CHAT,
    "web-chat": labelled.WEB_CHAT,
    "irc": labelled.IRC,
    "csv": tables.CSV,
    "otter": labelled.OTTER,
    "time-then-name": labelled.TIME_THEN_NAME,
    "numbered-lines": labelled.NUMBERED_LINES,
    "named-lines": labelled.NAMED_LINES,
}
FALLBACK_IMPORTERS: dict[str, Importer] = {
    "separated-lines": labelled.SEPARATED_LINES,
    "timed-lines": labelled.TIMED_LINES,
    "prose": labelled.PROSE,
}
"""For text that is no `Name: text` transcript."""
IMPORTERS = JSON_IMPORTERS | TEXT_IMPORTERS | FALLBACK_IMPORTERS


def recognised(source: Input, importers: dict[str, Importer]) -> str | None:
    return next((name for name, importer in importers.items() if importer.recognises(source)), None)


def imported_lines(name: str, source: Input) -> Iterator[str]:
    """The file as JSON Lines."""
    dialogues = list(IMPORTERS[name].read(source))
    if not any(dialogue.get("messages", True) for dialogue in dialogues):
        raise FormatError(f"read as {name}, the file has no turn. Name its layout with --from")
    return (json.dumps(dialogue, ensure_ascii=False) + "\n" for dialogue in dialogues)
