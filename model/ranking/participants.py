"""Which entity each speaker is.

The network scores pairs of mentions, and so cannot keep to what is given: a speaker is one entity,
no two speakers are the same one, and outside quotations "I" is whoever speaks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialcoref.model.english.lexicon import FORMS_OF_ADDRESS, Form, name_key
from dialcoref.model.english.nicknames import may_be_one_name
from dialcoref.model.english.quotations import quoted_words
from dialcoref.model.ranking.features import Mentions
from dialcoref.model.ranking.windows import NOBODY, Cast, Window


class Voice(NamedTuple):
    """What is given about a mention."""

    is_surely: int = NOBODY
    """The speaker that it must be."""
    is_not: int = NOBODY
    """For "you", who says it."""
    partner: int = NOBODY
    """For "I" and "you" between two, the one that it is meant for."""
    names: tuple[str, ...] = ()
    """The speaker's own for "I"; else one by which somebody is addressed."""


def _named(words: Sequence[str], cast: Cast) -> int:
    """Only a name with capitals counts: "the user" need not be the speaker `user`."""
    is_name = all(word[0].isupper() and word[1:].islower() for word in words)
    return cast.by_own_name.get(name_key(words), NOBODY) if is_name else NOBODY


def _addressing(words: Sequence[str], start: int, end: int, cast: Cast) -> Voice:
    """A name beside a comma may be that of somebody who has not yet spoken."""
    speaker, word = _named(words[start:end], cast), words[start]
    is_set_off = end - start == 1 and "," in words[max(0, start - 1) : end + 1]
    is_name = word.istitle() and word.lower() not in FORMS_OF_ADDRESS
    return Voice(speaker, names=(word.lower(),) * (speaker == NOBODY and is_set_off and is_name))


def voices(words: Sequence[str], window: Window, mentions: Mentions, cast: Cast) -> list[Voice]:
    quoted = quoted_words(words, [(piece.turn, piece.span) for piece in window.pieces])
    found, unknown = [], Voice()
    for start, end, form, speaker, addressee in mentions[
        ["start", "end", "form", "speaker", "addressee"]
    ].tolist():
        if form == Form.NOMINAL and cast.by_own_name:
            found.append(_addressing(words, start, end, cast))
        elif form not in (Form.I, Form.YOU) or start in quoted:
            found.append(unknown)
        elif form == Form.I:
            partner = speaker if cast.size == 2 else NOBODY
            found.append(Voice(speaker, NOBODY, partner, cast.names.get(speaker, ())))
        else:
            found.append(Voice(NOBODY, speaker, addressee if cast.size == 2 else NOBODY))
    return found


class Participants:
    def __init__(self, before: Participants | None = None) -> None:
        self._entity_of: dict[int, int] = dict(before._entity_of) if before else {}
        self._nameless_you: dict[int, int] = dict(before._nameless_you) if before else {}
        """By speaker, the entity that their first "you" started."""
        self._called: dict[int, str] = dict(before._called) if before else {}
        """By entity, a name that it was addressed by."""

    def correct(
        self, votes: dict[int, float], new: int, voice: Voice, addressee: int, share: float
    ) -> None:
        """`new` is the entity that the mention would start. `share` is of the doubtful votes."""

        def move(source: int | None, target: int | None, share: float) -> None:
            if source in votes and source != target:
                moved = votes[source] * share
                votes[source] -= moved
                if target is not None:
                    votes[target] = votes.get(target, 0) + moved

        if voice.is_surely in self._entity_of:
            votes.clear()
            votes[self._entity_of[voice.is_surely]] = 1.0
            return
        if voice.is_surely != NOBODY:
            for entity in self._entity_of.values():
                move(entity, new, 1)
            for entity in [e for e in votes if self._is_called_otherwise(e, voice)]:
                move(entity, new, 1)
        elif voice.is_not != NOBODY:
            move(self._entity_of.get(voice.is_not), self._entity_of.get(addressee), share)
        if voice.partner != NOBODY:
            known = self._entity_of.get(voice.partner, self._nameless_you.get(1 - voice.partner))
            if known is not None and (voice.is_surely == NOBODY or not self._is_taken(known)):
                move(new, known, share)

    def _is_called_otherwise(self, entity: int, voice: Voice) -> bool:
        called = self._called.get(entity) if voice.names else None
        return called is not None and not any(may_be_one_name(called, own) for own in voice.names)

    def _is_taken(self, entity: int) -> bool:
        return entity in self._entity_of.values()

    def note(self, voice: Voice, entity: int, new: int) -> None:
        if voice.is_surely != NOBODY:
            self._entity_of.setdefault(voice.is_surely, entity)
        elif voice.names:
            self._called.setdefault(entity, voice.names[0])
        elif voice.is_not != NOBODY and entity == new:
            self._nameless_you.setdefault(voice.is_not, entity)
