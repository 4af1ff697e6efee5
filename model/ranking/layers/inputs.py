"""What the layers' heads are told about a window that the resolver has read.

They need no encoder pass and no memory of their own, but for the last few sentences.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.english.lexicon import Form
from dialcoref.model.ranking.backend import Floats, Ranking
from dialcoref.model.ranking.features import Mentions, plain_pair_features
from dialcoref.model.ranking.windows import Integers, Piece, Window

HEAD_PLACES = 12
"""Places from either end of a mention that are told apart."""
SENTENCES_BACK = 7
_SIZE_STEPS = np.array((2, 3, 5, 9, 20))
_LEAD_STEPS = np.array((-14, -11, -9, -7, -5, -3, -1))
_LENGTH_STEPS = np.array((2, 3, 4, 6, 9, 14, 22))
_ODDS_STEPS = np.array((0.05, 0.2, 0.5, 0.8, 0.95, 0.99))
_WORDY = 4
BRIDGE_FEATURE_SIZES = {
    "mention distance": 15,
    "sentence distance": 15,
    "turn distance": 15,
    "same text, same last word, pronoun, nested": 16,
    "shared content words": 5,
    "the candidate's form by same speaker": 2 * len(Form),
    "mentions of its entity": len(_SIZE_STEPS) + 1,
    "how nearly it corefers": len(_LEAD_STEPS) + 1,
}
DEIXIS_FEATURE_SIZES = {
    "sentence distance": SENTENCES_BACK + 1,
    "wordy sentences between": SENTENCES_BACK + 1,
    "turn distance by same speaker": 8,
    "the sentence's length": len(_LENGTH_STEPS) + 1,
    "words before the anaphor in its own": len(_LENGTH_STEPS) + 1,
    "the resolver's odds of a new entity": len(_ODDS_STEPS) + 1,
}


class Seen(NamedTuple):
    """A window after linking. Its referring mentions are the last rows of `table`."""

    window: Window
    words: Floats  # [words, encoder width]
    table: Mentions
    vectors: Floats  # [candidates, mention width]
    features: NDArray[np.int32]  # [features, mentions, candidates]
    ranking: Ranking
    new_entity: Floats  # [mentions] the probability of starting one
    first: Integers  # [mentions] among the window's words
    last: Integers  # [mentions]

    @property
    def remembered(self) -> int:
        return len(self.table) - len(self.first)


class Recent(NamedTuple):
    """The latest sentences, oldest first."""

    pieces: tuple[Piece, ...] = ()
    vectors: Floats | None = None  # [sentences, encoder width]

    def extended(self, window: Window, words: Floats) -> Recent:
        # No matrix product, after which NumPy's threads would spin against the encoder's.
        lengths = np.bincount(window.piece_of_word)
        means = np.add.reduceat(words, lengths.cumsum() - lengths)
        means /= lengths[:, None]
        kept = [] if self.vectors is None else [self.vectors[-SENTENCES_BACK:]]
        return Recent(self.pieces[-SENTENCES_BACK:] + window.pieces, np.concatenate([*kept, means]))


class HeadInput(NamedTuple):
    """An option is one word of one mention."""

    words: Floats  # [words, encoder width]
    word: Integers  # [options]
    first: Integers  # [options]
    last: Integers  # [options]


class BridgeInput(NamedTuple):
    anaphors: Floats  # [anaphors, mention width + 2 * encoder width]
    candidates: Floats  # [candidates, mention width]
    features: Integers  # [anaphors, features * candidates]
    allowed: NDArray[np.bool_]  # [anaphors, candidates]


class DeixisInput(NamedTuple):
    anaphors: Floats  # [anaphors, mention width + encoder width]
    sentences: Floats  # [sentences, encoder width]
    candidates: Integers  # [anaphors, SENTENCES_BACK + 1] its own sentence first; -1 for none
    features: Integers  # [anaphors, SENTENCES_BACK + 1, features]


def word_vectors(window: Window, hidden: Floats) -> Floats:
    return (hidden[window.first_subword] + hidden[window.last_subword]) * np.float32(0.5)


def head_input(
    words: Floats, first: Integers, last: Integers
) -> tuple[HeadInput, Integers, Integers]:
    """Also where each mention's options start, and each option's word in the window."""
    lengths = last - first + 1
    starts = np.cumsum(lengths) - lengths
    word = np.arange(lengths.sum()) + np.repeat(first - starts, lengths)
    # Half of all words are in no mention, and are left out.
    is_used = np.bincount(word, minlength=len(words)) > 0
    row = is_used.cumsum() - 1
    edges = np.repeat(row[first], lengths), np.repeat(row[last], lengths)
    return HeadInput(words[is_used], row[word], *edges), starts, word


def _step(values: NDArray[Any], steps: NDArray[Any]) -> Integers:
    return steps.searchsorted(values, "right")


def _in_one_table(
    features: Sequence[NDArray[np.integer]], sizes: dict[str, int], shape: tuple[int, ...]
) -> Integers:
    """[anaphors, features, candidates]"""
    table = np.empty((shape[0], len(sizes), shape[1]), np.int64)
    for index, (values, first) in enumerate(
        zip(features, accumulate([0, *sizes.values()]), strict=False)
    ):
        np.add(values, first, out=table[:, index])
    return table


def bridge_anaphors(seen: Seen) -> Integers:
    """Rows of the mentions that start an entity, other than a participant."""
    own = seen.table[seen.remembered :]
    starts = (own["entity"] == own["number"]) & (np.arange(len(own)) + seen.remembered > 0)
    return np.flatnonzero(starts & (own["form"] != Form.I) & (own["form"] != Form.YOU))


def bridge_input(seen: Seen, rows: Integers) -> BridgeInput:
    table, ranking, at = seen.table, seen.ranking, rows + seen.remembered
    lead = np.zeros((len(rows), len(table)), np.int32)
    leads = _step(ranking.link_logits[rows] - ranking.start_logits[rows, None], _LEAD_STEPS)
    lead[np.arange(len(rows))[:, None], ranking.shortlist[rows]] = leads
    features = [
        *plain_pair_features(seen.features[:5, rows]),
        table["form"] * 2 + (table["speaker"] == table["speaker"][at, None]),
        _step(table["entity_size"], _SIZE_STEPS),
        lead,
    ]
    edges = seen.words[seen.first[rows]], seen.words[seen.last[rows]]
    return BridgeInput(
        np.concatenate([seen.vectors[at], *edges], axis=1),
        seen.vectors,
        _in_one_table(features, BRIDGE_FEATURE_SIZES, lead.shape).reshape(len(rows), -1),
        np.arange(len(table)) < at[:, None],
    )


def deixis_anaphors(seen: Seen) -> Integers:
    """Rows of each "this", "that" and "it" that starts an entity."""
    own = seen.table[seen.remembered :]
    is_neuter = (own["form"] == Form.IT) | (own["form"] == Form.THIS)
    return np.flatnonzero(is_neuter & (own["entity"] == own["number"]))


def deixis_input(seen: Seen, rows: Integers, recent: Recent) -> DeixisInput:
    """`recent` includes the window's own sentences."""
    assert recent.vectors is not None
    described = [(len(p.subwords), p.turn, p.speaker, p.start) for p in recent.pieces]
    length, turn, speaker, start = np.array(described).T
    first, distance = seen.first[rows], np.arange(SENTENCES_BACK + 1)
    own = (seen.window.piece_of_word[first] + len(recent.pieces) - len(seen.window.pieces))[:, None]
    candidates = np.maximum(own - distance, -1)
    wordy = (length[candidates] >= _WORDY) & (distance > 0)
    features = [
        distance,
        wordy.cumsum(axis=1),
        np.clip(turn[own] - turn[candidates], 0, 3) * 2 + (speaker[own] == speaker[candidates]),
        _step(length[candidates], _LENGTH_STEPS),
        _step(seen.window.words[first, None] - start[own] + 1, _LENGTH_STEPS),
        _step(seen.new_entity[rows, None], _ODDS_STEPS),
    ]
    return DeixisInput(
        np.concatenate([seen.vectors[rows + seen.remembered], seen.words[first]], axis=1),
        recent.vectors,
        candidates,
        _in_one_table(features, DEIXIS_FEATURE_SIZES, candidates.shape).transpose(0, 2, 1).copy(),
    )
