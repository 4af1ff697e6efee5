"""The probability that a draft is right: a logistic model over the editor's own probabilities."""

from __future__ import annotations

import numpy as np

from dialcoref.model.ranking.decoding import sigmoid
from dialcoref.model.rewriting.released.decoding import Draft
from dialcoref.model.store.manifest import RewriterManifest

_CERTAIN = 1e-3


def evidence(draft: Draft) -> list[float]:
    """1 for the intercept, then log odds that each speak for the draft."""
    cues = draft.cues
    copied = (cues.spans[index] for proposal in draft.proposals for index in proposal.copied)
    added = {term for span in copied for term in cues.terms_of(span)}
    untouched = np.delete(draft.edit_probabilities, [p.gap for p in draft.proposals])
    terms = draft.term_probabilities
    probabilities = [
        np.prod([p.confidence for p in draft.proposals]) if draft.proposals else 1 - draft.need,
        1 - untouched.max(initial=0),
        1 - max((p for term, p in terms.items() if term not in added), default=0),
        min((p for term, p in terms.items() if term in added), default=0.5),
    ]
    clipped = np.clip(np.array(probabilities, dtype=float), _CERTAIN, 1 - _CERTAIN)
    return [1.0, *np.log(clipped / (1 - clipped)).tolist()]


def probability_right(draft: Draft, settings: RewriterManifest) -> float:
    calibration = settings.calibration
    weights = calibration.edited if draft.proposals else calibration.left_alone
    return float(sigmoid(np.dot(weights, evidence(draft))))
