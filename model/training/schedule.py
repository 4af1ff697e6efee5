"""The order in which a stage takes its corpora's examples. It follows from the seed alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

from dialcoref.model.training.recipe import Stage

Item = TypeVar("Item")


def in_epochs(
    stage: Stage, documents: Mapping[str, Sequence[Item]], random: Random
) -> list[tuple[str, Item]]:
    decks: dict[str, list[Item]] = {name: [] for name in stage.train}
    order: list[tuple[str, Item]] = []
    for _ in range(stage.epochs):
        epoch = []
        for name, times in stage.train.items():
            for _ in range(max(1, round(times * len(documents[name])))):
                decks[name] = decks[name] or random.sample(documents[name], len(documents[name]))
                epoch.append((name, decks[name].pop()))
        order += random.sample(epoch, len(epoch))
    return order
