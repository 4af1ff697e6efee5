"""What the syntax and role heads learn from a window of a treebank, and how well they do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np
from torch import Tensor
from torch.nn import functional

from dialcoref.model.network.fusion.fusion import Analysis
from dialcoref.model.network.fusion.roles import NO_ROLE, OTHER_ROLE, ROLES
from dialcoref.model.network.fusion.syntax import RELATIONS
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.windows import Integers, Window
from dialcoref.model.training.corpora.trees import ROOT, Tree

_IGNORED = -100
_RELATION_NUMBERS = {name: number for number, name in enumerate(RELATIONS)}
_ROLE_NUMBERS = {name: number for number, name in enumerate(ROLES)}


def _analyse(network: Network, window: Window, hidden: Tensor) -> Analysis:
    assert network.fusion
    return network.fusion.analyse(
        hidden, network.tensor(window.first_subword), network.tensor(window.piece_of_word)
    )


def _syntax_targets(tree: Tree, window: Window) -> tuple[Integers, Integers]:
    """Each word's head and relation. A head beyond the word's piece cannot be learnt."""
    words, pieces = window.words.tolist(), window.piece_of_word
    rows = {word: row for row, word in enumerate(words)}
    heads = [rows.get(w if tree[w].head == ROOT else tree[w].head) for w in words]
    reachable = [
        _IGNORED if head is None or pieces[head] != pieces[row] else head
        for row, head in enumerate(heads)
    ]
    relations = [_RELATION_NUMBERS.get(tree[word].relation, 0) for word in words]
    return np.array(reachable), np.array(relations)


def _role_targets(tree: Tree, window: Window, pairs: Tensor) -> Integers:
    roles = (tree[a].roles.get(p) for a, p in window.words[pairs.cpu().numpy()].tolist())
    return np.array([_ROLE_NUMBERS.get(role, OTHER_ROLE) if role else NO_ROLE for role in roles])


def tree_loss(network: Network, tree: Tree, window: Window, hidden: Tensor, teaches: str) -> Tensor:
    """A sum over the window's words."""
    analysis = _analyse(network, window, hidden)

    def loss(logits: Tensor, targets: Integers) -> Tensor:
        return functional.cross_entropy(
            logits, network.tensor(targets), ignore_index=_IGNORED, reduction="sum"
        )

    if teaches == "roles":
        assert analysis.roles is not None
        return loss(analysis.roles, _role_targets(tree, window, analysis.pairs))
    heads, relations = _syntax_targets(tree, window)
    return loss(analysis.arcs, heads) + loss(analysis.relations, relations)


def tree_accuracy(
    network: Network, encoded: Iterable[tuple[Tree, Window, Tensor]], teaches: str
) -> dict[str, float]:
    """Attachment scores over all words, or the F1 of (predicate, argument, role), in percent."""
    counts: Counter[str] = Counter()
    for tree, window, hidden in encoded:
        analysis = _analyse(network, window, hidden)
        if teaches == "roles":
            assert analysis.roles is not None
            gold = _role_targets(tree, window, analysis.pairs)
            guess = analysis.roles.argmax(dim=1).cpu().numpy()
            counts["role_f1"] += 2 * int(((gold == guess) & (gold != NO_ROLE)).sum())
            counts["all"] += int((gold != NO_ROLE).sum() + (guess != NO_ROLE).sum())
        else:
            heads, relations = _syntax_targets(tree, window)
            attached = analysis.arcs.argmax(dim=1).cpu().numpy() == heads
            labelled = analysis.relations.argmax(dim=1).cpu().numpy() == relations
            counts["uas"] += int(attached.sum())
            counts["las"] += int((attached & labelled).sum())
            counts["all"] += len(heads)
    total = max(1, counts.pop("all", 0))
    return {name: round(100 * count / total, 2) for name, count in counts.items()}
