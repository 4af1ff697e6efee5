"""What the generator reads: the parts of the history that are likeliest to matter, and the turn."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.passages import Passage, passages
from dialcoref.model.rewriting.spelling import END, Atom, Ids, Speller, atoms
from dialcoref.ua_format.chats.messages import Message
from dialcoref.ua_format.document import Place

TURN_SUBWORDS = 96
_SENTENCE_SUBWORDS, _ITEM_SUBWORDS, _NAME_SUBWORDS = 56, 12, 8
_RECENT_MESSAGES, _RECENT_PARTS, _LONGEST_NAME = 24, 8, 80
# Characters that are looked through at each end of a text, and of a sentence.
_OPENING, _CLOSING, _LONGEST_SENTENCE = 8000, 1500, 600
_UNNAMED = ("", "user", "human", "you", "me")
_CITATION = re.compile(r"\[\^?(?:doc|source ?)?\d{1,2}\]|(?<=\])\(https?://[^\s)]{0,500}\)")
_POINTER = re.compile(r"\b(?:it|its|he|him|his|she|her|they|them|their|these|those)\b", re.I)


class Word(NamedTuple):
    """An atom of the chat. `message` counts the context's strings first, as a document does."""

    atom: Atom
    message: int
    part: int | None
    content: str

    @property
    def place(self) -> Place:
        return Place(self.message, self.part, self.atom.start, self.atom.end, self.content)


@dataclass(frozen=True)
class History:
    ids: Ids
    words: tuple[Word, ...]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Turn:
    ids: Ids
    words: tuple[Word, ...]
    name: str
    passed_over: tuple[Place, ...]
    """Where a long message may point back, outside the sentences that are read."""


class _Sentence(NamedTuple):
    message: int
    part: int | None
    content: str
    passage: Passage

    @property
    def order(self) -> tuple[int, int, int]:
        return self.message, self.part or 0, self.passage.start

    @property
    def text(self) -> str:
        start, end = self.passage[:2]
        return self.content[start : min(end, start + _LONGEST_SENTENCE)]


def _name(message: Message) -> str:
    speaker = (message.speaker or "")[:_LONGEST_NAME]
    return "" if message.is_assistants or speaker.lower() in _UNNAMED else speaker


def _label(message: Message) -> str:
    return _name(message) or ("Agent" if message.is_assistants else "User")


def _sentences(index: int, message: Message, is_history: bool) -> list[_Sentence]:
    found, texts = [], list(message.texts())
    for part, text in texts[-_RECENT_PARTS:] if is_history else texts:
        ends = [(0, len(text))]
        if len(text) > _OPENING + _CLOSING:
            ends = [(0, _OPENING), (len(text) - _CLOSING, len(text))]
        for start, end in ends:
            is_answer = is_history and message.is_assistants
            found += [
                _Sentence(index, part, text, p) for p in passages(text, start, end, is_answer)
            ]
    return found


def _ranked(
    messages: Sequence[Message], context: int, speaker: str | None, wanted: Set[str]
) -> Iterator[tuple[float, _Sentence]]:
    """Each sentence that might be read, with a rank. The lowest are read first."""
    spoken = [n for n in range(context, len(messages)) if messages[n].is_spoken]
    own = [n for n in spoken if messages[n].speaker == speaker]
    recent = spoken[-_RECENT_MESSAGES:]
    ages = {n: len(recent) - at - 1 for at, n in enumerate(recent)}
    for index in {*range(context)[-_RECENT_MESSAGES:], *own[:1], *own[-1:], *recent}:
        age, message = ages.get(index, _RECENT_MESSAGES), messages[index]
        if index in own[-1:] or not age:
            first, step = 0.0, 1.0
        elif index < context or index in own[:1]:
            first, step = 1.5, 2.5
        elif not message.is_assistants:
            first, step = 1 + age / 3, 3.0
        else:
            first, step = 4 + age / 2, 2.0
        sentences = _sentences(index, message, True)
        for at, sentence in enumerate(sentences):
            rank = first + step * min(at, 4) + at / 100
            if sentence.passage.opens_item:
                rank = first + 1.2 + at / 100
            elif at == len(sentences) - 1 and "?" in sentence.text:
                rank = first
            elif at == len(sentences) - 1:
                rank = min(rank, first + 2.5 * step)
            rank += 3 * sentence.passage.is_detail
            yield rank - 0.8 * min(2, len(wanted & terms(sentence.text))), sentence


