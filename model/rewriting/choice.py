"""Which of the likeliest rewrites is taken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialcoref.model.rewriting.decoding import Candidate
from dialcoref.model.rewriting.edits import changes
from dialcoref.model.rewriting.prompt import Turn
from dialcoref.model.rewriting.result import Change
from dialcoref.model.rewriting.sources import Sources, content_words
from dialcoref.model.rewriting.spelling import Speller

# The generator is prone to repeat the earlier request, and leave out what the turn changed.
_WEIGHT_A_LOST_WORD = 0.2
# A search suffers more from a missing word than from a spare one.
_RECALL_WEIGHT = 2
_SURE_OF_FUNCTION_WORDS = 0.5


class Choice(NamedTuple):
    changes: list[Change]
    support: float
    """The probability of all wordings that add the same words."""
    lost: int
    """How many of the turn's content words it leaves out."""


def _agreement(added: frozenset[str], wanted: frozenset[str]) -> float:
    return len(added & wanted) / (len(added) + _RECALL_WEIGHT * len(wanted))


def choose(
    speller: Speller, turn: Turn, candidates: Sequence[Candidate], sources: Sources
) -> Choice | None:
    """The one whose added words agree best with all the others'. None if no candidate adds any."""
    typed = content_words(word.atom for word in turn.words)
    weighed = []
    for candidate in candidates:
        atoms = [written.atom for written in candidate.words]
        # "What about a week?" may need no more than the earlier "How much is".
        is_sure = candidate.probability > _SURE_OF_FUNCTION_WORDS and typed <= content_words(atoms)
        if is_sure and sources.add_function_words_only(atoms):
            made = changes(speller, turn.words, candidate.words, sources)
            return Choice(made, candidate.probability, 0)
        if added := sources.added(atoms):
            weighed.append((candidate, added, len(typed - content_words(atoms))))
    if not weighed:
        return None
    votes = [(own.probability * _WEIGHT_A_LOST_WORD**lost, added) for own, added, lost in weighed]
    merits = [(sum(v * _agreement(added, o) for v, o in votes), vote) for vote, added in votes]
    best, added, lost = weighed[merits.index(max(merits))]
    support = sum(candidate.probability for candidate, own, _ in weighed if own == added)
    made = changes(speller, turn.words, best.words, sources)
    return Choice(made, support, lost) if made else None
