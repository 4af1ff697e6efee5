"""The losses of one window: its mentions, their antecedents and the members of plurals."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dialcoref.model.english.lexicon import Form
from dialcoref.model.network.head import Lesson
from dialcoref.model.network.network import Network
from dialcoref.model.network.ranking_heads import Pairs
from dialcoref.model.ranking.backend import FusionInput
from dialcoref.model.ranking.decoding import NO_MENTION, NON_REFERRING, REFERRING
from dialcoref.model.ranking.features import (
    MENTION,
    Mentions,
    describe_mentions,
    name_spans,
    pair_features,
    possible_spans,
)
from dialcoref.model.ranking.memory import BARRED, first_of_entity, mentions_to_keep, shortlist_bias
from dialcoref.model.ranking.windows import Cast, Integers, Window
from dialcoref.model.training.resolver.distillation import NEW_ENTITY
from dialcoref.model.training.resolver.schedule import Visit

_IGNORED = -100
_FALSE_MENTION_PROBABILITY = 0.35
_ROUGH_WEIGHT = 0.3
_MEMBER_WEIGHT = 0.5
_TRUE_MEMBER_WEIGHT = 4.0
_FORCED = 2e3


@dataclass
class Recollection:
    """What a visit's earlier windows left behind, with gold entities."""

    vectors: Tensor  # [mentions, width]
    mentions: Mentions = field(default_factory=lambda: np.empty(0, MENTION))


@dataclass
class WindowLoss:
    spans: Tensor
    links: Tensor
    further: Tensor
    """Of the heads that have a loss of their own."""
    gold_mentions: int
    recollection: Recollection


def _span_targets(visit: Visit, window: Window, max_words: int) -> tuple[Integers, Integers]:
    """The class and the gold entity of each span, both [words, max_words]."""
    possible = possible_spans(window, max_words)
    classes = np.where(possible, NO_MENTION, _IGNORED)
    entities = np.full(possible.shape, -1)
    for row, start in enumerate(window.words.tolist()):
        for end, number in visit.gold.by_start.get(start, ()):
            extra = end - start - 1
            if extra < max_words and possible[row, extra]:
                referring = visit.document.entities[number].referring
                classes[row, extra] = REFERRING if referring else NON_REFERRING
                entities[row, extra] = number
    return classes, entities


