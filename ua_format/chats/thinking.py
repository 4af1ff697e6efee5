"""Blanks the reasoning and tool calls that open models write into the text of an answer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from dialcoref.ua_format.chats.messages import ContentPart, Message

# After a backtick a tag is being talked about.
_TAG = re.compile(
    r"(?<!`)(?:<(/?)(think|thinking|thought|reasoning|scratchpad|tool_call|tool_response)"
    r"(?: [^<>\n]{0,200})?>|\[(/?)(?-i:(THINK))\])",
    re.IGNORECASE,
)
_ONE_UNIT, _TWO_UNITS = re.compile("[\0-\uffff]+"), re.compile("[^ ]")
_TWO_UNIT_BLANK = "\U000e0020"


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """A chat template may hold the opening tag, and a cut-off answer lacks the closing one."""
    name, depth, start, has_opened = "", 0, 0, False
    for tag in _TAG.finditer(text):
        closes, found = tag[1] or tag[3], (tag[2] or tag[4]).lower()
        if not depth and not closes:
            name, depth, start = found, 1, tag.start()
        elif depth and found == name:
            depth += -1 if closes else 1
            if not depth:
                yield start, tag.end()
        elif not has_opened:
            yield 0, tag.end()
        has_opened = True
    if depth and text[:start].rstrip(" \t")[-1:] in ("", "\n", ".", "!", "?", ">"):
        yield start, len(text)


def _blanked(text: str) -> str:
    """As long as before, in code points and in UTF-16, so that offsets hold."""
    pieces, done = [], 0
    for start, end in _blocks(text):
        spaced = _ONE_UNIT.sub(lambda run: " " * len(run[0]), text[start : end - 1])
        # The line break keeps a mention from spanning the block.
        last = "\n" if text[end - 1] <= "\uffff" else _TWO_UNIT_BLANK
        pieces += [text[done:start], _TWO_UNITS.sub(_TWO_UNIT_BLANK, spaced), last]
        done = end
    return "".join(pieces) + text[done:]


def without_thinking(message: Message) -> Message:
    """What a person typed is left as it is."""
    if message.role in (None, "user") and not message.is_assistants:
        return message
    if not _TAG.search(text := message.text):
        return message
    blanked = _blanked(text)
    if not blanked.replace(_TWO_UNIT_BLANK, "").strip():
        return Message(role="tool")
    if not isinstance(message.content, list):
        return replace(message, content=blanked)
    parts, start = list(message.content), 0
    for index, said in message.texts():
        parts[index or 0] = ContentPart(text=blanked[start : start + len(said)])
        start += len(said) + 1
    return replace(message, content=parts)
