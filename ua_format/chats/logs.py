"""Reads the messages of any SDK or export, as dictionaries or as the SDK's own objects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import groupby
from typing import Any

from dialcoref.ua_format.chats.messages import ContentPart, Message, build_document
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import FormatError

ChatLog = Iterable[Any] | Mapping[str, Any]
"""Messages, or a request that holds them."""

LOG_KEYS = ("messages", "input", "contents", "conversations")
TEXT_KEYS = ("content", "parts", "value", "text", "message", "utterance")
_NAME_KEYS = ("name", "speaker", "author")
_ROLE_KEYS = ("role", "from", "sender")
_TIME_KEYS = ("time", "timestamp", "created_at", "createdAt")
_ROLES = {
    spelling: role
    for role, spellings in {
        "user": "user human",
        "assistant": "assistant ai model gpt chatbot",
        "system": "system developer",
        "tool": "tool function functioncall observation ipython data remove",
    }.items()
    for spelling in spellings.split()
}
# The Responses API's items that nobody says, and the blocks in which tools answer.
_PLAIN_KEYS = {"role", "name", "content"}
_UNSPOKEN_TYPE = re.compile(
    r"reasoning|compaction|item_reference|mcp_\w+|\w+_(call|output|result|tools|trigger)"
)
_TEXT_TYPES = frozenset({"text", "input_text", "output_text"})
_WITHOUT_TEXT = frozenset(
    {*_NAME_KEYS, *_ROLE_KEYS, *_TIME_KEYS}
    | {"type", "id", "status", "tool_calls", "function_call", "refusal", "audio", "annotations"}
)
_PLAIN = (str, bytes, int, float, list, tuple, type(None))


class MessageError(FormatError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"`{field}`: {cause}")
        self.field = field


def _get(holder: Any, key: str) -> Any:
    value = holder.get(key) if isinstance(holder, Mapping) else getattr(holder, key, None)
    return value.value if isinstance(value, Enum) else value


def _first(holder: Any, keys: Iterable[str]) -> tuple[str, Any]:
    return next(((k, v) for k in keys if (v := _get(holder, k)) is not None), ("", None))


def _label(holder: Any, keys: Iterable[str], field: str) -> str | None:
    key, value = _first(holder, keys)
    if not isinstance(value, _PLAIN):  # As in `"author": {"role": "user"}`.
        value = _first(value, ("role", "name"))[1] or value
    if value is not None and (isinstance(value, bool) or not isinstance(value, str | int)):
        raise MessageError(f"{field}.{key}", "expected a string")
    return None if value is None else str(value)


def _known_role(spelling: str | None) -> str | None:
    """LangChain's classes are spelt `AIMessageChunk` and the like."""
    letters = re.sub(r"[^a-z]", "", (spelling or "").lower())
    return _ROLES.get(letters.removesuffix("chunk").removesuffix("message"))


def _part(part: Any, field: str) -> ContentPart:
    if isinstance(part, str):
        return ContentPart(text=part)
    if isinstance(part, _PLAIN):
        raise MessageError(field, "expected a string or an object")
    kind, text = _get(part, "type"), _get(part, "text")
    if not isinstance(kind, str | None):
        raise MessageError(f"{field}.type", "expected a string")
    if _first(part, ("functionResponse", "function_response", "toolResult"))[0]:
        return ContentPart("tool_result")
    if _get(part, "thought"):
        return ContentPart("thinking")
    if text is None:
        return ContentPart(kind or "other")
    if not isinstance(text, _PLAIN):  # The Assistants API wraps it.
        text = _get(text, "value")
    if not isinstance(text, str):
        raise MessageError(f"{field}.text", "expected a string")
    return ContentPart(kind) if kind and kind not in _TEXT_TYPES else ContentPart(text=text)


def _parts(given: Iterable[Any], field: str) -> list[ContentPart]:
    """Citations cut a sentence into blocks, so a run with any is joined in its first part."""
    read = [(_part(part, f"{field}[{index}]"), part) for index, part in enumerate(given)]
    parts: list[ContentPart] = []
    for is_text, group in groupby(read, lambda pair: pair[0].text is not None):
        run = list(group)
        if is_text and any(_get(raw, "citations") for _, raw in run):
            parts.append(ContentPart(text="".join(part.text or "" for part, _ in run)))
            parts += [ContentPart()] * (len(run) - 1)
        else:
            parts += [part for part, _ in run]
    return parts


