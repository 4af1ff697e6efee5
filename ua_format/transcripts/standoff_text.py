"""The text of a standoff file as dialogues, divided so that no annotation is cut."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from dialcoref.ua_format.chats.messages import Message, build_document
from dialcoref.ua_format.corpora import speakers
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.errors import TooLongError
from dialcoref.ua_format.exports.brat_heading import Heading
from dialcoref.ua_format.words import Offsets, find_words

Words = Iterable[tuple[Offsets, bool]]
"""Each with whether it starts a sentence."""

_LINE = re.compile(r"[^\r\n]+")
_UNSPACED = re.compile(r"\S+")
_WRITTEN_LABEL = re.compile(r"(?P<name>\S.{0,255}?): ")
_LABEL_CHARACTERS = 300
_PIECES_A_WORD, _ITEMS_A_WORD = 3, 2
_STOPS = frozenset(".!?")


def check_length(items: Iterable[object], max_words: int | None) -> None:
    """Of a file's words or annotations, before each is made to cost a kilobyte."""
    if max_words and next(islice(items, _ITEMS_A_WORD * max_words, None), None):
        raise TooLongError(f"the file has more words or annotations than {max_words} words allow")


class Cover:
    """Stretches of text, for asking whether any meets another."""

    def __init__(self, stretches: Iterable[Offsets]) -> None:
        self.stretches = sorted(stretches)
        self._reach = list(accumulate((end for _, end in self.stretches), max))

    def meets(self, start: int, end: int) -> bool:
        """With `start == end`: whether any goes across that point."""
        before = bisect_left(self.stretches, (end,))
        return before > 0 and self._reach[before - 1] > start

    def starting_in(self, start: int, end: int) -> list[Offsets]:
        every = self.stretches
        return every[bisect_left(every, (start,)) : bisect_left(every, (end,))]


class Text(NamedTuple):
    content: str
    sentences: Sequence[Sequence[Offsets]] = ()
    """The file's own words, if it has them. The line breaks between its sentences are then lost."""


class Dialogue(NamedTuple):
    document: Document
    offsets: list[Offsets]
    """Of each word, in the whole text."""


class _Turn(NamedTuple):
    speaker: str | None
    start: int
    end: int


