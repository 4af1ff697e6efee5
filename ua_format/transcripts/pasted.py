"""A chat that was copied from a chatbot's page, with "You said:" above each message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.transcripts import doubts
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn

_OPENER = re.compile(
    rf"(?:#{{1,6}} )?(?:\*\*)?(?P<name>You|User|{speakers.BOT})\s(?i:said|responded)"
    r"(?:\*\*)?(?::(?:\*\*)?|$)\s*"
)
_PAGE = re.compile(
    r"Skip to (?:main )?content|Chat history|Copy code|CopyEdit|Thought for \d.{0,20}"
    r"|Thought for a (?:few|couple of) seconds|\w+ (?:is AI and )?can make mistakes[.,].*"
)
_BUTTONS = frozenset({"Copy", "Edit", "Share", "Retry", "Regenerate"})
_LANGUAGE = re.compile(r"[a-z][a-z0-9+#-]{0,15}")
_SAMPLE_LINES = 400


def with_asker(turns: list[Turn]) -> list[Turn]:
    """What stands above a chatbot's first answer is the user's question."""
    if len(turns) > 1 and turns[0].speaker is None and speakers.is_bot(turns[1].speaker or ""):
        asker = speakers.user_among(turn.speaker or "" for turn in turns)
        return [turns[0]._replace(speaker=asker), *turns[1:]]
    return turns


def _openers(lines: list[str]) -> dict[int, re.Match[str]]:
    """Where some stand alone on their lines, one that does not is a quotation."""
    found = {n: match for n, line in enumerate(lines) if (match := _OPENER.match(line.strip()))}
    return {n: match for n, match in found.items() if match.end() == len(match.string)} or found


def _without_buttons(lines: list[str]) -> Iterator[str]:
    """Buttons stand under the name of a code block's language, or after a message's end."""
    lines = [line.rstrip() for line in lines if not _PAGE.fullmatch(line.strip())]
    said = [n for n, line in enumerate(lines) if line and line.strip() not in _BUTTONS]
    above = ""
    for number, line in enumerate(lines):
        if line.strip() in _BUTTONS:
            is_last = above and number > said[-1]
            has_ended = above.endswith((*".?!", "```")) or not lines[number - 1]
            heads_code = not is_last and _LANGUAGE.fullmatch(above)
            if heads_code or (is_last and has_ended and not above.endswith(":")):
                lines[number] = ""
                continue
        else:
            above = line.strip() or above
        yield line


def _recognises(source: Input) -> bool:
    lines = source.filled[:_SAMPLE_LINES]
    openers = _openers(lines)
    names = [match["name"] for match in openers.values()]
    is_alone = any(match.end() == len(match.string) for match in openers.values())
    return speakers.is_chatbot_paste(names) or (is_alone and not speakers.count_turns(lines[:1]))


def _read(source: Input) -> list[Dialogue]:
    lines, openers = source.lines, _openers(source.lines)
    starts = [*openers, len(lines)]
    above = [line for line in _without_buttons(lines[: starts[0]]) if line]
    is_asked = any(speakers.is_bot(openers[first]["name"]) for first in starts[:-1][:1])
    turns = list(doubts.opening_turn(above, "web-chat", replace(source, is_named=True), is_asked))
    for (start, match), end in zip(openers.items(), starts[1:], strict=True):
        said = [match.string[match.end() :], *lines[start + 1 : end]]
        turns.append(Turn(match["name"], "\n".join(_without_buttons(said))))
    return [Dialogue(with_asker(turns))]


WEB_CHAT = Importer(_recognises, _read)