def _content(holder: Any, field: str) -> str | list[ContentPart] | None:
    key, content = _first(holder, TEXT_KEYS)
    if content == "" and _get(holder, "parts"):  # Vercel's older messages have both.
        key, content = "parts", _get(holder, "parts")
    if content is None or isinstance(content, str):
        return None if content is None else str(content)
    if isinstance(content, Mapping) and isinstance(content.get("parts"), list):
        key, content = f"{key}.parts", content["parts"]
    if not isinstance(content, list | tuple):
        raise MessageError(f"{field}.{key}", "expected a string or a list of parts")
    return _parts(content, f"{field}.{key}")


def _unwrapped(item: Any) -> tuple[Any, str | None]:
    """A message's fields and its `type`. LangChain stores them one level down."""
    kind = _get(item, "type")
    if kind == "constructor" and isinstance(path := _get(item, "id"), list) and path:
        return _get(item, "kwargs") or {}, str(path[-1])
    data = _get(item, "data")
    is_stored = isinstance(data, Mapping) and "content" in data and _get(item, "content") is None
    return data if is_stored else item, kind if isinstance(kind, str) else None


def _is_plain(item: Any) -> bool:
    """As most are: text, with a known role, a name or both."""
    return (
        type(item) is dict
        and item.keys() <= _PLAIN_KEYS
        and (item["role"] in ("user", "assistant") if "role" in item else "name" in item)
        and type(item.get("content")) is type(item.get("name", "")) is str
    )


def _message(item: Any, field: str) -> Message:
    if _is_plain(item):
        return Message(**item)
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if isinstance(item, _PLAIN):
        raise MessageError(field, 'expected an object such as {"role", "content"}')
    holder, kind = _unwrapped(item)
    spelling, name = _label(holder, _ROLE_KEYS, field), _label(holder, _NAME_KEYS, field)
    role = _known_role(spelling) or spelling or _known_role(kind)
    if not isinstance(_get(holder, "author"), _PLAIN) and (of_author := _known_role(name)):
        role, name = of_author, None
    if role in ("system", "tool") or (not role and _UNSPOKEN_TYPE.fullmatch(kind or "")):
        return Message(role=role or "tool")
    content, has_speaker = _content(holder, field), (role, spelling, name) != (None, None, None)
    unknown: Iterable[Any] = ()
    if content is None and isinstance(holder, Mapping) and holder.keys().isdisjoint(TEXT_KEYS):
        unknown = holder.keys() - _WITHOUT_TEXT
    is_bare = _get(holder, "content") is not None and kind in (None, "message", "text")
    if unknown or not (has_speaker or is_bare):
        raise MessageError(
            field,
            "this is no known shape of message. Give `role` or `name`, and the text as `content`",
        )
    if (
        isinstance(content, list)
        and content
        and all(p.type.endswith("tool_result") for p in content)
    ):
        return Message(role="tool")
    time = _first(holder, _TIME_KEYS)[1]
    return Message(role=role, name=name, content=content, time=None if time is None else str(time))


def log_in(request: Mapping[str, Any]) -> tuple[str, Any]:
    """The name and value of a request's list of messages."""
    key, log = _first(request, LOG_KEYS)
    if not key:
        raise MessageError("messages", "it is missing")
    # The Responses API and Gemini take a lone string as the user's message.
    is_prompt = isinstance(log, str) and key in ("input", "contents")
    return key, [{"role": "user", "content": log}] if is_prompt else log


def parse_messages(log: ChatLog) -> list[Message]:
    """One for each item, so that indices hold. System and tool messages lose their text here."""
    key, items = log_in(log) if isinstance(log, Mapping) else ("messages", log)
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise MessageError(key, "expected a list of messages")
    return [_message(item, f"{key}[{index}]") for index, item in enumerate(items)]


def from_messages(messages: ChatLog, *, id: str = UNTITLED) -> Document:
    """The document of a chat log. It remembers each word's offsets."""
    return build_document(id, parse_messages(messages))
