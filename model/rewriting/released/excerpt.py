"""Chooses the parts of the history that the editor reads beside a turn.

The choice is by sentence and by likely use, not by distance, so a name stays in reach behind a
long answer.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.english.lists import Item, list_items, ordinals, picks
from dialcoref.model.english.terms import term_of
from dialcoref.model.ranking.windows import Integers, WindowCutter
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released.entities import Entities
from dialcoref.ua_format.document import Sentence

_RECENT_MESSAGES = 20
_CLIP_WORDS, _ITEM_HEAD_WORDS = 32, 9
_TURN_SHARE = 0.4
_MARKER_SUBWORDS = 3
_LEAST_WORTH = 3.0
_PARTICIPANTS = (Form.I, Form.WE, Form.YOU)


class Clip(NamedTuple):
    """A sentence of the history, or a part of one. Nothing is copied across two."""

    start: int
    end: int
    message: int
    speaker: str | None
    back: int
    """How many spoken messages later the turn is."""
    opens_message: bool
    item: Item | None
    """The list item that it opens."""
    worth: float = 0.0


@dataclass(frozen=True)
class Excerpt:
    clips: list[Clip]
    """All that were weighed; `shown` are those that fit."""
    shown: list[Clip]
    turn: range
    ids: Integers  # [subwords]
    words: list[int]
    """Indices into the document. The turn's are last."""
    first_subword: Integers  # [words]
    last_subword: Integers  # [words]


def stretches(chat: Chat, cutter: WindowCutter, window: int) -> list[range]:
    """The message in parts that leave room for history, cut between sentences where possible."""
    room, words, found = int(window * _TURN_SHARE), chat.words, []
    start = sentence_start = words.start
    used = used_before_sentence = 0
    sentence_starts = {s.start for s in chat.document.sentences[chat.sentence_number(start) :]}
    for word in words:
        if word in sentence_starts:
            sentence_start, used_before_sentence = word, used
        length = len(cutter.subwords(chat.document.words[word]))
        if used + length > room:
            cut, left = (sentence_start, used - used_before_sentence)
            if sentence_start <= start:
                cut, left = word, 0
            if cut > start:
                found.append(range(start, cut))
            start, used = cut, left
        used += length
    return [*found, range(start, words.stop)] if words else []


def _messages(chat: Chat, turn: range) -> Iterator[tuple[int, list[Sentence]]]:
    """The recent messages before the turn, the first one and the context, with their distance."""
    places = chat.document.places
    earlier = chat.document.sentences[: chat.sentence_number(turn.start - 1) + 1]
    grouped = [(m, list(s)) for m, s in groupby(earlier, lambda s: places[s.start].message)]
    first_spoken = next((message for message, _ in grouped if message >= chat.context), 0)
    for back, (message, sentences) in enumerate(reversed(grouped), 1):
        if back <= _RECENT_MESSAGES or message <= first_spoken:
            yield back, sentences


def _items(chat: Chat, start: int, end: int) -> dict[int, Item]:
    """A message's list items, by their first word."""
    places, found = chat.document.places[start:end], {}
    for part, text in {place.part or 0: place.content for place in places}.items():
        for item in list_items(text):
            word = bisect_left(places, (part, item.start), key=lambda p: (p.part or 0, p.start))
            found[start + word] = item
    return found


def _clips(chat: Chat, sentences: list[Sentence], back: int, before: int) -> Iterator[Clip]:
    first, last = sentences[0].start, min(before, sentences[-1].end)
    items, message = _items(chat, first, last), chat.document.places[first].message
    cuts = {s.start for s in sentences} | {word for word in items if word < last} | {last}
    for start, end in pairwise(sorted(cuts)):
        while start < end:
            most = _ITEM_HEAD_WORDS if start in items else _CLIP_WORDS
            stop = end if end - start < most * 4 // 3 else start + most
            yield Clip(
                start, stop, message, sentences[0].speaker, back, start == first, items.get(start)
            )
            start = stop


def _worth(chat: Chat, clip: Clip, position: int, is_last: bool, is_opening: bool) -> float:
    """Of a clip by its place alone. People's own questions set the topic; answers name things."""
    if clip.message < chat.context:
        return 8.5 - 0.5 * position - 0.1 * clip.message
    if clip.speaker == chat.speaker:
        worth = max(10 - 0.35 * clip.back, 8.2 * is_opening)
        return worth - (0.2 * bool(position) if is_last else 0.7 * position)
    worth = 9.9 - 0.7 * clip.back if clip.back > 1 else 9.5
    if clip.item:
        return worth - 0.5 - 0.05 * clip.item.number
    return worth - (0 if not position else 1.5 if is_last else 1.2 + 0.25 * position)


