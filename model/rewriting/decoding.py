"""Finds the likeliest rewrites that have only words of a vocabulary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.decoding import softmax
from dialcoref.model.rewriting.spelling import BEGIN, END, START, Atom, Ids
from dialcoref.model.rewriting.vocabulary import Node, subwords

_BEAMS = 4
_LEAST_SHARE = 0.005
"""Of the likeliest beam's probability. So a plain rewrite has one beam, and takes few passes."""
_DRAFT_SUBWORDS, _MATCHED_SUBWORDS = 8, 3
_MOST_ADDED_SUBWORDS = 64
_MOST_PARSES = 8


class Decoder(Protocol):
    """The network after it has read one prompt."""

    kinds: Floats
    """The logits of `KINDS`."""

    def outputs(self, ids: Sequence[int]) -> Floats:
        """[ids, width]: a state's product with a row is that subword's logit."""

    def states(self, prefixes: Sequence[Ids]) -> Floats:
        """[prefixes, width], after each of these. It has one subword more than an earlier one."""


class Written(NamedTuple):
    atom: Atom
    probability: float


class _Parse(NamedTuple):
    """Subwords can be read in several ways: a stop may end a sentence, or lie inside `Node.js`."""

    done: tuple[Written, ...]
    node: Node
    probability: float

    def closed(self, root: Node) -> Iterator[_Parse]:
        """It between words, if it can be."""
        if self.node.atom:
            chance = 0.0 if self.node.is_ambiguous else self.probability
            yield _Parse((*self.done, Written(self.node.atom, chance)), root, 1.0)


def _draft(written: Ids, sources: Sequence[Ids]) -> Ids:
    """What follows the last few subwords where they stand in the turn, or else in the history."""
    if not written:
        return sources[0][:_DRAFT_SUBWORDS]
    for length in range(min(_MATCHED_SUBWORDS, len(written)), 0, -1):
        for source in sources:
            for end in range(len(source) - 1, length - 1, -1):
                if source[end - length : end] == written[-length:]:
                    return source[end : end + _DRAFT_SUBWORDS]
    return ()


class Candidate(NamedTuple):
    words: tuple[Written, ...]
    probability: float


class _Beam(NamedTuple):
    probability: float
    ids: Ids
    parses: list[_Parse]

    def followed(self, id: int, chance: float, root: Node) -> _Beam:
        parses = [
            _Parse(parse.done, parse.node.following[id], parse.probability * chance)
            for parse in self.parses
            if id in parse.node.following
        ][:_MOST_PARSES]
        parses += [own for parse in parses for own in parse.closed(root)]
        return _Beam(self.probability * chance, (*self.ids, id), parses)


def decode(decoder: Decoder, root: Node, turn: Ids, history: Ids) -> list[Candidate]:
    """A beam search. A pass of the decoder checks a draft of several subwords for each beam."""
    candidates = [END, *sorted(subwords(root))]
    outputs, columns = decoder.outputs(candidates), {id: n for n, id in enumerate(candidates)}
    chances: dict[Ids, Floats] = {}
    beams, found = [_Beam(1.0, (), [_Parse((), root, 1.0)])], list[Candidate]()
    while beams and len(beams[0].ids) < len(turn) + _MOST_ADDED_SUBWORDS:
        if unseen := [beam.ids for beam in beams if beam.ids not in chances]:
            drafts = {ids: _draft(ids, (turn, history)) for ids in unseen}
            wanted = [ids + own[:n] for ids, own in drafts.items() for n in range(len(own) + 1)]
            states = decoder.states([(START, BEGIN, *ids) for ids in wanted])
            chances.update(zip(wanted, softmax(states @ outputs.T), strict=True))
        steps = []
        for beam in beams:
            own = chances[beam.ids]
            allowed = sorted({id for parse in beam.parses for id in parse.node.following})
            theirs = own[[columns[id] for id in allowed]]
            steps += [(beam, allowed[n], float(theirs[n])) for n in np.argsort(-theirs)[:_BEAMS]]
            ended = next((p.done for p in beam.parses if p.node is root and p.done), None)
            if ended:
                found.append(Candidate(ended, beam.probability * float(own[columns[END]])))
        steps.sort(key=lambda step: -step[0].probability * step[2])
        beams = [beam.followed(id, chance, root) for beam, id, chance in steps[:_BEAMS]]
        alive: list[_Beam | Candidate] = [*beams, *found]
        least = _LEAST_SHARE * max(own.probability for own in alive)
        beams = [beam for beam in beams if beam.probability >= least]
        found = [candidate for candidate in found if candidate.probability >= least]
    return sorted(found, key=lambda candidate: -candidate.probability)
