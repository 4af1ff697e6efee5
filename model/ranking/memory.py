"""Which earlier mentions stay candidates. Its bound is what keeps a long dialogue linear."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.english.lexicon import Form
from dialcoref.model.ranking.features import Mentions
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.store.architecture import Architecture

BARRED = -1e4
_NEAREST_SHARE = 3
_NEAREST_BONUS = 1e3


def mentions_to_keep(mentions: Mentions, architecture: Architecture) -> Integers:
    """All recent mentions; of older ones, the latest of each wording of an entity.

    When those are too many, the ones that are old for their entity's size go first.
    """
    older = len(mentions) - architecture.recent_mentions
    if older <= 0:
        return np.arange(len(mentions))
    _, entity = np.unique(mentions["entity"], return_inverse=True)
    size = np.zeros(len(mentions), dtype=np.int32)
    np.maximum.at(size, entity, mentions["entity_size"])
    wording = (entity << 32) | mentions["last_word"]
    latest = len(mentions) - 1 - np.unique(wording[::-1], return_index=True)[1]
    kept = latest[latest < older]
    # Nothing far away refers back to a lone "it" or "that".
    kept = kept[(mentions["form"][kept] < Form.IT) | (size[entity[kept]] > 1)]
    staleness = (mentions["number"][-1] - mentions["number"][kept]) / size[entity[kept]]
    kept = kept[np.argsort(staleness, kind="stable")[: architecture.older_mentions]]
    return np.concatenate([np.sort(kept), np.arange(older, len(mentions))])


def shortlist_bias(remembered: int, new: int, architecture: Architecture) -> NDArray[np.float32]:
    """[new, remembered + new]: bars later mentions, and shortlists the nearest earlier ones."""
    gap = np.arange(remembered, remembered + new)[:, None] - np.arange(remembered + new)
    nearest = gap <= architecture.ranked_candidates // _NEAREST_SHARE
    return np.where(gap <= 0, BARRED, nearest * _NEAREST_BONUS).astype(np.float32)


def first_of_entity(remembered: Integers, new: int) -> Integers:
    """For each candidate, the first one of its entity. The new mentions have none yet."""
    _, first, entity = np.unique(remembered, return_index=True, return_inverse=True)
    return np.concatenate([first[entity], np.arange(len(remembered), len(remembered) + new)])
