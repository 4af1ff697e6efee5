"""Writes the likeliest rewrite that has only words of a vocabulary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.decoding import softmax
from dialcoref.model.rewriting.spelling import BEGIN, END, Atom, Ids
from dialcoref.model.rewriting.vocabulary import Node, subwords

_DRAFT_SUBWORDS, _MATCHED_SUBWORDS = 8, 3
_MOST_ADDED_SUBWORDS = 64
_MOST_PARSES = 8


class Decoder(Protocol):
    """The network after it has read one prompt."""

    kinds: Floats
    """The logits of `KINDS`."""

    def outputs(self, ids: Sequence[int]) -> Floats:
        """[ids, width]: a state's product with a row is that subword's logit."""

    def states(self, ids: Ids, kept: int) -> Floats:
        """[ids, width], when these follow the first `kept` subwords that it has been given."""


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
        if self.node is root:
            yield self
        elif self.node.atom:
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


def decode(decoder: Decoder, root: Node, turn: Ids, history: Ids) -> tuple[list[Written], float]:
    """The rewrite, and the probability that it ends there. It is empty if it never ends.

    A pass of the decoder checks a draft of several subwords at about the cost of one.
    """
    candidates = [END, *sorted(subwords(root))]
    outputs, columns = decoder.outputs(candidates), {id: n for n, id in enumerate(candidates)}
    parses = [_Parse((), root, 1.0)]
    written: Ids = ()
    while len(written) < len(turn) + _MOST_ADDED_SUBWORDS:
        draft = _draft(written, (turn, history))
        states = decoder.states(((BEGIN, *written)[-1], *draft), 1 + len(written))
        for probabilities, drafted in zip(softmax(states @ outputs.T), (*draft, None), strict=True):
            closed = [own for parse in parses for own in parse.closed(root)]
            parses += [parse for parse in closed if written]
            allowed = [*{id for parse in parses for id in parse.node.following}]
            allowed += [END] * bool(closed and written)
            chances = probabilities[[columns[id] for id in allowed]]
            best, chance = allowed[int(np.argmax(chances))], float(chances.max())
            if best == END:
                return list(closed[0].done), chance
            parses = [
                _Parse(parse.done, parse.node.following[best], parse.probability * chance)
                for parse in parses
                if best in parse.node.following
            ][:_MOST_PARSES]
            written += (best,)
            if best != drafted:
                break
    return [], 0.0