def _with_false_mentions(logits: Tensor, classes: Integers) -> tuple[Integers, Integers]:
    """First and last words of the gold mentions and the confident false ones, in reading order."""
    chosen = classes == REFERRING
    probability = logits.detach().softmax(dim=2)[..., REFERRING].cpu().numpy()
    probability = np.where(chosen | (classes == _IGNORED), 0, probability)
    likeliest = np.argsort(-probability, axis=None)[: len(classes) // 3 + 2]
    chosen.flat[likeliest[probability.flat[likeliest] > _FALSE_MENTION_PROBABILITY]] = True
    first, extra = np.nonzero(chosen)
    order = np.lexsort((-extra, first))
    return first[order], (first + extra)[order]


def marginal_loss(scores: Tensor, right: Tensor) -> Tensor:
    return scores.logsumexp(dim=1) - scores.masked_fill(~right, BARRED).logsumexp(dim=1)


def _taught_span_loss(network: Network, visit: Visit, window: Window, logits: Tensor) -> Tensor:
    """Cross-entropy with the teacher's probabilities for each span's class."""
    possible = possible_spans(window, logits.shape[1])
    targets = np.zeros(logits.shape, dtype=np.float32)
    targets[..., NO_MENTION] = possible
    for row, start in enumerate(window.words.tolist()):
        for end, probabilities in visit.gold.classes.get(start, ()):
            if end - start <= logits.shape[1] and possible[row, end - start - 1]:
                targets[row, end - start - 1] = probabilities
    return -(network.tensor(targets) * logits.log_softmax(dim=2)).sum()


def _taught_link_loss(
    network: Network, visit: Visit, mentions: Mentions, entities: Integers, scores: Tensor
) -> Tensor:
    """Cross-entropy with the teacher's probabilities for each entity.

    `entities` and `scores` are [mentions, 1 + shortlisted]; the first column is a new entity.
    """
    targets = np.zeros(entities.shape, dtype=np.float32)
    spans = zip(mentions["start"].tolist(), mentions["end"].tolist(), strict=True)
    for row, (span, listed) in enumerate(zip(spans, entities.tolist(), strict=True)):
        for entity, probability in visit.gold.choices.get(span, {NEW_ENTITY: 1.0}).items():
            targets[row, listed.index(entity) if entity in listed else 0] += probability
    same_entity = network.tensor(entities[:, :, None] == entities[:, None, :])
    by_entity = (
        scores.log_softmax(dim=1)[:, None].masked_fill(~same_entity, BARRED).logsumexp(dim=2)
    )
    return -(network.tensor(targets) * by_entity).sum(dim=1)


def _decode(table: Mentions, shortlist: list[list[int]], best: list[int]) -> None:
    """Higher-order methods must learn on the entities that the network finds, not on gold."""
    decoded = table["decoded"]
    for row, (listed, choice) in enumerate(zip(shortlist, best, strict=True), -len(best)):
        decoded[row] = decoded[listed[choice - 1]] if choice else table["number"][row]


def _link_loss(
    network: Network, visit: Visit, cast: Cast, table: Mentions, vectors: Tensor, new: int
) -> Tensor:
    """`table` and `vectors` hold all candidates; the last `new` are this window's mentions."""
    architecture, tensor = network.architecture, network.tensor
    bias = shortlist_bias(len(table) - new, new, architecture)
    earlier = bias > BARRED
    corefers = earlier & (table["entity"][-new:, None] == table["entity"])
    is_member = np.zeros_like(corefers)
    for row, entity in enumerate(table["entity"][-new:].tolist()):
        members = visit.gold.members.get(entity, ())
        found = earlier[row] & np.isin(table["entity"], members) if members else None
        if found is not None and len(set(table["entity"][found])) > 1:
            is_member[row] = found
            for member in set(table["entity"][found]):
                bias[row, np.flatnonzero(found & (table["entity"] == member))[-1]] = _FORCED

    features = tensor(pair_features(table[-new:], table, cast))
    rough = network.links.rough_scores(vectors[-new:], vectors, features)
    allowed, right = tensor(earlier), tensor(corefers)
    anaphoric = right.any(dim=1)
    # The likeliest gold antecedent is always shortlisted, so the full score can learn from it.
    best_gold = rough.detach().masked_fill(~right, BARRED).argmax(dim=1, keepdim=True)
    priority = (rough.detach() + tensor(bias)).scatter_add(
        1, best_gold, anaphoric[:, None] * _FORCED
    )
    shortlist = priority.topk(min(architecture.ranked_candidates, len(table)), dim=1).indices
    decoded = tensor(first_of_entity(table["decoded"][:-new], new))
    pairs = Pairs(vectors, features, rough, shortlist, decoded, tensor(np.array(True)))
    logits = network.links.scores(pairs)
    listed, scores = allowed.gather(1, shortlist), logits.choices(pairs)
    _decode(table, shortlist.tolist(), scores.argmax(dim=1).tolist())
    if visit.gold.is_taught:
        entities = np.where(listed.cpu(), table["entity"][shortlist.cpu().numpy()], _IGNORED)
        entities = np.pad(entities, ((0, 0), (1, 0)), constant_values=NEW_ENTITY)
        full_loss = _taught_link_loss(network, visit, table[-new:], entities, scores)
    else:
        answers = torch.cat([~anaphoric[:, None], right.gather(1, shortlist)], dim=1)
        full_loss = marginal_loss(scores, answers)
    member_loss = functional.binary_cross_entropy_with_logits(
        logits.members,
        tensor(is_member).gather(1, shortlist).float(),
        weight=(listed & ~anaphoric[:, None]).float() * visit.corpus.split_antecedents,
        pos_weight=logits.members.new_tensor(_TRUE_MEMBER_WEIGHT),
        reduction="sum",
    )
    if visit.corpus.partial:
        # An unmarked noun phrase may well corefer; only pronouns are sure to be marked.
        is_gold = table["entity"][-new:] < len(visit.document.entities)
        is_sure = (table["form"][-new:] != Form.NOMINAL) & visit.corpus.every_pronoun
        full_loss = full_loss[tensor(is_gold | is_sure)]
    rough_loss = marginal_loss(rough.masked_fill(~allowed, BARRED), right)[anaphoric].sum()
    return full_loss.sum() + _ROUGH_WEIGHT * rough_loss + _MEMBER_WEIGHT * member_loss


def window_loss(
    network: Network, visit: Visit, index: int, hidden: Tensor, before: Recollection
) -> WindowLoss:
    """Losses are sums, to be divided by a step's gold mentions."""
    architecture, tensor = network.architecture, network.tensor
    window, cast, words = visit.windows[index], visit.casts[index], visit.document.words
    max_words = architecture.max_mention_words
    scheme = tensor(np.array([architecture.schemes.index(visit.corpus.scheme)]))
    if network.fusion:
        hidden = network.fusion(hidden, *map(tensor, FusionInput.of(window, None)[1:]))
    own_losses = (h.loss(Lesson(visit.document, window, hidden)) for h in network.heads.values())
    further = sum((loss for loss in own_losses if loss is not None), hidden.new_zeros(()))
    logits = network.spans(
        hidden,
        tensor(window.first_subword),
        tensor(window.last_subword),
        tensor(name_spans(words, window, cast, max_words)),
        scheme,
        tensor(possible_spans(window, max_words)),
    )
    classes, entities = _span_targets(visit, window, max_words)
    if visit.gold.is_taught:
        span_loss = _taught_span_loss(network, visit, window, logits)
    else:
        is_unknown = (classes == NO_MENTION) & visit.corpus.partial
        targets = tensor(np.where(is_unknown, _IGNORED, classes)).flatten()
        span_loss = functional.cross_entropy(
            logits.flatten(0, 1), targets, ignore_index=_IGNORED, reduction="sum"
        )
    first, last = _with_false_mentions(logits, classes)
    gold_mentions = int((classes > NO_MENTION).sum())
    if not len(first):
        return WindowLoss(span_loss, span_loss * 0, further, gold_mentions, before)

    next_number = int(before.mentions["number"][-1]) + 1 if len(before.mentions) else 0
    mentions = describe_mentions(words, window, first, last, next_number)
    is_gold = classes[first, last - first] == REFERRING
    # A false mention is an entity of its own.
    own_entity = len(visit.document.entities) + mentions["number"]
    mentions["entity"] = np.where(is_gold, entities[first, last - first], own_entity)
    spans = zip(mentions["start"].tolist(), mentions["end"].tolist(), strict=True)
    mentions["entity_size"] = [visit.gold.rank_in_entity.get(span, 1) for span in spans]
    vectors = network.links.embed(
        hidden,
        tensor(window.first_subword[first]),
        tensor(window.last_subword[last]),
        tensor(mentions["form"].astype(np.int64)),
        scheme,
    )
    table, vectors = (
        np.concatenate([before.mentions, mentions]),
        torch.cat([before.vectors, vectors]),
    )
    link_loss = _link_loss(network, visit, cast, table, vectors, len(mentions))
    kept = mentions_to_keep(table, architecture)
    after = Recollection(vectors[tensor(kept)], table[kept])
    return WindowLoss(span_loss, link_loss, further, gold_mentions, after)
