"""Fits a resolver's confidences to how often its mentions and their links are right."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from dialcoref.model.ranking.decoding import calibration_kind, logit
from dialcoref.model.store.architecture import Line, MentionCalibration
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.scoring.links import judge_links

FEWEST_MENTIONS = 200
_BINS = 10
_PULL_TO_NO_CHANGE = 2.0


class Judged(NamedTuple):
    kind: str
    """A field of `MentionCalibration`."""
    confidence: float
    is_right: bool


def judged(key: Document, response: Document, partial: bool = False) -> Iterator[Judged]:
    """A mention is right if the key has it, and it starts or joins its entity rightly.

    A `partial` key marks chains only, so it can judge only the mentions that join one.
    """
    refers = {span: entity.referring for entity in key.entities for span in entity.spans}
    links = judge_links(key, response)
    for entity in response.entities:
        for rank, (span, confidence) in enumerate(
            zip(entity.spans, entity.confidences, strict=True)
        ):
            if rank or not partial:
                kind = calibration_kind(key.words[span[0] : span[1]], entity.referring, not rank)
                is_right = refers.get(span) == entity.referring and links.get(span, True)
                yield Judged(kind, confidence, is_right)


def _line(mentions: Sequence[Judged]) -> Line:
    odds = np.array([logit(mention.confidence) for mention in mentions])
    sign = np.array([1 if mention.is_right else -1 for mention in mentions])

    def loss(line: Line) -> float:
        misfit = np.logaddexp(0, -sign * (line[0] * odds + line[1])).sum()
        return float(misfit + _PULL_TO_NO_CHANGE * ((line[0] - 1) ** 2 + line[1] ** 2))

    slope, shift = minimize(loss, (1.0, 0.0)).x.round(3).tolist()
    return slope, shift


def fit(mentions: Sequence[Judged]) -> MentionCalibration:
    """From confidences that were not calibrated."""
    kinds = MentionCalibration.__struct_fields__
    return MentionCalibration(*(_line([m for m in mentions if m.kind == kind]) for kind in kinds))


def calibration_error(mentions: Iterable[Judged]) -> float:
    """The mean gap between confidence and accuracy over ten equal ranges, in points."""
    confidence, is_right = np.array([mention[1:] for mention in mentions]).T
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return float(100 * np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))
