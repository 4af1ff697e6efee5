"""Finds the messages in what a caller holds: a list, a request, or a framework's own object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from dialcoref.ua_format.chats import roles
from dialcoref.ua_format.chats.fields import PLAIN, first, get
from dialcoref.ua_format.chats.fields import MessageError as MessageError
from dialcoref.ua_format.chats.messages import Message, build_document
from dialcoref.ua_format.chats.shapes import TEXT_KEYS as TEXT_KEYS
from dialcoref.ua_format.chats.shapes import read_message
from dialcoref.ua_format.document import UNTITLED, Document

ChatLog = Iterable[Any] | Mapping[str, Any]
"""Messages, or a request that holds them."""

LOG_KEYS = ("messages", "chat_history", "input", "contents", "conversations", "events", "steps")
_HISTORY_KEYS = ("chat_history", "history")
_TURN_KEYS = ("input", "question", "query", "message")
REQUEST_KEYS = tuple(dict.fromkeys((*LOG_KEYS, *_HISTORY_KEYS, *_TURN_KEYS)))
"""All that is read of a request."""
_PART_TYPES = (None, "text", "image", "audio", "video", "document")

_Item = tuple[str, Any]
"""A message's field, and the message."""


def _said(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": content}


def _listed(key: str, log: Any) -> Iterator[_Item]:
    """One at a time, since a field's name takes far more room than a short item does."""
    if callable(to_messages := getattr(log, "to_messages", None)):  # LangChain's prompt values.
        log = to_messages()
    # A Pydantic model can be iterated, but gives its fields.
    is_one = isinstance(log, str | bytes | Mapping) or hasattr(log, "model_dump")
    if is_one or not isinstance(log, Iterable):
        raise MessageError(key, "expected a list of messages")
    return ((f"{key}[{index}]", item) for index, item in enumerate(log))


def _is_part(item: Any) -> bool:
    if isinstance(item, PLAIN):
        return isinstance(item, str)
    is_message = first(item, ("role", "name", "speaker", "author", "from", "sender", "content"))[0]
    return get(item, "type") in _PART_TYPES and not is_message and get(item, "parts") is None


def _prompt(key: str, prompt: Any) -> Iterable[_Item]:
    """Messages; or the user's one message, as a string, an object or its parts."""
    if isinstance(prompt, str):
        return [(key, _said("user", prompt))]
    is_one = isinstance(prompt, Mapping) or hasattr(prompt, "model_dump")
    is_one = is_one and not get(prompt, "to_messages")
    items = iter([(key, prompt)]) if is_one else _listed(key, prompt)
    opening = list(islice(items, 1))
    if opening and _is_part(opening[0][1]):
        return [(key, _said("user", [item for _, item in chain(opening, items)]))]
    return chain(opening, items)


def _history(key: str, history: Any) -> Iterator[_Item]:
    """As LangChain reads it: a string is the user's, and a pair without a role is an exchange."""
    for field, item in _listed(key, history or ()):
        is_pair = isinstance(item, list | tuple) and len(item) == 2
        if isinstance(item, str):
            yield field, _said("user", item)
        elif is_pair and isinstance(item[0], str) and not roles.is_role(item[0]):
            yield from ((field, _said("user", item[0])), (field, _said("assistant", item[1])))
        else:
            yield field, item


def _items_in(request: Any) -> tuple[str, Iterable[_Item]]:
    key, log = first(request, LOG_KEYS)
    (history_key, history), (turn_key, turn) = (
        first(request, keys) for keys in (_HISTORY_KEYS, _TURN_KEYS)
    )
    if key == "chat_history" or (key in ("", "input") and history_key and turn_key):
        asked = _prompt(turn_key, turn) if turn_key else []
        return history_key, chain(_history(history_key, history), asked)
    if not key:
        raise MessageError("messages", "it is missing")
    items = _prompt(key, log) if key in ("input", "contents") else _listed(key, log)
    steps = get(request, "steps")
    if key == "input" and isinstance(steps, list):  # A Gemini interaction may repeat its input.
        kinds = (get(step, "type") for step in steps)
        if opening := next((kind for kind in kinds if kind in ("user_input", "model_output")), ""):
            return key, chain(items if opening == "model_output" else (), _listed("steps", steps))
    return key, items


def log_in(request: Mapping[str, Any], most: int | None = None) -> tuple[str, list[Any]]:
    """The name of a request's list of messages, and its first `most` messages, unread."""
    key, items = _items_in(request)
    return key, [item for _, item in islice(items, most)]


def parse_messages(log: ChatLog) -> list[Message]:
    """One for each item, so that indices hold. What nobody said loses its text here."""
    is_request = isinstance(log, Mapping) or first(log, LOG_KEYS)[0]
    items = _items_in(log)[1] if is_request else _listed("messages", log)
    return [read_message(item, field) for field, item in items]


def from_messages(messages: ChatLog, *, id: str = UNTITLED) -> Document:
    """The document of a chat log. It remembers each word's offsets."""
    return build_document(id, parse_messages(messages))
