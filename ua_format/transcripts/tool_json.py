"""The JSON that other tools export: speech recognisers, ConvoKit, Slack, ChatGPT and Claude."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from dialcoref.ua_format.chats.logs import LOG_KEYS
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.transcripts.turns import (
    Dialogue,
    Importer,
    Input,
    Turn,
    clock,
    dialogue,
    joined_cues,
)

_SEGMENT_KEYS = (
    "segments",
    "utterances",
    "audio_segments",
    "chunks",
    "transcription",
    "turns",
    "transcript",
    "dialogue",
    "dialog",
)
_SPEAKER_KEYS = ("speaker", "speaker_label", "speaker_name", "speaker_id", "user", "role", "name")
_TEXT_KEYS = ("text", "transcript", "utterance", "content")
_ID_KEYS = ("conversation_id", "root", "dialogue_id", "dialog_id")
_SLACK_MARK = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_SLACK_SPOKEN = (None, "bot_message", "thread_broadcast", "me_message", "file_share")


def _objects(value: Any) -> list[dict[str, Any]]:
    """A list of objects, or a lone object as one."""
    items = value if isinstance(value, list) else [value]
    return items if items and all(isinstance(item, dict) for item in items) else []


def _pick(item: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _moment(seconds: Any) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(float(seconds), UTC).isoformat(timespec="seconds")


def _with_distinct_ids(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    seen: Counter[str] = Counter()
    for found in dialogues:
        if id := found.get("id"):
            seen[id] += 1
            found["id"] = id if seen[id] == 1 else f"{id} ({seen[id]})"
        yield found


def _importer(
    name: str,
    fits: Callable[[dict[str, Any]], object],
    read: Callable[[list[Any]], Iterable[Dialogue]],
) -> Importer:
    def recognises(source: Input) -> bool:
        return any(map(fits, _objects(source.json)[:1]))

    def checked(source: Input) -> list[Dialogue]:
        try:
            if not recognises(source):
                raise ValueError("its first item lacks the usual fields")
            return list(_with_distinct_ids(read(_objects(source.json))))
        except (
            LookupError,
            TypeError,
            AttributeError,
            ValueError,
            OverflowError,
            OSError,
        ) as error:
            cause = (
                f"the field {error} is missing"
                if isinstance(error, KeyError)
                else "a field is not as expected"
            )
            raise FormatError(f"this is not a whole {name}: {cause}") from None

    return Importer(recognises, checked)


def _segments(item: dict[str, Any]) -> list[dict[str, Any]]:
    for holder in (item, *_objects(item.get("results"))[:1]):
        for key in _SEGMENT_KEYS:
            if isinstance(holder.get(key), list) and (found := _objects(holder[key])):
                return found if _pick(found[0], _TEXT_KEYS) is not None else []
    return []


def _cue(segment: dict[str, Any]) -> Turn:
    speaker, start = (
        _pick(segment, _SPEAKER_KEYS),
        _pick(segment, ("start", "start_time", "time", "timestamp")),
    )
    start = start[0] if isinstance(start, list) else start
    time = clock(start) if isinstance(start, float) else None if start is None else str(start)
    return Turn(None if speaker is None else str(speaker), _pick(segment, _TEXT_KEYS) or "", time)


def _recognised_speech(segments: list[dict[str, Any]], id: Any = None) -> Dialogue:
    are_cues = any(
        "end" in segment or "end_time" in segment or "speaker" not in segment
        for segment in segments[:1]
    )
    cues = list(map(_cue, segments))
    return dialogue(joined_cues(cues) if are_cues and cues[0].time else cues, id)


def _whisper(items: list[Any]) -> Iterator[Dialogue]:
    if not _segments(items[0]):
        yield _recognised_speech(items)
        return
    for item in items:
        segments = _segments(item)
        if "segments" in item:  # These count in seconds, whole or not.
            segments = [
                s | {"start": float(s["start"])} if isinstance(s.get("start"), int) else s
                for s in segments
            ]
        yield _recognised_speech(segments, _pick(item, ("id", *_ID_KEYS)))


def _utterances(items: list[Any]) -> Iterator[Dialogue]:
    by_id: dict[Any, list[Turn]] = {}
    for item in items:
        by_id.setdefault(_pick(item, _ID_KEYS), []).append(_cue(item))
    return (dialogue(turns, id) for id, turns in by_id.items())


def _slack(items: list[Any]) -> list[Dialogue]:
    items = items[0].get("messages", items)
    profiles = {item["user"]: item["user_profile"] for item in items if "user_profile" in item}
    names = {
        id: profile.get("real_name") or profile.get("name") or id
        for id, profile in profiles.items()
    }

    def unmarked(mark: re.Match[str]) -> str:
        sign, target, shown = mark.groups()
        return str(shown or (names.get(target, target) if sign == "@" else target))

    def turn(item: dict[str, Any]) -> Turn:
        speaker = names.get(item.get("user")) or _pick(item, ("username", "user", "bot_id"))
        return Turn(
            speaker,
            html.unescape(_SLACK_MARK.sub(unmarked, item.get("text", ""))),
            _moment(item["ts"]),
        )

    spoken = (item for item in items if item.get("subtype") in _SLACK_SPOKEN)
    return [dialogue(map(turn, sorted(spoken, key=lambda item: float(item["ts"]))))]


def _is_slack(item: dict[str, Any]) -> bool:
    first = (_objects(item.get("messages")) or [item])[0]
    return "ts" in first and "type" in first


def _chatgpt(items: list[Any]) -> Iterator[Dialogue]:
    """Of the tree of edited and regenerated messages, the branch that was shown last."""
    for item in items:
        nodes, turns = dict(item["mapping"]), []
        node = nodes.pop(item.get("current_node") or next(reversed(nodes)))
        while node:
            message = node.get("message") or {}
            role, content = message.get("author", {}).get("role"), message.get("content", {})
            is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
            if (
                role in ("user", "assistant")
                and message.get("recipient", "all") == "all"
                and not is_hidden
            ):
                text = "\n".join(
                    part for part in content.get("parts") or () if isinstance(part, str)
                )
                turns.append(Turn(role, text, _moment(message.get("create_time"))))
            node = nodes.pop(node.get("parent"), None)
        yield dialogue(reversed(turns), item.get("title"))


def _claude(items: list[Any]) -> Iterator[Dialogue]:
    def turn(message: dict[str, Any]) -> Turn:
        blocks = [b["text"] for b in message.get("content") or () if b.get("type") == "text"]
        speaker = "user" if message["sender"] == "human" else message["sender"]
        return Turn(speaker, "\n".join(blocks) or message["text"], message.get("created_at"))

    return (
        dialogue(map(turn, item["chat_messages"]), item.get("name") or item.get("uuid"))
        for item in items
    )


def _is_whisper(item: dict[str, Any]) -> bool:
    is_cue = {"text", "start", "end"} <= item.keys()
    return is_cue or (item.keys().isdisjoint(LOG_KEYS) and bool(_segments(item)))


def _has_log(item: dict[str, Any]) -> bool:
    return any(isinstance(item.get(key), list) for key in LOG_KEYS)


WHISPER = _importer("list of segments", _is_whisper, _whisper)
CONVOKIT = _importer(
    "list of utterances",
    lambda item: (
        "text" in item
        and _pick(item, _SPEAKER_KEYS) is not None
        and (_pick(item, _ID_KEYS) is not None or "user" in item)
    ),
    _utterances,
)
SLACK = _importer("Slack export", _is_slack, _slack)
CHATGPT = _importer("ChatGPT export", lambda item: "mapping" in item, _chatgpt)
CLAUDE = _importer("Claude export", lambda item: "chat_messages" in item, _claude)
DIALOGUES = Importer(
    lambda source: isinstance(source.json, list) and any(map(_has_log, _objects(source.json)[:1])),
    lambda source: _objects(source.json),
)
MESSAGE_LINES = Importer(
    lambda source: (
        len(source.filled) > 1 and source.filled[0][-1] == "}" and bool(_objects(source.json))
    ),
    lambda source: [{"messages": _objects(source.json)}],
)
