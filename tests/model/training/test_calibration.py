from dataclasses import replace
from random import Random

import pytest

from dialcoref.model.engine.findings import Finding
from dialcoref.model.ranking.decoding import calibrated
from dialcoref.model.training.calibration import Judged, calibration_error, fit, judged
from tests.ua_format.test_scoring import KEY, WRONG


def test_the_error_by_hand():
    mentions = [Judged("first", 0.95, right) for right in (True, False)]
    mentions += [Judged("first", 0.25, right) for right in (True, False)]
    assert calibration_error(mentions) == pytest.approx((45 + 25) / 2)


def test_a_fit_mends_overconfidence_in_one_kind_and_leaves_the_others():
    random = Random(0)
    chances = [random.random() for _ in range(2000)]
    mentions = [Judged("linked", chance**0.4, random.random() < chance) for chance in chances]
    lines = fit(mentions)
    mended = [
        m._replace(confidence=calibrated(Finding((0, 1), m.confidence), lines, False).confidence)
        for m in mentions
    ]
    assert calibration_error(mended) < 3 and calibration_error(mentions) > 15
    assert calibrated(Finding((0, 1), 0.8), lines, True).confidence == pytest.approx(0.8)


def test_a_mention_is_judged_by_its_link():
    sure = WRONG.with_entities(
        replace(e, confidences=(1.0,) * len(e.spans)) for e in WRONG.entities
    )
    verdicts = [(mention.kind, mention.is_right) for mention in judged(KEY, sure)]
    assert verdicts == [
        *[("first", True), ("linked", True), ("linked", False), ("linked", False)],
        *[("first", True), ("linked", True)],
    ]
