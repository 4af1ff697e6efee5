"""Which entity each speaker is, so that one wrong link cannot merge two of them.

The network scores pairs of mentions. It cannot see that an "I" rightly linked to a "you" would land
in an entity that somebody else has been calling "I".
"""

from __future__ import annotations

from collections import Counter

from dialcoref.model.english.lexicon import Form
from dialcoref.model.ranking.windows import NOBODY


class Participants:
    def __init__(self, before: Participants | None = None) -> None:
        self._times_called_i: Counter[tuple[int, int]] = Counter(
            before._times_called_i if before else ()
        )
        self._entity_of: dict[int, int] = dict(before._entity_of) if before else {}

    def note(self, form: int, speaker: int, entity: int) -> None:
        """A speaker is the entity that most of their first-person pronouns have joined."""
        if form == Form.I and speaker != NOBODY:
            times = self._times_called_i
            times[speaker, entity] += 1
            if times[speaker, entity] > times[speaker, self._entity_of.get(speaker, -1)]:
                self._entity_of[speaker] = entity

    def correct(
        self, votes: dict[int, float], form: int, speaker: int, addressee: int, share: float
    ) -> None:
        """Moves `share` of the votes for the wrong participant to the right one, if known.

        What stays lets a sure link through, as in reported speech.
        """
        if speaker == NOBODY or form not in (Form.I, Form.YOU):
            return
        right = self._entity_of.get(speaker if form == Form.I else addressee)
        for participant, entity in self._entity_of.items():
            is_wrong = (participant == speaker) == (form == Form.YOU)
            if is_wrong and entity != right and entity in votes:
                moved = votes[entity] * share
                votes[entity] -= moved
                if right is not None:
                    votes[right] = votes.get(right, 0) + moved
