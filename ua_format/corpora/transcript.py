"""Transcripts: a turn starts with `Name: text`, and other lines continue it.

After the line `# entities = inline`, mentions are marked in the text: `{the map|1}`, a plural
with its members `{they|3=1+2}`, a non-referring expression `{it|-}`. Literal braces, bars and
backslashes are then escaped with a backslash. Without that line, all text is literal.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from dialcoref.ua_format.chats.marks import is_in_marks
from dialcoref.ua_format.chats.messages import Message, build_document, span_at, turns_as_messages
from dialcoref.ua_format.corpora import base, speakers
from dialcoref.ua_format.corpora.speakers import label
from dialcoref.ua_format.corpora.stamps import STAMP, bare
from dialcoref.ua_format.document import UNTITLED, Document, Entity, Source, reading_order
from dialcoref.ua_format.errors import FormatError, quoted

NAME = "transcript"
EXTENSIONS: tuple[str, ...] = (".txt",)

_INLINE = "# entities = inline"
_ONLY_TIME = re.compile(STAMP)
_MARK = re.compile(r"\\(.)|\|([^{}|\s]+)\}|[{}]")


@dataclass
class _Line:
    number: int
    prefix: str
    """The speaker's label or the indentation; the whole line if it is no part of a message."""
    text: str = ""
    message: int | None = None
    offset: int = 0
    marks: list[tuple[int, int, str]] = field(default_factory=list)


with_id = base.with_newdoc


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    return base.split_before(lines, base.is_newdoc)


def _unmark(line: _Line) -> None:
    plain, position, opened = "", 0, []
    for mark in _MARK.finditer(line.text):
        plain += line.text[position : mark.start()] + (mark[1] or "")
        position = mark.end()
        if mark[0] == "{":
            opened.append(len(plain))
        elif mark[2] and opened:
            line.marks.append((opened.pop(), len(plain), mark[2]))
        elif not mark[1]:
            raise FormatError(
                f"unbalanced bracket: {quoted(mark[0])} ends no `{{text|id}}`", line.number
            )
    if opened:
        raise FormatError("unbalanced bracket: '{' never closes", line.number)
    line.text = plain + line.text[position:]


def _is_indented(whole: str, margin: str) -> bool:
    """One stray space does not make a continuation; a tab or two spaces do."""
    indent = whole[: len(whole) - len(whole.lstrip(" \t\xa0"))]
    return len(indent.expandtabs(2)) > len(margin.expandtabs(2)) + 1


def _labels(wholes: Sequence[str], inline: bool) -> dict[int, re.Match[str]]:
    """By line, each label that is not indented or inside code."""
    labels, margin, in_code = {}, None, False
    for index, whole in enumerate(wholes):
        text = whole.lstrip(" \t\xa0")
        if text and not (margin is None and base.is_comment(text)):
            margin = whole.removesuffix(text) if margin is None else margin
            if not (in_code or _is_indented(whole, margin)) and (match := label(text)):
                labels[index] = match
            in_code ^= not inline and text.count("```") % 2 == 1
    if in_code:  # A fence that never closes hides no turn.
        return _labels(wholes, inline=True)
    return labels


def _turn_labels(wholes: Sequence[str], inline: bool) -> tuple[int, dict[int, re.Match[str]]]:
    """The first line after the header, and the labels that open a turn."""
    labels = _labels(wholes, inline)
    filled = [
        n for n, whole in enumerate(wholes) if (text := whole.strip()) and not base.is_comment(text)
    ]
    names = {n: match["name"].strip() for n, match in labels.items()}
    headers = set(takewhile(lambda n: speakers.is_header(names[n]), names))
    if inline:  # All that continues a turn is indented.
        recurring = {name for n, name in names.items() if n not in headers}
        names = {n: name for n, name in names.items() if name in recurring}
    else:
        opening = next((n for n in filled if n not in headers), None)
        names = speakers.speakers_among(labels, opens_with_text=opening not in labels)
    if not names:
        return (filled or [len(wholes)])[0], labels if inline else {}
    first = min(names)
    above = [n for n in filled if n < first]
    title = speakers.title_length([wholes[n].strip() for n in above])
    # A paste may start within the user's first message, however short that is.
    is_asked = speakers.is_bot(names[first])
    said = (
        n
        for rank, n in enumerate(above)
        if rank >= title
        or (inline and "{" in wholes[n].replace("\\{", ""))
        or (is_asked and n not in headers)
    )
    return next(said, first), {n: labels[n] for n in names}


