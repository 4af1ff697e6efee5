"""Hands a turn that the model is unsure of to a function of the caller's."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable, iscoroutine

from msgspec.structs import replace

from dialcoref.model.rewriting.result import Rewrite
from dialcoref.ua_format.chats.messages import Message

Spoken = list[dict[str, str]]
"""`role`, `content` and any `name`, as a language model's SDK takes them."""
Fallback = Callable[[Spoken], str]
AsyncFallback = Callable[[Spoken], str | Awaitable[str]]


def _plain(message: Message) -> dict[str, str]:
    role = "assistant" if message.is_assistants else "user"
    name = {"name": message.speaker} if message.speaker and message.speaker != role else {}
    text = message.text.strip() if message.is_assistants else message.text  # Thinking left blanks.
    return {"role": role, **name, "content": text}


def _spoken(rewrite: Rewrite, messages: Sequence[Message]) -> Spoken:
    """Up to the one that was rewritten, if the model is unsure of it."""
    if rewrite.verdict != "unsure" or rewrite.message is None:
        return []
    *history, turn = messages[: rewrite.message + 1]
    return [*(_plain(message) for message in history if message.text), _plain(turn)]


def _with_text(rewrite: Rewrite, turn: str, text: object) -> Rewrite:
    if iscoroutine(text):
        text.close()
        raise TypeError("an async `fallback` needs `arewrite` or an `AsyncClient`")
    if not isinstance(text, str):
        raise TypeError(f"`fallback` must return a string, not {type(text).__name__}")
    return replace(rewrite, text=str(text), changed=text != turn, edits=[], source="fallback")


def fall_back(rewrite: Rewrite, messages: Sequence[Message], fallback: Fallback | None) -> Rewrite:
    if fallback is None or not (spoken := _spoken(rewrite, messages)):
        return rewrite
    return _with_text(rewrite, spoken[-1]["content"], fallback(spoken))


async def afall_back(
    rewrite: Rewrite, messages: Sequence[Message], fallback: AsyncFallback | None
) -> Rewrite:
    """The call is made in a thread, since a plain function may block."""
    if fallback is None or not (spoken := _spoken(rewrite, messages)):
        return rewrite
    turn, text = spoken[-1]["content"], await asyncio.to_thread(fallback, spoken)
    return _with_text(rewrite, turn, await text if isawaitable(text) else text)
