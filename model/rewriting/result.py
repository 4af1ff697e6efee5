"""What a rewriter answers, and how that follows from its changes to the message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from dialcoref.model.rewriting.chat import Chat
from dialcoref.ua_format.chats.answer import OffsetCounter
from dialcoref.ua_format.document import Place

Verdict = Literal["standalone", "rewritten", "unsure"]
Kind = Literal["complete", "social", "follow_up", "about_answer", "unknown", "foreign"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of the generator's scores."""
NEEDING_NOTHING: tuple[Kind, ...] = ("complete", "social")
UNSURE_KINDS: tuple[Kind, ...] = ("about_answer", "unknown", "foreign")


def is_unsure(confidence: float, kind: Kind | None, unsure_below: float) -> bool:
    return kind in UNSURE_KINDS or confidence < unsure_below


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
    kind: Kind | None = None
    source: Literal["model", "fallback"] = "model"


class Change(NamedTuple):
    place: Place
    replacement: str
    entity: str
    confidence: float
    sources: Sequence[Place]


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


def _whole_message(chat: Chat) -> list[Doubt]:
    message = chat.context + (chat.index or 0)
    texts = list(chat.message.texts()) or [(None, "")]
    return [Doubt(Place(message, part, 0, len(text), text)) for part, text in texts]


def outcome(
    chat: Chat,
    changes: Sequence[Change],
    doubts: Sequence[Doubt],
    confidence: float,
    unsure_below: float,
    kind: Kind | None = None,
) -> Rewrite:
    """`changes` are in reading order, and do not overlap.

    `doubts` are shown only if the verdict is `unsure`, and are by default the whole message.
    """
    count, confidence = OffsetCounter(chat.units), round(confidence, 3)
    doubts = (doubts or _whole_message(chat)) if is_unsure(confidence, kind, unsure_below) else ()

    def origin(place: Place) -> Origin:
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
        confidence=confidence,
        edits=list(map(edit, changes)),
        unresolved=list(map(unresolved, doubts)),
        kind=kind,
    )