class Divider:
    def __init__(self, text: Text, marked: Cover, mentions: Cover, linked: Cover) -> None:
        """`linked` reaches from one end of each link to the other."""
        self._content, self._marked, self._mentions = text.content, marked, mentions
        self._linked, self._sentence_starts = linked, {s[0][0] for s in text.sentences}
        self._tokens = Cover(word for sentence in text.sentences for word in sentence)

    def dialogues(self, max_words: int | None) -> Iterator[Dialogue]:
        lines = self._lines()
        headings = self._headings(lines)
        for first, last in pairwise([*(headings or [0]), len(lines)]):
            heading = headings.get(first)
            yield self._dialogue(heading, lines[first + bool(heading) : last], max_words)

    def _lines(self) -> list[Offsets]:
        """What may be lines, less those that begin inside a mention."""
        starts = {line.start() for line in _LINE.finditer(self._content)} | self._sentence_starts
        free = [start for start in sorted(starts) if not self._mentions.meets(start, start)]
        return list(pairwise([*free, len(self._content)]))

    def _label(self, line: Offsets) -> re.Match[str] | None:
        return speakers.label(self._content[line[0] : min(line[1], line[0] + _LABEL_CHARACTERS)])

    def _headings(self, lines: Sequence[Offsets]) -> dict[int, Heading]:
        """By line. A text has them only if it opens with one."""
        found: dict[int, Heading] = {}
        for number, (start, end) in enumerate(lines):
            is_free = not (self._marked.meets(start, end) or self._linked.meets(start, start))
            is_sure = not number or self._content[start - 1] == "\n"
            if is_free and (is_sure or any(map(self._label, lines[number + 1 : number + 2]))):
                heading = Heading.parse(self._content[start:end])
                found |= {number: heading} if heading else {}
            if not found:
                break
        return found

    def _turns(self, content: str, base: int, lines: Sequence[Offsets], ours: bool) -> list[_Turn]:
        """`content` is the text from `base` on. In our own text, a line is a turn."""
        opening = [content[s - base : min(e, s + _LABEL_CHARACTERS) - base] for s, e in lines]
        is_exact = ours and not self._sentence_starts
        labels = _speaker_labels(opening, ours, is_exact)
        turns: list[_Turn] = []
        for number, (start, end) in enumerate(lines):
            if number in labels:
                name, said = labels[number]["name"].strip(), start + labels[number].end()
                # A name that someone has marked stays among the words.
                turns.append(_Turn(name, start if self._marked.meets(start, said) else said, end))
            elif is_exact or not turns:
                turns.append(_Turn(None, start, end))
            else:
                turns[-1] = turns[-1]._replace(end=end)
        return turns

    def _dialogue(
        self, heading: Heading | None, lines: Sequence[Offsets], max_words: int | None
    ) -> Dialogue:
        base, end = (lines[0][0], lines[-1][1]) if lines else (0, 0)
        content = heading.unboxed(self._content[base:end]) if heading else self._content[base:end]
        turns = self._turns(content, base, lines, bool(heading))
        texts = [content[turn.start - base : turn.end - base].rstrip() for turn in turns]
        messages = [Message(name=t.speaker, content=s) for t, s in zip(turns, texts, strict=True)]
        most = max_words and _PIECES_A_WORD * max_words + 1
        words = {
            n: islice(self._words(texts[n], turn.start, heading), most)
            for n, turn in enumerate(turns)
        }
        document = build_document(heading.id if heading else UNTITLED, messages, max_words, words)
        offsets = [
            (turns[place.message].start + place.start, turns[place.message].start + place.end)
            for place in document.places
        ]
        return Dialogue(document, offsets)

    def _words(self, said: str, base: int, heading: Heading | None) -> Words:
        """Our own text gets the words that it had, so that it can be scored against its source."""
        if heading and heading.is_tokenised:
            words = _between_spaces(said)
        elif heading or not self._sentence_starts:
            words = self._with_marked(said, base)
        else:
            tokens = self._tokens.starting_in(base, base + len(said))
            words = (((s - base, e - base), s in self._sentence_starts) for s, e in tokens)
        for rank, ((start, end), is_first) in enumerate(words):
            is_cut = self._mentions.meets(base + start, base + start)
            yield (start, end), not rank or (is_first and not is_cut)

    def _with_marked(self, said: str, base: int) -> Words:
        """Its words; and what is marked where we find none, such as an address, is one."""
        pieces = self._marked.starting_in(base, base + len(said))
        marked, done = [(start - base, end - base) for start, end in reversed(pieces)], 0
        for (start, end), is_first in chain(find_words(said), [((len(said), len(said)), False)]):
            while marked and marked[-1][0] < start:
                first, last = marked.pop()
                if done <= first and last <= start:
                    yield from ((w.span(), False) for w in _UNSPACED.finditer(said, first, last))
                    done = last
            if start < end:
                yield (start, end), is_first
            done = end


def _speaker_labels(lines: Sequence[str], ours: bool, is_exact: bool) -> dict[int, re.Match[str]]:
    """By line. In prose, a title or a caption with a colon names nobody."""
    found = ((n, speakers.label(line)) for n, line in enumerate(lines) if line[:1] != " ")
    labels = {n: label for n, label in found if label}
    if is_exact and 2 * len(labels) >= len(lines):
        return {n: label for n, label in enumerate(map(_WRITTEN_LABEL.match, lines)) if label}
    names = speakers.speakers_among(labels, opens_with_text=0 not in labels)
    recur = len(names) >= 2 * len(set(names.values())) > 2 and 10 * len(names) > len(lines)
    is_dialogue = 4 * len(names) > len(lines) or (0 in names and (ours or recur))
    return {n: labels[n] for n in names} if is_dialogue else {}


def _between_spaces(said: str) -> Words:
    before = ""
    for word in _UNSPACED.finditer(said):
        yield word.span(), before in _STOPS
        before = word[0]
