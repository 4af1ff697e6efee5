"""JSON Lines: one `{"id", "messages"}` a line, annotated as `/v1/resolve` answers.

A message may carry `sentences`, lists of words, which then replace the usual word splitting.
That keeps a corpus' own words through a conversion.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec

from dialcoref.ua_format.chats.answer import describe_entities, describe_links
from dialcoref.ua_format.chats.logs import log_in, parse_messages
from dialcoref.ua_format.chats.marks import is_in_marks
from dialcoref.ua_format.chats.messages import (
    Message,
    as_messages,
    build_document,
    turns_as_messages,
)
from dialcoref.ua_format.chats.placed_annotation import PlacedLinks, PlacedMention
from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.document import UNTITLED, Document, Entity, Source, Span
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.words import Offsets

NAME = "jsonl"
JSON_FORMATS = (NAME, "json")
EXTENSIONS: tuple[str, ...] = (".jsonl", ".ndjson")
_LINKS = ("bridging", "deixis")


class _Words(msgspec.Struct):
    sentences: list[list[str]] | None = None


class _Entity(msgspec.Struct):
    id: str | int
    mentions: list[PlacedMention]
    members: list[str | int] = []
    type: Any = None
    name: Any = None
    speaker: Any = None


class _Dialogue(PlacedLinks):
    id: str | int | None = None
    entities: list[_Entity] = []
    non_referring: list[PlacedMention] = []


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    block: list[str] = []
    started = False
    for line in lines:
        if base.content(line):
            if started:
                yield block
                block = []
            started = True
        block.append(line)
    if started:
        yield block


def load(lines: Sequence[str], first_line: int) -> dict[str, Any]:
    try:
        value = json.loads("".join(lines).lstrip(base.BYTE_ORDER_MARK).rstrip())
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg} (column {error.colno})"
        raise FormatError(cause, first_line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise FormatError(
            "the JSON is nested too deeply or has a huge number", first_line
        ) from None
    if isinstance(value, list) and any(isinstance(v, dict) and "messages" in v for v in value):
        raise FormatError(
            "this is a list of dialogues; write one a line, as JSON Lines", first_line
        )
    return value if isinstance(value, dict) else {"messages": value}


def _given_words(
    index: int, message: Message, sentences: list[list[str]]
) -> Iterator[tuple[Offsets, bool]]:
    content, end = message.content if isinstance(message.content, str) else "", 0
    for sentence in sentences:
        for position, word in enumerate(sentence):
            start = content.find(word, end) if word else -1
            if start < 0:
                raise FormatError(
                    f"`messages[{index}].sentences`: {quoted(word)} is not in `content`"
                )
            end = start + len(word)
            yield (start, end), position == 0


def _annotated(
    dialogue: _Dialogue, document: Document, builder: base.EntityBuilder, line: int
) -> Document:
    heads: dict[Span, int] = {}
    confidences: dict[tuple[str, Span], float] = {}

    def add(entity: str, mention: PlacedMention) -> None:
        span = mention.span(document)
        builder.add(entity, span)
        heads.update(mention.heads(document, span))
        if isinstance(mention.confidence, int | float):
            confidences[entity, span] = mention.confidence

    def described(entity: Entity) -> Entity:
        own = given.get(entity.id) or _Entity(entity.id, [])
        type, name, speaker = (
            field if isinstance(field, str) else None for field in (own.type, own.name, own.speaker)
        )
        known = tuple(
            confidences[key] for s in entity.spans if (key := (entity.id, s)) in confidences
        )
        known = known if len(known) == len(entity.spans) else ()
        return replace(entity, type=type, name=name, speaker=speaker, confidences=known)

    given = {str(entity.id): entity for entity in dialogue.entities}
    for entity in dialogue.entities:
        for mention in entity.mentions:
            add(str(entity.id), mention)
        for member in entity.members:
            builder.add_member(str(entity.id), str(member), line)
    for number, mention in enumerate(dialogue.non_referring, 1):
        add(f"non-referring {number}", mention)
        builder.non_referring.add(f"non-referring {number}")
    return document.with_entities(
        map(described, builder.build()),
        bridges=dialogue.bridges(document),
        deixis=dialogue.statements(document),
        heads=heads,
    )


def _drop_mentions_of_marks(dialogue: _Dialogue, messages: Mapping[int, Message]) -> None:
    """Earlier releases took transcription marks for words, and their results must still open."""

    @cache
    def texts(message: int) -> dict[int | None, str]:
        said = messages[message].texts() if message in messages else ()
        return {part or 0: text for part, text in said}

    def is_said(at: PlacedMention) -> bool:
        return not is_in_marks(texts(at.message).get(at.part or 0, ""), at.start, at.end)

    for entity in dialogue.entities:
        entity.mentions = list(filter(is_said, entity.mentions))
    dialogue.non_referring = list(filter(is_said, dialogue.non_referring))
    dialogue.bridging = [b for b in dialogue.bridging if is_said(b.anaphor) and is_said(b.anchor)]
    dialogue.deixis = [link for link in dialogue.deixis if is_said(link.anaphor)]
    for link in dialogue.deixis:
        link.antecedents = list(filter(is_said, link.antecedents))


def from_fields(
    fields: dict[str, Any], line: int = 1, max_words: int | None = None
) -> tuple[Document, list[str]]:
    """A dialogue's document, and what was odd in its annotation."""
    try:
        messages, dialogue = parse_messages(fields), msgspec.convert(fields, _Dialogue)
        split = msgspec.convert(
            [m if isinstance(m, dict) else {} for m in log_in(fields)[1]], list[_Words]
        )
    except msgspec.ValidationError as error:
        raise FormatError(str(error).replace("`$.", "`").replace("`$[", "`messages[")) from None
    given = {
        index: _given_words(index, messages[index], words.sentences)
        for index, words in enumerate(split)
        if words.sentences
    }
    id = UNTITLED if dialogue.id in (None, "") else str(dialogue.id)
    document, builder = build_document(id, messages, max_words, given), base.EntityBuilder()
    _drop_mentions_of_marks(dialogue, {n: m for n, m in enumerate(messages) if n not in given})
    document = _annotated(dialogue, document, builder, line)
    return document, builder.doubts(document)


