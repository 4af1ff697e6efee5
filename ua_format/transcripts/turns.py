"""What the importers share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from dialcoref.ua_format.corpora import base

Dialogue = dict[str, Any]
"""As a line of JSON Lines."""


class Columns(NamedTuple):
    """The user's choice in a table, by name or by number from 1."""

    speaker: str | None = None
    text: str | None = None


class Turn(NamedTuple):
    speaker: str | None
    text: str
    time: str | None = None


@dataclass(frozen=True)
class Input:
    lines: list[str]
    """Without their endings."""
    suffix: str = ""
    columns: Columns = Columns()
    is_named: bool = False
    """The user has named its layout."""

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def filled(self) -> list[str]:
        """The lines that are not empty, stripped."""
        return [text for line in self.lines if (text := base.content(line))]

    @cached_property
    def json(self) -> Any:
        """The file as one value, or its lines as a list. None if it is neither."""
        if not self.filled or self.filled[0][0] not in "[{":
            return None
        for read in (lambda: json.loads(self.text), lambda: list(map(json.loads, self.filled))):
            try:
                return read()
            except (ValueError, RecursionError):
                continue
        return None


class Importer(NamedTuple):
    recognises: Callable[[Input], bool]
    read: Callable[[Input], Iterable[Dialogue]]


def dialogue(turns: Iterable[Turn], id: object = None) -> Dialogue:
    """Names that differ only in letter case are one speaker."""
    spellings: dict[str, str] = {}
    messages = []
    for speaker, text, time in turns:
        if text.strip():
            name = base.one_line(speaker or "")
            message = {"name": spellings.setdefault(name.lower(), name), "time": time}
            messages.append({k: v for k, v in message.items() if v} | {"content": text.strip()})
    return ({} if id in (None, "") else {"id": str(id)}) | {"messages": messages}


def joined_cues(cues: Iterable[Turn]) -> Iterator[Turn]:
    """A speaker's cues become one turn. Without speakers, each run of whole sentences does."""
    for speaker, own in groupby((cue for cue in cues if cue.text.strip()), lambda cue: cue.speaker):
        run: list[Turn] = []
        for cue in own:
            run.append(cue)
            if speaker is None and cue.text.rstrip().endswith((".", "?", "!")):
                yield _joined(run)
                run = []
        if run:
            yield _joined(run)


def _joined(cues: list[Turn]) -> Turn:
    return cues[0]._replace(text=base.one_line(" ".join(cue.text for cue in cues)))


def clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