def _named_in_turn(chat: Chat, entities: Entities, turn: range) -> set[int]:
    """The first word of the name of each earlier entity that the turn points at."""
    words = chat.document.words
    names = (
        entities.name(entity, turn.start)
        for mention in entities.within(turn.start, turn.stop)
        if form_of(words[mention.span[0] : mention.span[1]]) not in _PARTICIPANTS
        for entity in entities.with_members(mention.entity)
    )
    return {name[0] for name in names if name}


def _weighed_clips(chat: Chat, entities: Entities, turn: range) -> list[Clip]:
    words, places = chat.document.words, chat.document.places
    asked = set(map(term_of, words[turn.start : turn.stop])) - {""}
    picked = set(ordinals(words[turn.start : turn.stop])) - {0}
    unseen_names, weighed = _named_in_turn(chat, entities, turn), []
    messages = list(_messages(chat, turn))
    spoken = [
        back for back, sentences in messages if places[sentences[0].start].message >= chat.context
    ]
    for back, sentences in messages:
        clips = list(_clips(chat, sentences, back, turn.start))
        for position, clip in enumerate(clips):
            is_opening = back == max(spoken, default=0)
            worth = _worth(chat, clip, position, position + 1 == len(clips), is_opening)
            worth += 1.2 * min(
                2, len(asked.intersection(map(term_of, words[clip.start : clip.end])))
            )
            if clip.item and any(picks(ordinal, clip.item) for ordinal in picked):
                worth += 4
            if named := {word for word in unseen_names if clip.start <= word < clip.end}:
                worth, unseen_names = max(worth, 9.4), unseen_names - named
            weighed.append(clip._replace(worth=worth))
    for word in sorted(unseen_names):  # From before the recent messages.
        sentence = chat.sentence_of(word)
        start = max(sentence.start, word - _ITEM_HEAD_WORDS)
        end = min(sentence.end, start + _CLIP_WORDS)
        if not any(clip.start < end and start < clip.end for clip in weighed):
            message, back = places[word].message, _RECENT_MESSAGES + 1
            weighed.append(Clip(start, end, message, sentence.speaker, back, False, None, 9.4))
    return sorted(weighed, key=lambda clip: clip.start)


def _that_fit(chat: Chat, clips: list[Clip], cutter: WindowCutter, room: int) -> list[Clip]:
    shown, marked = [], set[int]()
    for clip in sorted(clips, key=lambda clip: (-clip.worth, -clip.start)):
        if clip.worth < _LEAST_WORTH:
            break
        cost = sum(len(cutter.subwords(w)) for w in chat.document.words[clip.start : clip.end])
        cost += _MARKER_SUBWORDS * ((clip.message not in marked) + bool(clip.item))
        if cost <= room:
            room -= cost
            marked.add(clip.message)
            shown.append(clip)
    return sorted(shown, key=lambda clip: clip.start)


def excerpt(
    chat: Chat, entities: Entities, turn: range, cutter: WindowCutter, window: int
) -> Excerpt:
    text = chat.document.words
    own_length = sum(len(cutter.subwords(text[word])) for word in turn)
    clips = _weighed_clips(chat, entities, turn)
    shown = _that_fit(chat, clips, cutter, window - own_length - _MARKER_SUBWORDS - 2)
    speakers, ids = {chat.speaker: 0}, [cutter.start]
    rows: list[tuple[int, int, int]] = []
    message = None
    for clip in (*shown, Clip(turn.start, turn.stop, -1, chat.speaker, 0, True, None)):
        if clip.message != message:
            ids += cutter.turn_marker(speakers.setdefault(clip.speaker, len(speakers)))[not rows :]
            message = clip.message
        if clip.item:
            ids += cutter.subwords(str(clip.item.number)) + cutter.subwords(".")
        for word in range(clip.start, clip.end):
            subwords = cutter.subwords(text[word])
            rows.append((word, len(ids), len(ids) + len(subwords) - 1))
            ids += subwords
    words, first, last = np.array(rows, dtype=np.int64).T.copy()
    all_ids = np.array([*ids, cutter.separator], dtype=np.int64)
    return Excerpt(clips, shown, turn, all_ids, words.tolist(), first, last)
