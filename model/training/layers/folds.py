"""Divides corpora for cross-validation, by whole documents."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

_FOLDS = 4
Item = TypeVar("Item")
Place = tuple[str, int]
"""A corpus, and a document's number in it."""


def folds(sizes: Mapping[str, int]) -> list[list[Place]]:
    """Documents are dealt out in turn, so that each fold has its share of each corpus."""
    places = [(name, at) for name, size in sizes.items() for at in range(size)]
    return [places[first::_FOLDS] for first in range(min(_FOLDS, len(places)))]


def without(
    corpora: Mapping[str, Sequence[Item]], fold: Collection[Place]
) -> dict[str, list[Item]]:
    return {
        name: [document for at, document in enumerate(documents) if (name, at) not in fold]
        for name, documents in corpora.items()
    }