def parse(lines: Sequence[str], first_line: int, format: str = NAME) -> Document:
    line = first_line + next(index for index, text in enumerate(lines) if base.content(text))
    try:
        document, doubts = from_fields(load(lines, first_line), line)
    except FormatError as error:
        raise FormatError(error.cause, error.line or line) from None
    return document.read_from(format, lines, first_line, doubts)


def annotated(dialogue: dict[str, Any], document: Document) -> dict[str, Any]:
    entities, non_referring = msgspec.to_builtins(describe_entities(document))
    links = dict(zip(_LINKS, msgspec.to_builtins(describe_links(document)), strict=True))
    kept = {key: value for key, value in dialogue.items() if key not in _LINKS}
    has_layers = document.heads or any(links.values())
    return (
        kept
        | {"entities": entities, "non_referring": non_referring}
        | (links if has_layers else {})
    )


def _written(message: Message) -> dict[str, Any]:
    time = {"time": message.time} if message.time else {}
    return {"name": message.name, **time, "content": message.content}


def renamed(lines: Sequence[str], id: str) -> dict[str, Any]:
    return {"id": id} | load(lines, 1) | {"id": id}


def with_id(lines: Sequence[str], id: str) -> list[str]:
    return [json.dumps(renamed(lines, id), ensure_ascii=False) + base.line_ending(lines)]


def as_dialogue(document: Document) -> dict[str, Any]:
    """A document of any origin as an annotated JSON object."""
    if document.source and document.source.format in JSON_FORMATS:
        return annotated(load(document.source.lines, 1), document)
    if document.places and all(place.part is None for place in document.places):
        messages = [_written(message) for message in as_messages(document)[0]]
        return annotated({"id": document.id, "messages": messages}, document)
    turns, placed = turns_as_messages(document)
    written: list[dict[str, Any]] = [_written(turn) | {"sentences": []} for turn in turns]
    for sentence in placed.sentences:
        words = placed.words[sentence.start : sentence.end]
        written[placed.places[sentence.start].message]["sentences"].append(words)
    return annotated({"id": document.id, "messages": written}, placed)


def render(document: Document) -> str:
    return json.dumps(as_dialogue(document), ensure_ascii=False) + "\n"


def rewrite(document: Document, source: Source) -> str:
    return render(document).removesuffix("\n") + base.line_ending(source.lines)


def extras(source: Source) -> set[str]:
    dialogue = load(source.lines, 1)
    key, messages = log_in(dialogue)
    plain = {"role", "name", "time", "content", "sentences"}
    present = {
        "other JSON fields": dialogue.keys() - {"id", key, "entities", "non_referring", *_LINKS}
        or any(isinstance(message, dict) and message.keys() - plain for message in messages),
        "messages without text": not all(any(m.texts()) for m in parse_messages(dialogue)),
        "confidences": any(
            "confidence" in mention
            for entity in dialogue.get("entities", ())
            for mention in entity["mentions"]
        ),
    }
    return {name for name, is_there in present.items() if is_there}
