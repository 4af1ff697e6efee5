"""From the network's scores to mentions, and from mentions to entities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.engine.findings import Finding, Weighing
from dialcoref.model.english.contrast import contrast, telling_words
from dialcoref.model.english.grammar import MODIFIER_OPENERS
from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.ranking.backend import Floats, Ranking
from dialcoref.model.ranking.features import Mentions
from dialcoref.model.ranking.participants import Participants, Voice
from dialcoref.model.ranking.windows import NOBODY
from dialcoref.model.store.architecture import Decoding, MentionCalibration
from dialcoref.ua_format.document import Span, reading_order

NO_MENTION, REFERRING, NON_REFERRING = range(3)
EXPLAINED_CANDIDATES = 6
_NEGLIGIBLE, _ANY_CHANCE = 1e-4, 3e-3
Words = tuple[str, ...]


class Detected(NamedTuple):
    first: int
    last: int
    """Among the window's words, inclusive."""
    referring: bool
    probability: float


class Link(NamedTuple):
    entity: int
    probability: float
    members: tuple[Span, ...]
    """A mention of each entity that this one is made of."""
    weighing: Weighing


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(probability: float) -> float:
    bounded = min(max(probability, _NEGLIGIBLE), 1 - _NEGLIGIBLE)
    return math.log(bounded / (1 - bounded))


def calibration_kind(words: Sequence[str], referring: bool, is_first: bool) -> str:
    """A field of `MentionCalibration`."""
    if not referring or is_first:
        return "first" if referring else "non_referring"
    return "linked_noun" if form_of(words) == Form.NOMINAL else "linked_pronoun"


def calibrated(finding: Finding, words: Sequence[str], calibration: MentionCalibration) -> Finding:
    start, end = finding.span
    kind = calibration_kind(words[start:end], finding.referring, finding.weighing.starts_entity)
    slope, shift = getattr(calibration, kind)
    return finding._replace(
        confidence=1 / (1 + math.exp(-slope * logit(finding.confidence) - shift))
    )


def detect_mentions(
    logits: Floats, possible: NDArray[np.bool_], decoding: Decoding, words: Sequence[str]
) -> list[Detected]:
    """The likeliest spans that cross no likelier one, in reading order.

    Of "a flat" and "a flat in Paris" only the likelier is kept, as they are one phrase.
    """
    # Few spans can pass the threshold, and the rest need no softmax.
    bar = np.log(max(decoding.mention_threshold, 1e-9) / 2)
    best = np.maximum(logits[..., REFERRING], logits[..., NON_REFERRING]) - logits[..., NO_MENTION]
    firsts, extras = np.nonzero(possible & (best > bar))
    classes = softmax(logits[firsts, extras]).tolist()
    spans = sorted(
        zip(classes, firsts.tolist(), (firsts + extras).tolist(), strict=True),
        key=lambda span: span[0][NO_MENTION],
    )
    furthest_end, earliest_start = list(range(len(logits))), list(range(len(logits)))
    found = []
    ends: dict[int, list[int]] = {}
    for (none, referring, other), first, last in spans:
        if 1 - none < decoding.mention_threshold:
            break
        if last > first and (
            max(furthest_end[first + 1 : last + 1]) > last
            or min(earliest_start[first:last]) < first
        ):
            continue
        if any(
            words[min(end, last) + 1].lower() in MODIFIER_OPENERS for end in ends.get(first, ())
        ):
            continue
        ends.setdefault(first, []).append(last)
        furthest_end[first] = max(furthest_end[first], last)
        earliest_start[last] = min(earliest_start[last], first)
        found.append(Detected(first, last, referring >= other, max(referring, other)))
    return sorted(found, key=lambda mention: reading_order((mention.first, mention.last)))


def _members(
    ranking: Ranking, earlier: NDArray[np.bool_], threshold: float
) -> dict[int, list[int]]:
    """By row, the candidates that may be part of that mention."""
    likely = earlier & (np.tanh(ranking.member_logits / 2) > 2 * threshold - 1)
    rows = np.flatnonzero(likely.sum(axis=1) > 1).tolist()
    return {row: ranking.shortlist[row][likely[row]].tolist() for row in rows}


