"""What the editor is told beyond the encoder's vectors: the resolver's findings, lists, repeats."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.english import lexicon
from dialcoref.model.english.grammar import POSSESSIVE_DETERMINERS, PREPOSITIONS
from dialcoref.model.english.lexicon import Form, form_of, plain
from dialcoref.model.english.lists import Item, ordinals, picks
from dialcoref.model.english.naming import without_possessive
from dialcoref.model.english.terms import term_of
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released import script
from dialcoref.model.rewriting.released.entities import Entities, Mention
from dialcoref.model.rewriting.released.excerpt import Clip, Excerpt
from dialcoref.ua_format.document import Span

WORD_CUES = {
    "who said it, and how long ago": 4 * 8,
    "opens the chat, opens its message": 4,
    "its term is on the other side too": 3,
    "messages with its term, by the speaker and by others": 16,
    "capitals": 6,
    "a mention starts, ends, refers": 8,
    "tie between turn and history": 9,
    "earlier mentions of its entity": 6,
    "list item": 12,
    "picked, emphasised": 4,
    "the turn has an attachment, has no history": 4,
}
SPAN_CUES = {
    "length": script.LONGEST_SPAN,
    "is a mention, is its entity's name": 3,
    "opens and ends a clip": 4,
    "terms that the turn has too": 3,
    "has a comma or bracket": 2,
}
PAIR_CUES = {"resolver's link by confidence": 1 + 4 * 3, "ordinal": 3, "repeats, follows": 4}
NOT_OPENING_A_SPAN = (
    lexicon.ARTICLES | POSSESSIVE_DETERMINERS | PREPOSITIONS | {"and", "or", "that", "'s", "n't"}
)
_DETERMINERS = lexicon.ARTICLES | POSSESSIVE_DETERMINERS | lexicon.DEMONSTRATIVES
_BACK_BUCKETS = (0, 1, 2, 3, 4, 6, 10)
_SURE = (0.5, 0.85)
_SIZES = (0, 1, 2, 4)
_LONGEST_WORD = 100
_QUOTATION = re.compile(r"\"[^\"\n]{1,400}\"|“[^”\n]{1,400}”|(?<!\w)['‘][^'’\n]{1,400}['’](?!\w)")
_ATTACHED = re.compile(r"```|~~~|https?://|`[^`\n]")
_PARTICIPANTS = (Form.I, Form.WE, Form.YOU)


def _rows(values: Any, sizes: dict[str, int]) -> Integers:
    """Cues in the last axis become rows of one embedding table."""
    table = np.asarray(values, dtype=np.int64)
    shaped = table if table.size else table.reshape(0, len(sizes))
    return np.asarray(shaped + np.cumsum([0, *sizes.values()])[:-1])


class Cues:
    """For one excerpt. Spans are of the document's words, and gaps count from the turn's start."""

    def __init__(self, chat: Chat, entities: Entities, excerpt: Excerpt) -> None:
        self.chat, self.entities, self.excerpt = chat, entities, excerpt
        self._text, turn = chat.document.words, excerpt.turn
        self.terms = {word: term_of(self._text[word]) for word in excerpt.words}
        self.asked = {self.terms[word] for word in turn} - {""}
        self._ordinals = ordinals(self._text[turn.start : turn.stop])
        self._in_turn = entities.within(turn.start, turn.stop)
        self._in_history = [m for c in excerpt.shown for m in entities.within(c.start, c.end)]
        self.mention_at = {self._core(m.span): m for m in self._in_history if m.entity.referring}
        self._item_of = self._items()
        self.spans = [span for clip in excerpt.shown for span in self._spans(clip)]
        self._first, self._end = np.array(self.spans, dtype=np.int64).reshape(-1, 2).T
        self.allowed = self._allowed()

    def _core(self, span: Span) -> Span:
        start, end = without_possessive(self.chat.document, span)
        while end - start > 1 and (
            plain(self._text[start]) in _DETERMINERS or not self._text[start][0].isalnum()
        ):
            start += 1
        return start, end

    def _spans(self, clip: Clip) -> list[Span]:
        found = []
        for start in range(clip.start, clip.end):
            opening = plain(self._text[start])
            if opening in NOT_OPENING_A_SPAN or not (opening[0].isalnum() or opening in "$£€#@"):
                continue
            if self._is_hyphenated(start):
                continue
            has_term = False
            for last in range(start, min(clip.end, start + script.LONGEST_SPAN)):
                if len(self._text[last]) > _LONGEST_WORD:
                    break
                has_term = has_term or bool(self.terms[last])
                if has_term and self.may_end_span(last):
                    found.append((start, last + 1))
        return found

    def may_end_span(self, word: int) -> bool:
        text = plain(self._text[word])
        is_whole = text not in NOT_OPENING_A_SPAN or self._is_hyphenated(word)
        return text in ("%", "+", "#") or (
            text[0].isalnum() and is_whole and not self._is_hyphenated(word + 2)
        )

    def _is_hyphenated(self, word: int) -> bool:
        """To the word before it."""
        if not 2 <= word < len(self._text) or self._text[word - 1] != "-":
            return False
        before, _, own = self.chat.document.places[word - 2 : word + 1]
        return before[:2] == own[:2] and before.end + 1 == own.start

    def _items(self) -> dict[int, Item]:
        """By word. Noun phrases in a row, as in "tea, coffee or juice", are items too."""
        found: dict[int, Item] = {}
        for clip in self.excerpt.shown:
            if clip.item:
                item = clip.item._replace(start=clip.start)
                found |= dict.fromkeys(range(clip.start, clip.end), item)
                continue
            for row in self._coordinated(clip):
                for number, span in enumerate(row, 1):
                    item = Item(self._core(span)[0], number, number == len(row))
                    found |= dict.fromkeys(range(*span), item)
        return found

    def _coordinated(self, clip: Clip) -> list[list[Span]]:
        rows: list[list[Span]] = []
        for mention in self.entities.within(clip.start, clip.end):
            start, end = mention.span
            if not mention.entity.referring or {"and", "or", ","} & set(self._text[start:end]):
                continue
            if rows and start < rows[-1][-1][1]:
                continue
            between = set(self._text[rows[-1][-1][1] : start]) if rows else set()
            if between and between <= {",", "and", "or", "vs", "versus"}:
                rows[-1].append(mention.span)
            else:
                rows.append([mention.span])
        return [row for row in rows if len(row) > 1]

    def _allowed(self) -> NDArray[np.bool_]:
        """[gaps, actions]: no edit enters a quotation, cuts a word, or leaves its sentence."""
        turn, places = self.excerpt.turn, self.chat.document.places
        quoted = set()
        for part in {places[word].part for word in turn}:
            own = [word for word in turn if places[word].part == part]
            first, end = places[own[0]], places[own[-1]].end
            for quotation in _QUOTATION.finditer(first.content, first.start, end):
                inside = {w for w in own if quotation.start() < places[w].start < quotation.end()}
                quoted |= inside if len(inside) < len(turn) - 2 else set()
        allowed = np.zeros((len(turn) + 1, script.ACTIONS), dtype=np.bool_)
        allowed[:, script.KEEP] = allowed[-1, script.INSERT] = True
        for gap, word in enumerate(turn):
            is_clitic = gap > 0 and places[word - 1].end == places[word].start
            is_clitic = (
                is_clitic and self._text[word][-1].isalpha() and self._text[word - 1].isalpha()
            )
            if word not in quoted and not is_clitic:
                allowed[gap, script.INSERT] = True
                end = min(turn.stop, self.chat.sentence_of(word).end, word + script.MOST_REPLACED)
                for replaced, last in enumerate(range(word, end), 1):
                    if last in quoted or self._text[last] in '.?!"“”':
                        break
                    allowed[gap, script.INSERT + replaced] = True
        return allowed

    def _ties(self) -> dict[int, int]:
        """By word: how the resolver ties it to the other side."""
        turn, ties, pointed_at = self.excerpt.turn, dict[int, int](), dict[str, int]()
        for mention in self._in_turn:
            form = form_of(self._text[mention.span[0] : mention.span[1]])
            if form in _PARTICIPANTS or not mention.entity.referring:
                continue
            related = self.entities.with_members(mention.entity)
            for entity in related:
                pointed_at[entity.id] = 1 + (form != Form.NOMINAL)
            name = self.entities.name(mention.entity, mention.span[0])
            if any(entity.spans[0][0] < turn.start for entity in related):
                tie = 6 + bisect_left(_SURE, mention.confidence)
            else:
                tie = 5 if name else 3 + bool(mention.rank)
            ties |= dict.fromkeys(range(*mention.span), tie)
        for mention in self._in_history:
            if tie := pointed_at.get(mention.entity.id, 0):
                ties |= dict.fromkeys(range(*mention.span), tie)
        return ties

    def _mention_cues(self) -> tuple[Counter[int], dict[int, int]]:
        edges, sizes = Counter[int](), dict[int, int]()
        mentions = self._in_history + self._in_turn
        edges.update({mention.span[0] for mention in mentions})
        edges.update(dict.fromkeys((mention.span[1] - 1 for mention in mentions), 2))
        edges.update(dict.fromkeys((m.span[0] for m in mentions if not m.entity.referring), 4))
        for mention in mentions:
            before_turn = bisect_left(mention.entity.spans, (self.excerpt.turn.start,))
            sizes |= dict.fromkeys(range(*mention.span), 1 + bisect_left(_SIZES, before_turn))
        return edges, sizes

    def _repeats(self) -> tuple[Counter[str], Counter[str], set[str]]:
        """Messages with each term, by the speaker and by others; words seen inside a sentence."""
        own, others, inner = set[tuple[int, str]](), set[tuple[int, str]](), set[str]()
        for clip in self.excerpt.clips:
            words = self._text[clip.start : clip.end]
            inner.update(words[1:])
            said = own if clip.speaker == self.chat.speaker else others
            said.update((clip.message, term) for term in map(term_of, words) if term)
        return Counter(t for _, t in own), Counter(t for _, t in others), inner

    def words(self) -> Integers:
        chat, turn, places = self.chat, self.excerpt.turn, self.chat.document.places
        ties, (edges, sizes), (own, others, inner) = (
            self._ties(),
            self._mention_cues(),
            self._repeats(),
        )
        spoken = [clip.message for clip in self.excerpt.clips if clip.message >= chat.context]
        has_attachment = chat.message.has_attachment or any(
            _ATTACHED.search(text) for _, text in chat.message.texts()
        )
        about_turn = has_attachment + 2 * (not self.excerpt.shown)
        picked, rows = set(self._ordinals) - {0}, []
        for clip in (*self.excerpt.shown, Clip(turn.start, turn.stop, -1, None, 0, True, None)):
            is_turn = clip.start == turn.start
            role = 3 if clip.message < chat.context else 1 + (clip.speaker != chat.speaker)
            origin = 0 if is_turn else role * 8 + bisect_left(_BACK_BUCKETS, clip.back)
            position = 2 * (clip.message in spoken[:1]) + clip.opens_message
            for word in range(clip.start, clip.end):
                text, term, item = self._text[word], self.terms[word], self._item_of.get(word)
                shared = own[term] + others[term] if is_turn else term in self.asked
                capitals = int(text[0].isdigit())
                if text[0].isupper():
                    capitals = 2 if word > clip.start else 3 if text in inner else 4
                    capitals += capitals == 4 and text.lower() in inner
                is_picked = bool(item and any(picks(ordinal, item) for ordinal in picked))
                if is_turn:
                    is_picked = bool(self._ordinals[word - turn.start])
                place = places[word]
                rows.append(
                    (
                        origin,
                        position,
                        1 + bool(shared) if term else 0,
                        min(3, own[term]) * 4 + min(3, others[term]),
                        capitals,
                        edges[word],
                        ties.get(word, 0),
                        sizes.get(word, 0),
                        min(5, item.number) * 2 + item.is_last if item else 0,
                        is_picked + 2 * place.content.endswith(("*", "`"), 0, place.start),
                        about_turn,
                    )
                )
        return _rows(rows, WORD_CUES)

    def _span_cues(self) -> Integers:
        starts = {clip.start for clip in self.excerpt.shown}
        ends = {clip.end - (not self.may_end_span(clip.end - 1)) for clip in self.excerpt.shown}
        rows = []
        for start, end in self.spans:
            kind = 0
            if mention := self.mention_at.get((start, end)):
                kind = 1 + (
                    self.entities.name(mention.entity, self.excerpt.turn.start) == mention.span
                )
            terms = self.terms_of((start, end))
            rows.append(
                (
                    end - start - 1,
                    kind,
                    (start in starts) + 2 * (end in ends),
                    (not terms.isdisjoint(self.asked)) + (terms <= self.asked),
                    not {",", "(", ":", ";"}.isdisjoint(self._text[start:end]),
                )
            )
        return _rows(rows, SPAN_CUES)

    def terms_of(self, span: Span) -> set[str]:
        return {self.terms[word] for word in range(*span)} - {""}

    def reader_input(self, hidden: Any) -> script.ReaderInput:
        words = np.array(self.excerpt.words, dtype=np.int64)
        return script.ReaderInput(
            hidden=hidden,
            first_subword=self.excerpt.first_subword,
            last_subword=self.excerpt.last_subword,
            word_cues=self.words(),
            turn=np.arange(len(words) - len(self.excerpt.turn), len(words)),
            span_first=np.searchsorted(words, self._first),
            span_last=np.searchsorted(words, self._end - 1),
            span_cues=self._span_cues(),
            allowed=self.allowed,
        )

    def mention_replaced(self, gap: int, action: int) -> Mention | None:
        """The resolver's mention that an edit replaces or stands in."""
        start = self.excerpt.turn.start + gap
        end = start + action - script.INSERT
        touched = [
            m
            for m in self._in_turn
            if m.entity.referring and m.span[0] < max(end, start + 1) and start < m.span[1]
        ]
        return min(
            touched, key=lambda m: abs(m.span[0] - start) + abs(m.span[1] - end), default=None
        )

    def pairs(self, gap: int, action: int, earlier: Sequence[int]) -> Integers:
        """[choices, cues] for one step of an edit."""
        values = np.zeros((script.FIRST_SPAN + len(self.spans), len(PAIR_CUES)), dtype=np.int64)
        link, ordinal, sequel = values[script.FIRST_SPAN :].T
        if replaced := self.mention_replaced(gap, action):
            entity, sure = replaced.entity, 4 * bisect_left(_SURE, replaced.confidence)
            name = self.entities.name(entity, self.excerpt.turn.start)
            for (start, end), mention in self.mention_at.items():
                exact = (self._first == start) & (self._end == end)
                if mention.entity is entity:
                    link[(self._first >= start) & (self._end <= end) & (link == 0)] = sure + 1
                    link[exact] = sure + 2 + (mention.span == name)
                elif mention.entity.id in entity.members:
                    link[exact] = sure + 4
        for wanted in filter(None, self._ordinals[gap : gap + action - script.INSERT]):
            for word, item in self._item_of.items():
                if picks(wanted, item):
                    opens = all(not self.terms[before] for before in range(item.start, word))
                    ordinal[self._first == word] = 1 + opens
        taken = [self.spans[choice - script.FIRST_SPAN] for choice in earlier]
        for _, end in taken:
            sequel[(self._first >= end) & (self._first < end + script.LONGEST_SPAN)] = 2
        used = {term for span in taken for term in self.terms_of(span)}
        for word, term in self.terms.items():
            if term in used:
                sequel[(self._first <= word) & (word < self._end)] |= 1
        return _rows(values, PAIR_CUES)
