"""The rewriter of a model that has no learned one: it replaces what points back with a name."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from math import prod

from dialcoref.model.english.lexicon import DEMONSTRATIVES, FUNCTION_WORDS, Form, form_of, plain
from dialcoref.model.english.naming import best_mention, leans_on_context, without_possessive
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.result import Change, Doubt, Rewrite, Suggestion, outcome
from dialcoref.ua_format.chats.messages import place_of, plain_text
from dialcoref.ua_format.document import Document, Entity, Place, Sentence, Span, reading_order

_PERSONAL = (Form.HE, Form.SHE, Form.IT, Form.THEY)
_THIRD_PERSON = (*_PERSONAL, Form.THIS, Form.THESE)
_POSSESSIVES = frozenset({"his", "hers", "its", "their", "theirs"})
_SPELLED_OUT = {"'re": "are", "re": "are", "'ve": "have", "ve": "have", "'ll": "will", "ll": "will"}
_AFTER_HAS = frozenset({"been", "got", "had"})
_OTHER_SIDE = {"my": "your", "your": "my", "mine": "yours", "yours": "mine"}
_LONGEST_NAME_WORDS = 16
_LONGEST_NAME_CHARACTERS = 400
_DEEPEST_NAME = 4
UNSURE_BELOW = 0.001
"""The rules' confidence is 0 where they leave something unresolved."""


Named = tuple[str, float]
"""A wording, and the confidence of the weakest link that it rests on."""


class _Namer:
    """Finds words for a mention that need no context, as `speaker` would say them."""

    def __init__(self, document: Document, speaker: str | None) -> None:
        self._document, self._speaker = document, speaker
        self._by_id = {entity.id: entity for entity in document.entities}
        self.entity_at = {span: entity for entity in document.entities for span in entity.spans}
        self._longer_at = {start for start, end in self.entity_at if end - start > 1}
        self._lower_case = {word for word in document.words if word.islower()}
        self._best: dict[str, Span | None] = {}
        self._wordings: dict[tuple[Span, int], Named | None] = {}
        self._link_confidences: dict[str, list[float]] = {}

    def sentence_of(self, word: int) -> Sentence:
        sentences = self._document.sentences
        return sentences[bisect_right(sentences, word, key=lambda sentence: sentence.start) - 1]

    def word_after(self, span: Span) -> str:
        is_last = span[1] >= self.sentence_of(span[0]).end
        return "" if is_last else plain(self._document.words[span[1]])

    def points_back(self, span: Span) -> bool:
        words = self._document.words[span[0] : span[1]]
        is_reflexive = plain(words[0]).endswith(("self", "selves"))
        return leans_on_context(words) or (form_of(words) in _THIRD_PERSON and not is_reflexive)

    def source(self, entity: Entity) -> Span | None:
        """The mention that names an entity."""
        if entity.id not in self._best:
            spans = [s for s in entity.spans if s[1] - s[0] <= _LONGEST_NAME_WORDS]
            self._best[entity.id] = best_mention(self._document, spans)
        return self._best[entity.id]

    def replacement(self, span: Span, depth: int = 0) -> Named | None:
        entity = self.entity_at.get(span)
        if entity is None or not entity.referring or depth > _DEEPEST_NAME:
            return None
        source = self.source(entity)
        if source and source[0] <= span[0] < source[1] and not entity.members:
            return None
        if not (named := self._name(entity, depth, avoid=span)):
            return None
        name, confidence = named
        if len(name) > _LONGEST_NAME_CHARACTERS:
            return None
        if self._is_possessive(span):
            is_plural = form_of(self._document.words[span[0] : span[1]]) == Form.THEY
            name += "'" if is_plural and name.endswith("s") else "'s"
        return name, min(confidence, self._link_confidence(entity, span))

    def _link_confidence(self, entity: Entity, span: Span) -> float:
        """A pronoun is no surer than the pronouns between it and the last full mention."""
        if entity.id not in self._link_confidences:
            chained = list(entity.confidences or (1.0,) * len(entity.spans))
            for index in range(2, len(chained)):
                if self.points_back(entity.spans[index - 1]):
                    chained[index] = min(chained[index], chained[index - 1])
            self._link_confidences[entity.id] = chained
        index = bisect_left(entity.spans, reading_order(span), key=reading_order)
        return self._link_confidences[entity.id][index]

    def _is_possessive(self, span: Span) -> bool:
        word = plain(self._document.words[span[1] - 1])
        if word == "her":
            following = self.word_after(span)
            is_noun_like = following[:1].isalnum() and following not in FUNCTION_WORDS
            return span[0] in self._longer_at and is_noun_like
        return word in _POSSESSIVES or without_possessive(self._document, span) != span

    def _name(self, entity: Entity, depth: int, avoid: Span) -> Named | None:
        source = self.source(entity)
        if source and not (entity.members and (source == avoid or self.points_back(source))):
            if (source, depth) not in self._wordings:
                named = self._wording(without_possessive(self._document, source), depth)
                self._wordings[source, depth] = named
            return self._wordings[source, depth]
        if depth > _DEEPEST_NAME:
            return None
        members = [self._name(self._by_id[id], depth + 1, avoid) for id in entity.members]
        found = [member for member in members if member]
        if len(found) < max(2, len(members)):
            return None
        names, confidences = zip(*found, strict=True)
        return f"{', '.join(names[:-1])} and {names[-1]}", min(confidences)

    def _wording(self, span: Span, depth: int) -> Named | None:
        """A mention's words, with its own pronouns resolved, as in the middle of a sentence."""
        document, sentence = self._document, self.sentence_of(span[0])
        text, confidence = "", 1.0
        for index in range(*span):
            word, lowered = document.words[index], plain(document.words[index])
            form, inner = form_of([word]), self.entity_at.get((index, index + 1))
            if (
                form in _PERSONAL
                and inner
                and inner.referring
                and self.points_back(inner_span := (index, index + 1))
            ):
                # In "Mira and her bike" the pronoun is already explained.
                if not any(span[0] <= start < index for start, _ in inner.spans):
                    if not (named := self.replacement(inner_span, depth + 1)):
                        return None
                    word, confidence = named[0], min(confidence, named[1])
            elif form in (Form.I, Form.YOU) and sentence.speaker != self._speaker:
                is_mine_now = form == Form.I or not inner or inner.speaker in (None, self._speaker)
                if lowered not in _OTHER_SIDE or not is_mine_now:
                    return None
                word = _OTHER_SIDE[lowered]
            elif index == span[0] and lowered in ("a", "an") and span[1] - span[0] > 1:
                word = "the" if word.islower() or index == sentence.start else word
            elif index == sentence.start and word != "I" and word[1:] == lowered[1:]:
                is_common = lowered in FUNCTION_WORDS or lowered in self._lower_case
                word = word.lower() if is_common else word
            spaced = index > span[0] and " " in plain_text(document, (index - 1, index + 1))
            text += " " * spaced + word
        return text, confidence


