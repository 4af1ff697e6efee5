"""What the importers share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.document import Document

Beside = Callable[[str], str | None]
"""From a suffix to the text of the file that has the same name but for that, if there is one."""

# ISO dates and Unix times sort as they are spelt.
_SORTABLE_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:.*|\d{10}(?:\d{3}|\.\d+)?")


class Columns(NamedTuple):
    """The user's choice: a table's heading or number from 1, a JSON path, or tiers."""

    speaker: str | None = None
    text: str | None = None


class Turn(NamedTuple):
    speaker: str | None
    text: str
    time: str | None = None


class Timed(NamedTuple):
    """A word or an utterance in a recording, in seconds."""

    start: float
    end: float
    speaker: str | None
    text: str


class Dialogue(NamedTuple):
    turns: Iterable[Turn]
    id: object = None
    has_roles: bool = False
    """Its speakers are a chat's roles, of which some are never read."""


Found = Dialogue | dict[str, Any] | Document
"""Most importers give turns. Some unwrap a chat log, and some read annotation."""


@dataclass(frozen=True)
class Input:
    lines: list[str]
    """Without their endings."""
    suffix: str = ""
    columns: Columns = Columns()
    is_named: bool = False
    """The user has named its layout."""
    beside: Beside | None = None
    max_words: int | None = None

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
    read: Callable[[Input], Iterable[Found]]


def joined_cues(cues: Iterable[Turn]) -> Iterator[Turn]:
    """A speaker's cues become one turn. Without speakers, each run of whole sentences does."""
    spoken = (cue._replace(text=text) for cue in cues if (text := without_marks(cue.text).strip()))
    for speaker, own in groupby(spoken, attrgetter("speaker")):
        run: list[Turn] = []
        for cue in own:
            run.append(cue)
            if speaker is None and cue.text.endswith((".", "?", "!")):
                yield _joined(run)
                run = []
        if run:
            yield _joined(run)


def _joined(cues: list[Turn]) -> Turn:
    return cues[0]._replace(text=base.one_line(" ".join(cue.text for cue in cues)))


def in_time_order(said: Iterable[Timed]) -> Iterator[Turn]:
    """Where two talk at once, one's words stay together until the other starts in a pause."""
    spoken = sorted((s for s in said if without_marks(s.text).strip()), key=attrgetter("start"))
    are_words = all(len(s.text.split()) == 1 for s in spoken)
    runs: list[list[Timed]] = []
    latest: dict[str | None, list[Timed]] = {}
    for before, now in zip([None, *spoken], spoken, strict=False):
        run = latest.get(now.speaker)
        if not (are_words and run and before) or run[-1].end <= before.start < now.start:
            runs.append(run := [])
            latest[now.speaker] = run
        run.append(now)
    return joined_cues(Turn(s.speaker, s.text, clock(s.start)) for run in runs for s in run)


def is_newest_first(times: Sequence[str | None]) -> bool:
    known = [time for time in times if time and _SORTABLE_TIME.fullmatch(time)]
    is_falling = all(before >= after for before, after in pairwise(known))
    return len(known) == len(times) > 1 and is_falling and known[0] > known[-1]


def oldest_first(turns: list[Turn]) -> list[Turn]:
    return turns[::-1] if is_newest_first([turn.time for turn in turns]) else turns


def clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