def _speaker(label: re.Match[str]) -> str | None:
    """WhisperX puts it in square brackets."""
    return re.sub(r"^\[([^\[\]]+)\]$", r"\1", label["name"].strip()) or None


def _read(raw_lines: Sequence[str], first_line: int) -> tuple[str, list[_Line], list[Message]]:
    wholes = [raw.lstrip(base.BYTE_ORDER_MARK).rstrip("\r\n") for raw in raw_lines]
    comments = list(
        takewhile(lambda text: not text or base.is_comment(text), map(str.strip, wholes))
    )
    id = next((base.comment(text)[1] for text in comments if base.is_newdoc(text)), "")
    inline = _INLINE in map(base.one_line, comments)
    start, labels = _turn_labels(wholes, inline)
    names = [match["name"].strip() for match in labels.values()]
    unspoken = speakers.UNSPOKEN if speakers.is_chatbot_paste(names) else ()
    asker = speakers.user_among(names) if names and speakers.is_bot(names[0]) else None
    lines: list[_Line] = []
    turns: list[tuple[str | None, str | None, list[str]]] = []
    length, margin, time = 0, None, None
    for index, whole in enumerate(wholes):
        text = whole.lstrip(" \t\xa0")
        indent = len(whole) - len(text)
        is_time = (
            not indent
            and _ONLY_TIME.fullmatch(text.rstrip())
            and not (turns and turns[-1][2] == [""])
        )
        if index < start or is_time:
            time = text if is_time else time
            lines.append(_Line(first_line + index, whole))
            continue
        margin = indent if margin is None else margin
        if match := labels.get(index):
            time = match["time"] or match["time_after"] or match["time_within"] or time
        if match or not turns:
            turns.append((_speaker(match) if match else asker, bare(time), []))
            length, time = 0, None
        cut = indent + match.end() if match else min(indent, margin + 2)
        line = _Line(first_line + index, whole[:cut], whole[cut:], len(turns) - 1, length)
        if inline:
            _unmark(line)
        lines.append(line)
        turns[-1][2].append(line.text)
        length += len(line.text) + 1
    messages = [
        Message(
            "system" if (name or "").lower() in unspoken else None,
            name,
            "\n".join(texts).rstrip(),
            time,
        )
        for name, time, texts in turns
    ]
    return id or UNTITLED, lines, messages


def messages_in(lines: Sequence[str]) -> list[Message]:
    return _read(lines, 1)[2]


def parse(lines: Sequence[str], first_line: int) -> Document:
    document_id, read, messages = _read(lines, first_line)
    document, builder = build_document(document_id, messages), base.EntityBuilder()
    for line in read:
        for start, end, mark in line.marks:
            span = span_at(
                document, line.message or 0, None, (line.offset + start, line.offset + end)
            )
            if span is None and is_in_marks(line.text, start, end):  # From an earlier release.
                continue
            if span is None:
                raise FormatError(
                    f"the mention {quoted(line.text[start:end])} has no word", line.number
                )
            entity, _, members = mark.partition("=")
            if entity == "-":
                entity = f"non-referring {len(builder.non_referring) + 1}"
                builder.non_referring.add(entity)
            builder.add(entity, span)
            for member in filter(None, members.split("+")):
                builder.add_member(entity, member, line.number)
    document = replace(document, entities=builder.build())
    return document.read_from(NAME, lines, first_line, builder.doubts(document))


