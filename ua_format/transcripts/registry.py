"""The importers by name."""

from __future__ import annotations

from dialcoref.ua_format.transcripts import (
    brat,
    chat_exports,
    json_paths,
    labelled,
    linguistic,
    nist,
    pasted,
    slack,
    speech_json,
    subtitles,
    tables,
    tiers,
    webanno,
    wrapped_logs,
)
from dialcoref.ua_format.transcripts.turns import Importer

# Each is tried in this order, the more telling signs first.
JSON_IMPORTERS: dict[str, Importer] = {
    json_paths.NAME: json_paths.BY_PATH,
    "chatgpt": chat_exports.CHATGPT,
    "claude": chat_exports.CLAUDE,
    "telegram": chat_exports.TELEGRAM,
    "messenger": chat_exports.MESSENGER,
    slack.NAME: slack.DAY,
    "qmsum": speech_json.QMSUM,
    "aws-transcribe": speech_json.AWS,
    "deepgram": speech_json.DEEPGRAM,
    "assemblyai": speech_json.ASSEMBLYAI,
    "whisper": speech_json.WHISPER,
    "convokit": speech_json.CONVOKIT,
    "dialogue-list": wrapped_logs.DIALOGUES,
    "message-lines": wrapped_logs.MESSAGE_LINES,
}
COLUMN_IMPORTERS: dict[str, Importer] = {
    "webanno": webanno.WEBANNO,
    "brat": brat.BRAT,
    "ctm": nist.CTM,
    "stm": nist.STM,
}
"""Their rows could be taken for a corpus'."""
TEXT_IMPORTERS: dict[str, Importer] = COLUMN_IMPORTERS | {
    "webvtt": subtitles.WEBVTT,
    "srt": subtitles.SRT,
    "cha": linguistic.CHA,
    "elan": tiers.ELAN,
    "textgrid": tiers.TEXTGRID,
    "switchboard": linguistic.SWITCHBOARD,
    "whatsapp": labelled.WHATSAPP,
    "zoom-chat": labelled.ZOOM_CHAT,
    "zoom-captions": labelled.ZOOM_CAPTIONS,
    "web-chat": pasted.WEB_CHAT,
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
