"""From the editor's scores to the edits that it proposes for one stretch of a turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, log
from typing import NamedTuple

import numpy as np

from dialcoref.model.ranking.backend import Backend, Floats
from dialcoref.model.ranking.decoding import sigmoid, softmax
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.rewriting.released.cues import Cues
from dialcoref.model.rewriting.released.script import (
    ARTICLES,
    FIRST_SPAN,
    INSERT,
    KEEP,
    LINKS,
    MISSING,
    MOST_PIECES,
    STOP,
    Piece,
    PointerInput,
)

_WEIGHED_SPANS = 24
_SUGGESTIONS = 3
_LIKELY = 0.5
_MOST_EDITS = 6
# Chosen on dev: a term is worth copying from this chance up, and the pointer's own odds break ties.
_TERM_COST, _POINTER_SAY = 0.3, 0.05
_NEGLIGIBLE = 1e-9


class Proposal(NamedTuple):
    gap: int
    action: int
    pieces: list[Piece]
    """The last is `STOP` or `MISSING`."""
    confidence: float
    alternatives: list[tuple[int, float]]
    """For the first piece: choices with different terms, best first."""

    @property
    def replaced(self) -> int:
        return self.action - INSERT

    @property
    def is_missing(self) -> bool:
        return self.pieces[-1].choice == MISSING

    @property
    def copied(self) -> list[int]:
        """Indices into `Cues.spans`."""
        return [piece.choice - FIRST_SPAN for piece in self.pieces[:-1]]


@dataclass(frozen=True)
class Draft:
    cues: Cues
    proposals: list[Proposal]
    need: float
    """The probability that the stretch leans on the history."""
    edit_probabilities: Floats  # [gaps]
    term_probabilities: dict[str, float]
    """That each term of the history is among those to restore."""


def filled_up(earlier: Sequence[int]) -> Integers:
    """The latest first, so that the pointer finds it in one place."""
    return np.array([*reversed(earlier), *[STOP] * MOST_PIECES][:MOST_PIECES], dtype=np.int64)


class _Option(NamedTuple):
    choice: int
    probability: float
    """Of all the spans that bring the same new terms."""
    worth: float


def _lean(probability: float) -> float:
    return _POINTER_SAY * log(max(probability, _NEGLIGIBLE))


def _options(
    cues: Cues, probabilities: Floats, used: set[str], wanted: dict[str, float]
) -> list[_Option]:
    """The likeliest span for each set of new terms, the one whose terms are worth most first.

    That is safer than the likeliest where the pointer hesitates between a longer and a shorter
    name. A term's chance is the mean of the pointer's view and the term head's.
    """
    groups: dict[frozenset[str], tuple[int, float]] = {}
    for span in np.argsort(-probabilities[FIRST_SPAN:])[:_WEIGHED_SPANS].tolist():
        if new := frozenset(cues.terms_of(cues.spans[span]) - used):
            choice, total = groups.get(new, (span + FIRST_SPAN, 0.0))
            groups[new] = choice, total + float(probabilities[span + FIRST_SPAN])

    def chance(term: str) -> float:
        pointed = sum(p for terms, (_, p) in groups.items() if term in terms)
        return (pointed + wanted.get(term, 0.0)) / 2

    gains = {term: chance(term) - _TERM_COST for term in set().union(*groups)}
    options = (
        _Option(choice, p, fsum(gains[term] for term in terms) + _lean(p))
        for terms, (choice, p) in groups.items()
    )
    return sorted(options, key=lambda option: -option.worth)


def _term_probabilities(cues: Cues, logits: Floats) -> dict[str, float]:
    terms: dict[str, float] = {}
    for word, probability in zip(cues.excerpt.words, sigmoid(logits).tolist(), strict=True):
        if (term := cues.terms[word]) and term not in cues.asked:
            terms[term] = max(terms.get(term, 0.0), probability)
    return terms


class _Drafter:
    def __init__(self, backend: Backend, cues: Cues, hidden: Floats) -> None:
        self._backend, self._cues = backend, cues
        self._restored = set(cues.asked)
        self.read = backend.run("reader", cues.reader_input(hidden))
        self.terms = _term_probabilities(cues, self.read["term_logits"])

    def _point(
        self, gap: int, action: int, earlier: list[int], chosen: int, pairs: Integers
    ) -> list[Floats]:
        given = PointerInput(
            gaps=self.read["gaps"],
            choices=self.read["choices"],
            prior=self.read["prior"],
            gap=np.array([gap], dtype=np.int64),
            action=np.array([action], dtype=np.int64),
            earlier=filled_up(earlier)[None],
            chosen=np.array([chosen], dtype=np.int64),
            pair_cues=pairs[None],
        )
        found = self._backend.run("pointer", given)
        names = "choice_logits", "link_logits", "article_logits", "lower_case_logit"
        return [found[name][0] for name in names]

    def propose(self, gap: int, action: int, confidence: float) -> Proposal:
        cues, pieces, alternatives = self._cues, list[Piece](), list[tuple[int, float]]()
        used = set(self._restored) if action == INSERT else set()
        while not pieces or pieces[-1].choice >= FIRST_SPAN:
            earlier = [piece.choice for piece in pieces]
            pairs = cues.pairs(gap, action, earlier)
            probabilities = softmax(self._point(gap, action, earlier, STOP, pairs)[0])
            has_room = len(pieces) < MOST_PIECES
            options = _options(cues, probabilities, used, self.terms) if has_room else []
            stop, missing = probabilities[[STOP, MISSING]].tolist()
            if not pieces:
                likeliest = sorted(options, key=lambda option: -option.probability)
                alternatives = [option[:2] for option in likeliest[:_SUGGESTIONS]]
            end = stop + missing
            if options and (options[0].worth > _lean(end) if pieces else end < _LIKELY):
                choice, probability, _ = options[0]
                used |= cues.terms_of(cues.spans[choice - FIRST_SPAN])
            else:
                choice, probability = (
                    (STOP, stop) if pieces or stop > missing else (MISSING, missing)
                )
            _, links, articles, lower_case = self._point(gap, action, earlier, choice, pairs)
            link, article = LINKS[links.argmax()], ARTICLES[articles.argmax()]
            pieces.append(Piece(choice, link, article, bool(lower_case > 0)))
            confidence *= probability
        self._restored |= used
        return Proposal(gap, action, pieces, confidence, alternatives)


def draft(backend: Backend, cues: Cues, hidden: Floats, need_threshold: float) -> Draft:
    drafter = _Drafter(backend, cues, hidden)
    need, actions = (
        float(sigmoid(drafter.read["need_logit"][0])),
        softmax(drafter.read["action_logits"]),
    )
    edits = 1 - actions[:, KEEP]
    proposals: list[Proposal] = []
    taken: set[int] = set()
    for gap in np.argsort(-edits)[:_MOST_EDITS].tolist() if need >= need_threshold else ():
        # Where words belong is often open, so a turn in need gets its best edit however unlikely.
        is_first = not any(proposal.copied or proposal.is_missing for proposal in proposals)
        action = INSERT + int(actions[gap, INSERT:].argmax())
        covered = set(range(gap, gap + action - INSERT + 1))
        if (is_first or edits[gap] > _LIKELY) and cues.allowed[gap, action] and not covered & taken:
            taken |= covered
            sure = max(float(edits[gap]), need * is_first)
            proposals.append(drafter.propose(gap, action, sure))
    in_order = sorted(proposals, key=lambda proposal: proposal.gap)
    return Draft(cues, in_order, need, edits, drafter.terms)
