"""Tells the roles and types of speakers from those of a program's inner workings."""

from __future__ import annotations

import re

from dialcoref.ua_format.chats.fields import words_of

_SPEAKERS = {
    spelling: role
    for role, spellings in {
        "user": "user human userinput",
        "assistant": "assistant ai model gpt chatbot modeloutput",
    }.items()
    for spelling in spellings.split()
}
_MACHINERY = frozenset(
    """system sysprompt systemprompt tool tools toolcall toolresult toolresponse function functions
    functioncall functionresponse mcp reasoning think thinking thought thoughts
    scratchpad""".split()
)
# Roles of some SDK, which a person's name or job may be too.
_ALSO_PEOPLE = frozenset("developer observation ipython data remove".split())
_QUALIFIERS = frozenset(
    """ai assistant model internal call calls use request response result results output return
    error message chunk prompt instruction instructions note content summary step""".split()
)
_UNSPOKEN_ITEM = re.compile(
    r"compaction|item_reference|configuration_update|current_time_reminder|program"
    r"|\w+_(call|output|result|tools|trigger)"
)


def speakers_role(spelling: str | None) -> str | None:
    """`user` or `assistant`. LangChain's classes are spelt `AIMessageChunk` and the like."""
    letters = "".join(words_of(spelling or ""))
    return _SPEAKERS.get(letters.removesuffix("chunk").removesuffix("message"))


def names_machinery(label: str | None) -> bool:
    """As `search_tool` and "Tool call" do, and "System Administrator" does not."""
    words = set(words_of(label or ""))
    is_identifier = not re.search(r"@|[^:] +\S", (label or "").strip())
    return bool(words & _MACHINERY) and (is_identifier or words <= _MACHINERY | _QUALIFIERS)


def is_unspoken_role(spelling: str | None) -> bool:
    words = set(words_of(spelling or "")) - {"message", "chunk"}
    return names_machinery(spelling) or (len(words) == 1 and words <= _ALSO_PEOPLE)


def is_role(spelling: str) -> bool:
    return bool(speakers_role(spelling)) or is_unspoken_role(spelling)


def is_unspoken_speaker(name: str | None) -> bool:
    """A capital makes "Developer" a person."""
    return is_unspoken_role(name) if name and name.islower() else names_machinery(name)


def is_unspoken_item(kind: str | None) -> bool:
    """By the `type` of an item that has no role, in OpenAI's Responses or Gemini's Interactions."""
    return is_unspoken_role(kind) or bool(_UNSPOKEN_ITEM.fullmatch(kind or ""))