def _marks(document: Document) -> dict[int | None, dict[int, str]]:
    """What to insert, by message and offset."""
    entities = base.without_crossings(base.without_gaps(document.entities))
    numbers = {e.id: str(n) for n, e in enumerate((e for e in entities if e.referring), 1)}
    mentions = sorted(
        ((s, e) for e in entities for s in e.spans), key=lambda m: reading_order(m[0])
    )
    marks: dict[int | None, dict[int, str]] = {}
    for (start, end), entity in mentions:
        first, last = document.places[start], document.places[end - 1]
        if first.message != last.message or "\n" in first.content[first.start : last.end]:
            continue
        mark = numbers.get(entity.id, "-")
        members = [numbers[member] for member in entity.members if member in numbers]
        if members and entity.referring and (start, end) == entity.spans[0]:
            mark += "=" + "+".join(members)
        inserts = marks.setdefault(first.message, {})
        inserts[first.start] = inserts.get(first.start, "") + "{"
        inserts[last.end] = f"|{mark}}}" + inserts.get(last.end, "")
    return marks


def rewrite(document: Document, source: Source) -> str:
    marks = _marks(document)
    written: list[str] = []
    declared = False
    for line in _read(source.lines, source.first_line)[1]:
        is_body = line.message is not None or bool(
            line.prefix.strip() and not base.is_comment(line.prefix.strip())
        )
        if is_body and not declared:
            written.append(_INLINE)
        declared = declared or is_body or base.one_line(line.prefix) == _INLINE
        inserts = marks.get(line.message, {})
        characters = ["\\" * (character in "{}|\\") + character for character in line.text] + [""]
        text = "".join(inserts.get(at, "") + c for at, c in enumerate(characters, line.offset))
        # Marks must not turn a line that continued a turn into one that starts one.
        needs_indent = line.offset > 0 and not line.prefix and (label(text) or label(line.text))
        indent = "  " if needs_indent else ""
        written.append(indent + line.prefix + text)
    ending = base.line_ending(source.lines)
    return ending.join(written) + ending


def _speaker_label(speaker: str | None) -> str:
    words = re.sub(r"[:：{|]|\*\*", " ", speaker or "").split()[: speakers.LONGEST_NAME_WORDS]
    name = " ".join(words)[:58].rstrip()
    return f"{name}: " if label(f"{name}: ") else f"({name}): "


def render(document: Document) -> str:
    placed = document if document.places else turns_as_messages(document)[1]
    texts = {
        (placed.places[s.start].message, placed.places[s.start].part): s for s in placed.sentences
    }
    lines = [f"# newdoc id = {base.one_line(document.id)}\n", _INLINE + "\n"]
    for sentence in texts.values():
        content = re.sub(r"[{}|\\]", r"\\\g<0>", placed.places[sentence.start].content)
        text = _speaker_label(sentence.speaker) + re.sub(r"\r\n?|\n", "\n  ", content.strip())
        lines += [line + "\n" for line in text.split("\n")]
    if not texts:
        return "".join(lines)
    fresh = parse(lines, 1)
    assert fresh.source
    entities = _carried_over(placed, fresh)
    return rewrite(fresh.with_entities(entities), fresh.source)


def _carried_over(old: Document, new: Document) -> list[Entity]:
    """`old`'s entities on the words of `new`, which holds the same text split anew."""

    def positions(document: Document) -> list[tuple[int, int]]:
        """Each word's start and end, counted in the visible characters before it."""
        found, count, previous = [], 0, None
        for place in document.places:
            if previous and previous[:2] != place[:2]:
                count += len("".join(previous.content[previous.end :].split()))
                previous = None
            count += len(
                "".join(place.content[previous.end if previous else 0 : place.start].split())
            )
            width = len("".join(place.content[place.start : place.end].split()))
            found.append((count, count + width))
            count, previous = count + width, place
        return found

    before, after = positions(old), positions(new)
    starts = {start: word for word, (start, _) in enumerate(after)}
    ends = {end: word + 1 for word, (_, end) in enumerate(after)}
    return [
        replace(
            entity,
            spans=tuple(
                (starts[before[start][0]], ends[before[end - 1][1]])
                for start, end in entity.spans
                if before[start][0] in starts and before[end - 1][1] in ends
            ),
        )
        for entity in old.entities
    ]


def extras(source: Source) -> set[str]:
    return set()
