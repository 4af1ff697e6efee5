"""Makes the last message stand alone, by replacing what points back with what it points at."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from dialcoref.model.english.lexicon import DEMONSTRATIVES, FUNCTION_WORDS, Form, form_of, plain
from dialcoref.model.english.naming import best_mention, leans_on_context, without_possessive
from dialcoref.ua_format.answer import OffsetCounter, Units
from dialcoref.ua_format.document import Document, Entity, Place, Sentence, Span, reading_order
from dialcoref.ua_format.messages import Message, place_of, plain_text
from msgspec import Struct

_PERSONAL = (Form.HE, Form.SHE, Form.IT, Form.THEY)
_THIRD_PERSON = (*_PERSONAL, Form.THIS, Form.THESE)
_POSSESSIVES = frozenset({"his", "hers", "its", "their", "theirs"})
_SPELLED_OUT = {"'re": "are", "re": "are", "'ve": "have", "ve": "have", "'ll": "will", "ll": "will"}
_AFTER_HAS = frozenset({"been", "got", "had"})
_OTHER_SIDE = {"my": "your", "your": "my", "mine": "yours", "yours": "mine"}
_LONGEST_NAME_WORDS = 16
_DEEPEST_NAME = 4


class Unresolved(Struct, kw_only=True, omit_defaults=True):
    """Words that seem to point back, and were left as they are."""

    part: int | None = None
    start: int
    end: int
    text: str


class Edit(Unresolved, kw_only=True, omit_defaults=True):
    """`text`, at these offsets of the original message, became `replacement`."""

    replacement: str
    entity: str
    confidence: float


class Rewrite(Struct, kw_only=True):
    """The last message, made to stand alone. Its text parts are joined by line breaks."""

    text: str
    changed: bool
    edits: list[Edit]
    unresolved: list[Unresolved]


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
        if self._is_possessive(span):
            is_plural = form_of(self._document.words[span[0] : span[1]]) == Form.THEY
            name += "'" if is_plural and name.endswith("s") else "'s"
        return name, min(confidence, self._link_confidence(entity, span))

    def _link_confidence(self, entity: Entity, span: Span) -> float:
        """A pronoun is no surer than the pronouns between it and the last full mention."""
        confidences = entity.confidences or (1.0,) * len(entity.spans)
        index = bisect_left(entity.spans, reading_order(span), key=reading_order)
        confidence = confidences[index]
        while index > 1 and self.points_back(entity.spans[index - 1]):
            index -= 1
            confidence = min(confidence, confidences[index])
        return confidence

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
            return self._wording(without_possessive(self._document, source), depth)
        if depth > _DEEPEST_NAME:
            return None
        members = [self._name(self._by_id[id], depth + 1, avoid) for id in entity.members]
        named = [member for member in members if member]
        if len(named) < max(2, len(members)):
            return None
        names, confidences = zip(*named, strict=True)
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
    first = bisect_left(entity.spans, (start,))
    nearby = entity.spans[first : bisect_left(entity.spans, (span[0],))]
    return namer.source(entity) in nearby


def rewrite(
    document: Document,
    index: int,
    message: Message,
    min_confidence: float,
    units: Units = "codepoints",
) -> Rewrite:
    """Rewrites `message`, which is number `index` among those that `document` was made from."""
    first = bisect_left(document.places, index, key=lambda place: place.message)
    words = range(first, bisect_right(document.places, index, key=lambda place: place.message))
    namer, count = _Namer(document, message.name or message.role), OffsetCounter(units)
    texts = dict(Message(content=message.content or "").texts())
    changes: list[tuple[Place, str]] = []
    edits, unresolved, done_until = [], [], first
    for span in _pointers(document, namer, words):
        if span[0] < done_until or _is_explained_nearby(namer, span):
            continue
        named = namer.replacement(span)
        is_useful = named and named[0].partition(" ")[0].lower() not in DEMONSTRATIVES
        if named and named[1] >= min_confidence and (is_useful or span[1] - span[0] == 1):
            place, new = _fitted(document, namer, span, named[0])
            (start, end), old = count(place), place.content[place.start : place.end]
            if old.lower() != new.lower():
                entity, confidence = namer.entity_at[span].id, round(named[1], 3)
                edits.append(
                    Edit(
                        part=place.part,
                        start=start,
                        end=end,
                        text=old,
                        replacement=new,
                        entity=entity,
                        confidence=confidence,
                    )
                )
                changes.append((place, new))
                done_until = span[1]
                continue
        place = place_of(document, span)
        start, end = count(place)
        text = place.content[place.start : place.end]
        unresolved.append(Unresolved(part=place.part, start=start, end=end, text=text))
    for place, new in reversed(changes):
        texts[place.part] = texts[place.part][: place.start] + new + texts[place.part][place.end :]
    return Rewrite(
        text="\n".join(texts.values()), changed=bool(edits), edits=edits, unresolved=unresolved
    )