class Prompter:
    def __init__(self, speller: Speller, history_subwords: int) -> None:
        self.speller, self._room = speller, history_subwords

    def _words(self, sentence: _Sentence, most: int, cited: bool = True) -> tuple[list[Word], int]:
        """As many as have `most` subwords, and the number of their subwords."""
        message, part, content, (start, *_) = sentence
        end = start + len(sentence.text)
        skipped = (
            [] if cited else [found.span() for found in _CITATION.finditer(content, start, end)]
        )
        words, size = [], 0
        for atom in atoms(content, start, end):
            if any(first <= atom.start < last for first, last in skipped):
                continue
            if size + len(self.speller.of(atom)) > most:
                break
            size += len(self.speller.of(atom))
            words.append(Word(atom, message, part, content))
        return words, size

    def _ids(self, label: str, words: Iterable[Word]) -> Ids:
        opening = self.speller.text(label)[:_NAME_SUBWORDS] + self.speller.attached(":")
        return opening + tuple(id for word in words for id in self.speller.of(word.atom))

    def history(
        self, messages: Sequence[Message], context: int, speaker: str | None, wanted: Set[str]
    ) -> History:
        """The first `context` messages were seen and not said. `wanted` are the turn's terms."""
        ranked = sorted(
            _ranked(messages, context, speaker, wanted), key=lambda r: (r[0], r[1].order)
        )
        chosen: dict[_Sentence, tuple[list[Word], int]] = {}
        room, labelled = self._room, set()
        # A list item is first given its opening words, and the rest if room is left.
        for is_first_pass, sentences in (True, [s for _, s in ranked]), (False, chosen):
            for sentence in sentences:
                room += chosen.get(sentence, ([], 0))[1]
                is_cut = is_first_pass and sentence.passage.opens_item
                label = 2 * (sentence.message not in labelled)
                if is_first_pass and room - label < _ITEM_SUBWORDS:
                    break
                most = min(room - label, _ITEM_SUBWORDS if is_cut else _SENTENCE_SUBWORDS)
                chosen[sentence] = self._words(sentence, most, cited=False)
                room -= chosen[sentence][1] + label
                labelled.add(sentence.message)
        words = [w for s in sorted(chosen, key=lambda s: s.order) for w in chosen[s][0]]
        ids: list[int] = []
        names = []
        for index, own in groupby(words, lambda word: word.message):
            names.append(_name(messages[index]))
            ids += self._ids("Page" if index < context else _label(messages[index]), own)
        return History(tuple(ids), tuple(words), tuple(filter(None, dict.fromkeys(names))))

    def turn(self, index: int, message: Message) -> Turn:
        """Of a long message the ends are read, then what points back, then what fits."""
        sentences = _sentences(index, message, False)
        prose = [s for s in sentences if not s.passage.is_detail]
        pointing = [s for s in prose if _POINTER.search(s.text)]
        chosen: dict[_Sentence, list[Word]] = {}
        room, passed_over = TURN_SUBWORDS, []
        for sentence in dict.fromkeys([*prose[-1:], *prose[:1], *pointing, *sentences]):
            words, size = self._words(sentence, room) if room else ([], 0)
            start, end = sentence.passage[:2]
            unread = words[-1].atom.end if words else start
            if len(chosen) < 2 or not atoms(sentence.content, unread, min(end, unread + 40)):
                chosen[sentence], room = words, room - size
            else:
                unread, room = start, room * (size > _ITEM_SUBWORDS)
            if not sentence.passage.is_detail and (
                found := _POINTER.search(sentence.content, unread, end)
            ):
                passed_over.append(Place(index, sentence.part, *found.span(), sentence.content))
        for part, text in message.texts():
            if found := _POINTER.search(text, _OPENING, max(_OPENING, len(text) - _CLOSING)):
                passed_over.append(Place(index, part, *found.span(), text))
        read = [word for s in sorted(chosen, key=lambda s: s.order) for word in chosen[s]]
        ids = self.speller.word("Rewrite") + self._ids(_label(message), read)
        return Turn(
            (*ids, END),
            tuple(read),
            _name(message),
            tuple(sorted(passed_over[:8], key=lambda p: p.start)),
        )
