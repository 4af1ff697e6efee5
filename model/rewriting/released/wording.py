"""Words copied from the history, as the turn's speaker would say them."""

from __future__ import annotations

from functools import cached_property

from dialcoref.model.english import grammar
from dialcoref.model.english.lexicon import ARTICLES, FUNCTION_WORDS, Form, form_of, plain
from dialcoref.model.english.naming import without_possessive
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released.entities import Entities
from dialcoref.ua_format.chats.messages import plain_text
from dialcoref.ua_format.document import Span

_PAIRED = {'"': '"', "“": "”", "(": ")", "[": "]", "‘": "’"}
_FIRST_PERSON = frozenset("i me my mine myself we us our ours".split())
_AS_YOU = {"my": "your", "our": "your", "mine": "yours", "ours": "yours", "myself": "yourself"}
_AS_ME = {"your": "my", "yours": "mine", "yourself": "myself"}
_BEFORE_SUBJECT = frozenset("if when that and or before after while do can should will".split())
_THIRD_PERSON = (Form.HE, Form.SHE, Form.IT, Form.THEY)
_ROLES = ("user", "assistant")
_LONGEST_SPEAKER = 60


class Wording:
    def __init__(self, chat: Chat, entities: Entities) -> None:
        self._chat, self._entities, self._text = chat, entities, chat.document.words

    @cached_property
    def _speakers(self) -> set[str]:
        return {sentence.speaker for sentence in self._chat.document.sentences if sentence.speaker}

    @cached_property
    def _capitalised_inside(self) -> set[str]:
        return {
            word
            for sentence in self._chat.document.sentences
            for word in self._text[sentence.start + 1 : sentence.end]
            if word[0].isupper()
        }

    def phrase(self, span: Span, article: str, lower_case: bool, nested: bool = False) -> str:
        """`article` is "the" for whatever makes it definite, such as an owner in the history."""
        start, end = self._balanced(span)
        text = ""
        for word in range(start, end):
            spaced = word > start and " " in plain_text(self._chat.document, (word - 1, word + 1))
            said = self._word(word, (start, end), nested)
            if word == span[0] and self._is_common(span, lower_case) and said == self._text[word]:
                said = said.lower()
            text += " " * spaced + said
        if article == "a" and grammar.is_plural(self._text[end - 1]) and text.islower():
            return text
        if article == "a":
            said = plain(self._text[start - 1]) if start else ""
            guess = "an" if text[0].lower() in "aeio" else "a"
            return f"{said if said in ('a', 'an') else guess} {text}"
        if not article or self._is_bare_name((start, end)):
            return text
        return f"{self._definite(start, nested)} {text}"

    def _is_bare_name(self, span: Span) -> bool:
        """As in "I ate at Burger King". A list or a heading leaves out any article."""
        start, end = span
        before = self._text[start - 1] if start > self._chat.sentence_of(start).start else ""
        return (
            before in grammar.PREPOSITIONS
            and all(word[0].isupper() for word in self._text[start:end])
            and any(mention.span == span for mention in self._entities.starting_at(start))
        )

    def _balanced(self, span: Span) -> Span:
        start, end = span
        sentence = self._chat.sentence_of(start)
        for opener, closer in _PAIRED.items():
            words = self._text[start:end]
            odd = (
                words.count(opener) % 2
                if opener == closer
                else words.count(opener) != words.count(closer)
            )
            if odd and start > sentence.start and self._text[start - 1] == opener:
                start -= 1
            elif odd and end < sentence.end and self._text[end] == closer:
                end += 1
        return start, end

    def _is_common(self, span: Span, lower_case: bool) -> bool:
        word, text = span[0], self._text[span[0]]
        # One word may be a name that is spelt like a thing, but "Olive oil" is not.
        lower_case = lower_case or (span[1] - word > 1 and text.lower() in self._text)
        if word != self._chat.sentence_of(word).start or text == "I" or not text.istitle():
            return False
        following = self._text[word + 1 : min(word + 2, self._chat.sentence_of(word).end)]
        in_name = text in self._capitalised_inside or any(
            w.istitle() and w != "I" for w in following
        )
        return text.lower() in FUNCTION_WORDS or (lower_case and not in_name)

    def _definite(self, start: int, nested: bool) -> str:
        before = start - 1
        if start == self._chat.sentence_of(start).start:
            return "the"
        if plain(self._text[before]) not in grammar.POSSESSIVE_DETERMINERS:
            return "the"
        owner = self._word(before, (before, start + 1), nested)
        if form_of([owner]) in _THIRD_PERSON:
            return "the"
        return owner.lower() if owner.lower() in grammar.POSSESSIVE_DETERMINERS else owner

    def _word(self, word: int, span: Span, nested: bool) -> str:
        text = self._text[word]
        lowered, form = plain(text), form_of([text])
        sentence = self._chat.sentence_of(word)
        speaker, is_in_title = sentence.speaker, text.istitle() and word > sentence.start
        if is_in_title and text != "I":
            return text
        if form in _THIRD_PERSON and not nested and not lowered.endswith(("self", "selves")):
            return self._named(word, span) or text
        if speaker in (None, self._chat.speaker):
            return text
        if lowered in _FIRST_PERSON and form != Form.NOMINAL:
            return self._participant(speaker, lowered, _AS_YOU.get(lowered, "you"))
        if form == Form.YOU:
            addressee = self._addressee(word)
            if addressee not in (None, self._chat.speaker):
                return self._participant(addressee, lowered, lowered)
            is_subject = word == span[0] or plain(self._text[word - 1]) in _BEFORE_SUBJECT
            return _AS_ME.get(lowered, "I" if is_subject else "me")
        if word > span[0] and lowered in ("are", "'re", "were", "am", "'m"):
            subject = self._word(word - 1, span, nested=True)
            agreeing = {"I": "was" if lowered == "were" else "am", "you": "are"}.get(subject)
            if agreeing and subject.lower() != plain(self._text[word - 1]):
                return " " * lowered.startswith("'") + agreeing
        return text

    def _participant(self, name: str | None, pronoun: str, as_you: str) -> str:
        """Between two people the other is "you"; in a group, it takes a name."""
        if not name or len(self._speakers) <= 2 or name in _ROLES or len(name) > _LONGEST_SPEAKER:
            return as_you
        is_possessive = pronoun in _AS_YOU or pronoun in _AS_ME
        return grammar.possessive(name, plural=False) if is_possessive else name

    def _addressee(self, word: int) -> str | None:
        sentences, number = self._chat.document.sentences, self._chat.sentence_number(word)
        speaker = sentences[number].speaker
        earlier = (sentences[n].speaker for n in reversed(range(number)))
        return next((other for other in earlier if other not in (None, speaker)), None)

    def _named(self, word: int, span: Span) -> str | None:
        """A pronoun's entity by name, unless the copy explains it, as in "Mira and her bike"."""
        mention = next((m for m in self._entities.starting_at(word) if m.span[1] == word + 1), None)
        if not mention or any(span[0] <= start < word for start, _ in mention.entity.spans):
            return None
        if not (name := self._entities.name(mention.entity, word)):
            return None
        start, end = without_possessive(self._chat.document, name)
        opening = plain(self._text[start])
        is_determined = end - start > 1 and opening in ARTICLES | grammar.POSSESSIVE_DETERMINERS
        text = self.phrase((start + is_determined, end), "the" * is_determined, False, nested=True)
        pronoun = plain(self._text[word])
        if pronoun in grammar.POSSESSIVE_DETERMINERS and (pronoun != "her" or word + 1 < span[1]):
            return grammar.possessive(text, plural=pronoun == "their")
        return text
