"""The JSON that ChatGPT, Claude, Telegram, Messenger and Instagram export."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dialcoref.ua_format.corpora.speakers import UNSPOKEN
from dialcoref.ua_format.transcripts.json_items import first_in, importer, moment, pick
from dialcoref.ua_format.transcripts.turns import Dialogue, Turn

_MESSENGER_SPOKEN = (None, "Generic", "Share", "text", "link", "media")
_MESSENGER_NOTICE = re.compile(
    r"Liked a message|Reacted \S+ to your message|.{1,60} (?:sent an attachment|shared a story"
    r"|(?:unsent|liked) a message|reacted \S+ to your message)\.?"
)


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
                role not in (None, *UNSPOKEN)
                and message.get("recipient", "all") == "all"
                and not is_hidden
            ):
                text = "\n".join(
                    part for part in content.get("parts") or () if isinstance(part, str)
                )
                turns.append(Turn(role, text, moment(message.get("create_time"))))
            node = nodes.pop(node.get("parent"), None)
        yield Dialogue(reversed(turns), item.get("title"))


def _claude(items: list[Any]) -> Iterator[Dialogue]:
    def turn(message: dict[str, Any]) -> Turn:
        blocks = [b["text"] for b in message.get("content") or () if b.get("type") == "text"]
        speaker = "user" if message["sender"] == "human" else message["sender"]
        return Turn(speaker, "\n".join(blocks) or message["text"], message.get("created_at"))

    return (
        Dialogue(list(map(turn, item["chat_messages"])), item.get("name") or item.get("uuid"))
        for item in items
    )


def _telegram_chats(item: dict[str, Any]) -> list[Any]:
    """One chat, or a whole account's."""
    lists = [
        item[key].get("list") for key in ("chats", "left_chats") if isinstance(item.get(key), dict)
    ]
    return [chat for chats in lists if isinstance(chats, list) for chat in chats] or [item]


def _is_telegram(item: dict[str, Any]) -> bool:
    firsts = (first_in(chat, "messages") for chat in _telegram_chats(item))
    return any(
        first.get("type") in ("message", "service") and {"date", "text"} <= first.keys()
        for first in firsts
    )


def _telegram(items: list[Any]) -> Iterator[Dialogue]:
    def turn(message: dict[str, Any]) -> Turn:
        pieces = [message["text"]] if isinstance(message["text"], str) else message["text"]
        text = "".join(piece if isinstance(piece, str) else _formatted(piece) for piece in pieces)
        return Turn(pick(message, ("from", "from_id")), text, message["date"])

    for chat in (chat for item in items for chat in _telegram_chats(item)):
        if turns := [turn(message) for message in chat["messages"] if message["type"] == "message"]:
            yield Dialogue(turns, chat.get("name"))


def _formatted(piece: dict[str, str]) -> str:
    return f"\n```\n{piece['text']}\n```\n" if piece["type"] == "pre" else piece["text"]


def _unmangled(text: str) -> str:
    """Meta escapes each byte of UTF-8 as if it were a character."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def _is_messenger(item: dict[str, Any]) -> bool:
    first = first_in(item, "messages").keys()
    return first >= {"sender_name", "timestamp_ms"} or first >= {"senderName", "timestamp"}


def _messenger(items: list[Any]) -> Iterator[Dialogue]:
    def sent(message: dict[str, Any]) -> float:
        return float(pick(message, ("timestamp_ms", "timestamp"))) / 1000

    for item in items:
        messages, turns = item["messages"], []
        is_newest_first = sent(messages[0]) >= sent(messages[-1])
        for message in sorted(messages[::-1] if is_newest_first else messages, key=sent):
            text = _unmangled(pick(message, ("content", "text")) or "")
            is_notice = "call_duration" in message or _MESSENGER_NOTICE.fullmatch(text.strip())
            if message.get("type") in _MESSENGER_SPOKEN and not is_notice:
                speaker = _unmangled(pick(message, ("sender_name", "senderName")) or "")
                turns.append(Turn(speaker, text, moment(sent(message))))
        yield Dialogue(turns)


CHATGPT = importer("ChatGPT export", lambda item: "mapping" in item, _chatgpt)
CLAUDE = importer("Claude export", lambda item: "chat_messages" in item, _claude)
TELEGRAM = importer("Telegram export", _is_telegram, _telegram)
MESSENGER = importer("Messenger or Instagram export", _is_messenger, _messenger)
