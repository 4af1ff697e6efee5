"""Chat logs in a JSON list, and one log with a message on each line. All their fields are kept."""

from __future__ import annotations

from typing import Any

from dialcoref.ua_format.chats.logs import LOG_KEYS
from dialcoref.ua_format.transcripts.json_items import objects
from dialcoref.ua_format.transcripts.turns import Importer, Input


def has_log(item: dict[str, Any]) -> bool:
    return any(isinstance(item.get(key), list) for key in LOG_KEYS)


def _is_list_of_logs(source: Input) -> bool:
    return source.filled[0].startswith("[") and any(map(has_log, objects(source.json)[:1]))


def _has_message_lines(source: Input) -> bool:
    is_by_line = len(source.filled) > 1 and source.filled[0].endswith("}")
    return is_by_line and any(not has_log(first) for first in objects(source.json)[:1])


DIALOGUES = Importer(_is_list_of_logs, lambda source: objects(source.json))
MESSAGE_LINES = Importer(_has_message_lines, lambda source: [{"messages": objects(source.json)}])
