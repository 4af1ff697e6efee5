"""Finds mentions, with their gender, number and role, from word lists alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dialcoref.model.english.lexicon import Form, form_of, plain
from dialcoref.model.salience import lexicon
from dialcoref.ua_format.chats.marks import marked_words
from dialcoref.ua_format.document import Sentence, Span

_PERSONAL = (Form.I, Form.WE, Form.YOU, Form.HE, Form.SHE, Form.IT, Form.THEY)
_CLOSED = lexicon.DETERMINERS | lexicon.CLAUSE_OPENERS | lexicon.VERBS | lexicon.OTHER_CLOSED
_LONGEST_PHRASE = 4


@dataclass
class RuleMention:
    span: Span
    form: Form
    pronouns: frozenset[Form]
    """The third-person pronouns that agree with it in gender and number."""
    is_subject: bool = False


def _is_verb(word: str) -> bool:
    return word in lexicon.VERBS or (len(word) > 4 and word.endswith("ed") and word[-3] != "e")


def _is_open(word: str) -> bool:
    lowered = plain(word)
    return word[:1].isalnum() and lowered not in _CLOSED and form_of([word]) == Form.NOMINAL


def _agreeing_pronouns(words: Sequence[str], is_name: bool) -> frozenset[Form]:
    head, first = plain(words[-1]), plain(words[0])
    ends_plural = head.endswith("s") and not head.endswith(("ss", "us", "is"))
    if head in lexicon.IRREGULAR_PLURALS or (ends_plural and not is_name):
        return frozenset({Form.THEY})
    for form, known in ((Form.HE, lexicon.MASCULINE), (Form.SHE, lexicon.FEMININE)):
        if head in known or (is_name and first in known):
            return frozenset({form})
    if head in lexicon.PEOPLE:
        return frozenset({Form.HE, Form.SHE})
    return frozenset({Form.HE, Form.SHE, Form.IT} if is_name else {Form.IT})


def _phrase_end(words: Sequence[str], start: int, end: int) -> int:
    """Past the open-class words from `start`; a plural or a likely verb ends them."""
    stop = start
    while stop < min(end, start + _LONGEST_PHRASE) and _is_open(words[stop]):
        word = plain(words[stop])
        if stop > start and (_is_verb(word) or word.endswith("ly")):
            break
        stop += 1
        if word.endswith("s") and not word.endswith("ss"):
            break
    return stop


def _is_name(words: Sequence[str], index: int, sentence: Sentence) -> bool:
    if not words[index][0].isupper() or not _is_open(words[index]):
        return False
    # Any word has a capital at the start of a sentence, so there it needs more evidence.
    following = plain(words[index + 1]) if index + 1 < sentence.end else ""
    known = plain(words[index]) in lexicon.MASCULINE | lexicon.FEMININE
    return index > sentence.start or known or _is_verb(following) or following in ("and", "'s")


def _find(words: Sequence[str], sentence: Sentence) -> Iterator[RuleMention]:
    index = sentence.start + sentence.label_words
    while index < sentence.end:
        word, form, end = plain(words[index]), form_of([words[index]]), index + 1
        if word in lexicon.DETERMINERS or word in lexicon.POSSESSIVES:
            end = _phrase_end(words, end, sentence.end)
            if end > index + 1:
                agreeing = _agreeing_pronouns(words[index:end], is_name=False)
                yield RuleMention((index, end), Form.NOMINAL, agreeing)
        elif _is_name(words, index, sentence):
            while end < sentence.end and _is_name(words, end, sentence):
                end += 1
            agreeing = _agreeing_pronouns(words[index:end], is_name=True)
            yield RuleMention((index, end), Form.NOMINAL, agreeing)
        if form in _PERSONAL and word != "'s":
            yield RuleMention((index, index + 1), form, frozenset({form}))
        index = end


def _clear_of_marks(words: Sequence[str], sentence: Sentence) -> Iterator[RuleMention]:
    marked = {sentence.start + n for n in marked_words(words[sentence.start : sentence.end])}
    return (m for m in _find(words, sentence) if marked.isdisjoint((m.span[0], m.span[1] - 1)))


def _described(words: Sequence[str], sentence: Sentence, span: Span) -> RuleMention:
    own = words[span[0] : span[1]]
    if (form := form_of(own)) in _PERSONAL:
        return RuleMention(span, form, frozenset({form}))
    return RuleMention(
        span, Form.NOMINAL, _agreeing_pronouns(own, _is_name(words, span[0], sentence))
    )


def find_mentions(
    words: Sequence[str], sentence: Sentence, given: Sequence[Span] | None = None
) -> list[RuleMention]:
    """In reading order. A clause's subject is its first mention, if that precedes its verb."""
    found = (
        _clear_of_marks(words, sentence)
        if given is None
        else (_described(words, sentence, s) for s in given)
    )
    mentions = list(found)
    outermost = {mention.span[0]: mention for mention in reversed(mentions)}
    first: RuleMention | None = None
    index, has_verb = sentence.start, False
    while index < sentence.end:
        word = plain(words[index])
        if index in outermost:
            first = first or outermost[index]
            index = outermost[index].span[1]
            continue
        if word in lexicon.CLAUSE_OPENERS or word in (",", ";", ":"):
            # "Ann and Bo left" has no verb yet, so its "and" opens no clause.
            if has_verb or word not in ("and", "or"):
                first, has_verb = None, False
        elif first and not has_verb and (_is_verb(word) or word == "'s" or _is_open(words[index])):
            first.is_subject = has_verb = True
        elif word not in lexicon.AUXILIARIES and (_is_verb(word) or _is_open(words[index])):
            has_verb = True
        index += 1
    return mentions
