"""What a rewriter answers, and how that follows from its changes to the message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from dialcoref.model.rewriting.chat import Chat
from dialcoref.ua_format.chats.answer import OffsetCounter
from dialcoref.ua_format.chats.messages import place_of
from dialcoref.ua_format.document import Place, Span

Verdict = Literal["standalone", "rewritten", "unsure"]


class Stretch(Struct, kw_only=True, omit_defaults=True):
    part: int | None = None
    start: int
    end: int
    text: str


class Origin(Stretch, kw_only=True, omit_defaults=True):
    """Where copied words stand: in a `message`, or in a string of the `context`."""

    message: int | None = None
    context: int | None = None


class Suggestion(Struct):
    text: str
    confidence: float


class Unresolved(Stretch, kw_only=True, omit_defaults=True):
    """Words that seem to lean on the history, with what they may need, best first."""

    candidates: list[Suggestion]


class Edit(Stretch, kw_only=True, omit_defaults=True):
    """`text`, at these offsets of the original message, became `replacement`."""

    replacement: str
    entity: str
    confidence: float
    sources: list[Origin]


class Rewrite(Struct, kw_only=True):
    """The last spoken message, made to stand alone. Its text parts are joined by line breaks."""

    text: str
    changed: bool
    message: int | None
    verdict: Verdict
    confidence: float
    edits: list[Edit]
    unresolved: list[Unresolved]


class Change(NamedTuple):
    place: Place
    replacement: str
    entity: str
    confidence: float
    sources: Sequence[Span]


class Doubt(NamedTuple):
    place: Place
    candidates: Sequence[Suggestion] = ()


def _changed_text(chat: Chat, changes: Sequence[Change]) -> str:
    texts = dict(chat.message.texts())
    pieces: dict[int | None, list[str]] = {part: [] for part in texts}
    done = dict.fromkeys(texts, 0)
    for place, replacement, *_ in changes:
        pieces[place.part] += texts[place.part][done[place.part] : place.start], replacement
        done[place.part] = place.end
    return "\n".join("".join(pieces[part]) + text[done[part] :] for part, text in texts.items())


def outcome(
    chat: Chat, changes: Sequence[Change], doubts: Sequence[Doubt], confidence: float
) -> Rewrite:
    """`changes` are in reading order, and do not overlap."""
    count = OffsetCounter(chat.units)

    def origin(span: Span) -> Origin:
        place = place_of(chat.document, span)
        start, end = count(place)
        found = Origin(
            part=place.part, start=start, end=end, text=place.content[place.start : place.end]
        )
        if place.message < chat.context:
            found.context = place.message
        else:
            found.message = place.message - chat.context
        return found

    def edit(change: Change) -> Edit:
        place, (start, end) = change.place, count(change.place)
        return Edit(
            part=place.part,
            start=start,
            end=end,
            text=place.content[place.start : place.end],
            replacement=change.replacement,
            entity=change.entity,
            confidence=round(change.confidence, 3),
            sources=list(map(origin, change.sources)),
        )

    def unresolved(doubt: Doubt) -> Unresolved:
        place, (start, end) = doubt.place, count(doubt.place)
        text = place.content[place.start : place.end]
        return Unresolved(
            part=place.part, start=start, end=end, text=text, candidates=list(doubt.candidates)
        )

    return Rewrite(
        text=_changed_text(chat, changes),
        changed=bool(changes),
        message=chat.index,
        verdict="unsure" if doubts else "rewritten" if changes else "standalone",
        confidence=round(confidence, 3),
        edits=list(map(edit, changes)),
        unresolved=list(map(unresolved, doubts)),
    )