def _pointers(document: Document, namer: _Namer, words: range) -> list[Span]:
    """What seems to point back, outermost first. A pronoun counts even if no mention was found."""
    found = {span for span in namer.entity_at if span[0] in words}
    found |= {(i, i + 1) for i in words if form_of([document.words[i]]) in _PERSONAL}
    return [
        span
        for span in sorted(found, key=reading_order)
        if namer.points_back(span)
        and (span not in namer.entity_at or namer.entity_at[span].referring)
    ]


def _fitted(document: Document, namer: _Namer, span: Span, name: str) -> tuple[Place, str]:
    """The place to replace and its new text, with a capital and a clitic seen to."""
    following = namer.word_after(span)
    if following in ("'s", "s") and span[1] - span[0] == 1:
        name += " has" if namer.word_after((span[0], span[1] + 1)) in _AFTER_HAS else " is"
        span = span[0], span[1] + 1
    elif following in _SPELLED_OUT:
        name, span = f"{name} {_SPELLED_OUT[following]}", (span[0], span[1] + 1)
    opens = document.words[span[0]][0].isupper() and name.split()[0].islower()
    return place_of(document, span), name[0].upper() + name[1:] if opens else name


def _is_explained_nearby(namer: _Namer, span: Span) -> bool:
    """As "her" is in "Mira sold her bike"."""
    entity, start = namer.entity_at.get(span), namer.sentence_of(span[0]).start
    if entity is None:
        return False
    source = namer.source(entity)
    return source is not None and start <= source[0] < span[0]


def rewrite(chat: Chat, min_confidence: float, unsure_below: float = UNSURE_BELOW) -> Rewrite:
    """`chat` is resolved. The confidence is that of the links taken, and is not calibrated."""
    document, words = chat.document, chat.words
    namer = _Namer(document, chat.speaker)
    changes, doubts, done_until = [], [], words.start
    for span in _pointers(document, namer, words):
        if span[0] < done_until or _is_explained_nearby(namer, span):
            continue
        name, confidence = namer.replacement(span) or ("", 0.0)
        is_useful = name.partition(" ")[0].lower() not in DEMONSTRATIVES or span[1] - span[0] == 1
        if name and is_useful and confidence >= min_confidence:
            place, new = _fitted(document, namer, span, name)
            if new.lower() != place.content[place.start : place.end].lower():
                entity = namer.entity_at[span]
                sources = [place_of(chat.document, s) for s in filter(None, [namer.source(entity)])]
                changes.append(Change(place, new, entity.id, confidence, sources))
                done_until = span[1]
                continue
        candidates = [Suggestion(name, round(confidence, 3))] if name else []
        doubts.append(Doubt(place_of(document, span), candidates))
    confidence = 0.0 if doubts else max(UNSURE_BELOW, prod(c.confidence for c in changes))
    return outcome(chat, changes, doubts, confidence, unsure_below)
