"""One message of any SDK or export. It is known to be speech, or known not to be, or is refused."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from dialcoref.ua_format.chats import roles
from dialcoref.ua_format.chats.fields import PLAIN, MessageError, filled, first, get
from dialcoref.ua_format.chats.messages import ContentPart, Message
from dialcoref.ua_format.chats.parts import HIDDEN, read_parts
from dialcoref.ua_format.chats.thinking import without_thinking

TEXT_KEYS = ("content", "parts", "value", "text", "message", "utterance", "blocks", "_content")
_NAME_KEYS = ("name", "speaker", "author", "_name")
_ROLE_KEYS = ("role", "from", "sender", "_role")
_TIME_KEYS = ("time", "timestamp", "created_at", "createdAt")
_PLAIN_KEYS = {"role", "name", "content"}
_WITHOUT_TEXT = frozenset(
    {*_NAME_KEYS, *_ROLE_KEYS, *_TIME_KEYS}
    | {"type", "id", "status", "refusal", "audio", "annotations", "images", "metadata", "model"}
)
_PYDANTIC_AI_ROLES = {"request": "user", "response": "assistant"}
_RASA_ROLES = {"user": "user", "bot": "assistant", "agent": "agent"}
_UNSPOKEN = Message(role="tool")
_UNKNOWN = "this is no known shape of message. Give `role` or `name`, and the text as `content`"


def _label(holder: Any, keys: Iterable[str], field: str) -> str | None:
    key, value = first(holder, keys)
    if not isinstance(value, PLAIN):  # As in `"author": {"role": "user"}`.
        value = first(value, ("role", "name"))[1] or value
    if value is not None and (isinstance(value, bool) or not isinstance(value, str | int)):
        raise MessageError(f"{field}.{key}", "expected a string")
    return None if value is None else str(value)


def _text_field(holder: Any) -> tuple[str, Any]:
    """The first that holds anything: Vercel's older messages have an empty `content` too."""
    texts = getattr(holder, "texts", None)
    if isinstance(texts, list) and len(texts) > 1:  # Haystack's `text` is only the first.
        return "texts", texts
    key, content = first(holder, TEXT_KEYS)
    if content not in (None, "", []):
        return key, content
    for other in TEXT_KEYS:
        if (found := get(holder, other)) and isinstance(found, str | list):
            return other, found
    for extras in (holder, get(holder, "additional_kwargs")):
        for said in (get(extras, "refusal"), get(get(extras, "audio"), "transcript")):
            if said and isinstance(said, str):
                return key, said
    return key, content


def _content(holder: Any, field: str) -> str | list[ContentPart] | None:
    key, content = _text_field(holder)
    if content is None:
        has_text_field = any(
            key in holder if isinstance(holder, Mapping) else hasattr(holder, key)
            for key in TEXT_KEYS
        )
        if not has_text_field and not all(
            map(roles.names_machinery, filled(holder) - _WITHOUT_TEXT)
        ):
            raise MessageError(field, _UNKNOWN)
        return None
    if isinstance(content, str):
        return str(content)
    if not isinstance(content, PLAIN) and isinstance(parts := get(content, "parts"), list):
        key, content = f"{key}.parts", parts
    if not isinstance(content, list | tuple):
        raise MessageError(f"{field}.{key}", "expected a string or a list of parts")
    return read_parts(content, f"{field}.{key}")


def _unwrapped(item: Any) -> tuple[Any, str | None]:
    """A message's fields and its `type`. LangChain stores them one level down."""
    kind = get(item, "type")
    if kind == "constructor" and isinstance(path := get(item, "id"), list) and path:
        return get(item, "kwargs") or {}, str(path[-1])
    data = get(item, "data")
    is_stored = isinstance(data, Mapping) and "content" in data and get(item, "content") is None
    return data if is_stored else item, kind if isinstance(kind, str) else None


def _implied_role(holder: Any, kind: str | None, name: str | None) -> str | None:
    """Of a message without one. Gemini's are the user's."""
    if role := roles.speakers_role(kind):
        return role
    if kind or get(holder, "parts") is None:
        return None
    return _PYDANTIC_AI_ROLES.get(str(get(holder, "kind")), None if name else "user")


def _is_unspoken(holder: Any, kind: str | None, role: str | None, field: str) -> bool:
    if roles.names_machinery(kind) or get(holder, "channel") == "analysis":
        return True
    if role:
        return roles.is_unspoken_role(role)
    # A `name` is always a speaker's, as in a converted transcript of "User:" and "System:".
    speaker = _label(holder, ("speaker", "author"), field)
    return roles.is_unspoken_item(kind) or roles.is_unspoken_speaker(speaker)


def _rasa_event(event: Any, field: str) -> Message:
    """Those that nobody says, such as a slot's, have no `text`."""
    role, text = _RASA_ROLES.get(get(event, "event")), get(event, "text")
    if text is None:
        return Message(role="user", content="") if role == "user" else _UNSPOKEN
    if not role:
        raise MessageError(f"{field}.event", "only `user`, `bot` and `agent` events have text")
    return _read({"role": role, "text": text, "time": get(event, "timestamp")}, field)


def _read(item: Any, field: str) -> Message:
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if isinstance(item, PLAIN):
        raise MessageError(field, 'expected an object such as {"role", "content"}')
    holder, kind = _unwrapped(item)
    is_event = isinstance(get(item, "event"), str)
    if is_event and not first(item, (*_ROLE_KEYS, "speaker", "author", "content"))[0]:
        return _rasa_event(item, field)
    spelling, name = _label(holder, _ROLE_KEYS, field), _label(holder, _NAME_KEYS, field)
    if not isinstance(author := get(holder, "author"), PLAIN) and not spelling:
        spelling = _label(author, ("role",), f"{field}.author")
        name = _label(holder, ("name",), field) if spelling else name
    role = roles.speakers_role(spelling) or spelling or _implied_role(holder, kind, name)
    if _is_unspoken(holder, kind, role, field):
        return _UNSPOKEN
    content = _content(holder, field)
    is_bare = get(holder, "content") is not None and kind in (None, "message", "text")
    if (role, spelling, name) == (None, None, None) and not is_bare:
        raise MessageError(field, _UNKNOWN)
    if isinstance(content, list) and content and all(part == HIDDEN for part in content):
        return _UNSPOKEN
    time = first(holder, _TIME_KEYS)[1]
    return Message(role=role, name=name, content=content, time=None if time is None else str(time))


def _is_plain(item: Any) -> bool:
    """As most are: text, with a known role, a name or both."""
    return (
        type(item) is dict
        and item.keys() <= _PLAIN_KEYS
        and (item["role"] in ("user", "assistant") if "role" in item else "name" in item)
        and type(item.get("content")) is type(item.get("name", "")) is str
    )


def read_message(item: Any, field: str) -> Message:
    return without_thinking(Message(**item) if _is_plain(item) else _read(item, field))