def _without_contrasts(
    votes: dict[int, float], new: int, words: Words, spans: Sequence[Span], entities: Sequence[int]
) -> None:
    """An entity that has been "the old card" does not take "the new card", by any link.

    The last of `spans` is the mention's own.
    """
    own = telling_words(words[spans[-1][0] : spans[-1][1]])
    while own and (best := max(votes, key=votes.__getitem__)) != new:
        others = (
            span for span, entity in zip(spans[:-1], entities, strict=False) if entity == best
        )
        if not any(contrast(own, telling_words(words[start:end])) for start, end in others):
            return
        votes[new] += votes.pop(best)


def link_mentions(
    table: Mentions,
    ranking: Ranking,
    decoding: Decoding,
    participants: Participants,
    voices: Sequence[Voice],
    words: Words,
) -> list[Link]:
    """Puts each new mention in the entity whose candidates have the most probability in sum.

    The new mentions are the last rows of `table`, whose entity fields are filled in. An entity
    goes by the number of its first mention, so its members are always older: no cycle can form.
    """
    remembered = len(table) - len(ranking.shortlist)
    earlier = ranking.shortlist < np.arange(remembered, len(table))[:, None]
    starts = ranking.start_logits[:, None] + np.float32(decoding.new_entity_bias)
    links = np.where(earlier, ranking.link_logits, -np.inf)
    probabilities = softmax(np.concatenate([starts, links], axis=1))
    order = np.argsort(-probabilities[:, 1:], axis=1, kind="stable")
    ranked = np.take_along_axis(ranking.shortlist, order, axis=1).tolist()
    weights = np.take_along_axis(probabilities[:, 1:], order, axis=1).tolist()
    voters = (probabilities[:, 1:] > _NEGLIGIBLE).sum(axis=1).tolist()
    listed = np.minimum(earlier.sum(axis=1), EXPLAINED_CANDIDATES).tolist()
    member_candidates = _members(ranking, earlier, decoding.member_threshold)

    entities = table["entity"].tolist()
    spans = table[["start", "end"]].tolist()
    sizes = dict(zip(entities[:remembered], table["entity_size"].tolist(), strict=False))
    described = table[remembered:][["number", "addressee"]].tolist()
    found, new_sizes = [], []
    for row, new_entity in enumerate(probabilities[:, 0].tolist()):
        number, addressee = described[row]
        votes, best_candidate = {number: new_entity}, dict[int, int]()
        candidates, weight = ranked[row], weights[row]
        for rank in range(voters[row]):
            entity = entities[candidates[rank]]
            votes[entity] = votes.get(entity, 0) + weight[rank]
            best_candidate.setdefault(entity, rank)
        if len(votes) > 1 and spans[at := remembered + row][1] - spans[at][0] > 1:
            _without_contrasts(votes, number, words, spans[: at + 1], entities)
        participants.correct(votes, number, voices[row], addressee, decoding.speaker_correction)
        entity = entities[remembered + row] = max(votes, key=votes.__getitem__)
        participants.note(voices[row], entity, number)
        sizes[entity] = sizes.get(entity, 0) + 1
        new_sizes.append(sizes[entity])
        plural: tuple[Span, ...] = ()
        if entity == number and row in member_candidates and voices[row].is_surely == NOBODY:
            members = {
                entities[candidate]: spans[candidate] for candidate in member_candidates[row]
            }
            plural = tuple(sorted(members.values())) if len(members) > 1 else ()
        chosen = best_candidate.get(entity, -1)
        ranks = range(listed[row]) if chosen < listed[row] else (*range(listed[row]), chosen)
        shown = tuple([(spans[candidates[rank]], weight[rank], rank == chosen) for rank in ranks])
        chances = tuple([vote for vote in votes.items() if vote[1] > _ANY_CHANCE])
        probability = min(1, votes.pop(entity))
        lead = probability - max(votes.values(), default=0)
        weighing = Weighing(shown, remembered + row, new_entity, lead, entity == number, chances)
        found.append(Link(entity, probability, plural, weighing))
    table["entity"], table["entity_size"][remembered:] = entities, new_sizes
    return found
