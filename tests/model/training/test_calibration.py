from dataclasses import replace
from random import Random

import pytest

from dialcoref import ModelError, Resolver, write_documents
from dialcoref.model.engine.findings import Finding
from dialcoref.model.ranking.decoding import calibrated
from dialcoref.model.training.recipe import load_chain
from dialcoref.model.training.resolver.calibration import Judged, calibration_error, fit, judged
from tests.model.training.tiny import DIALOGUES, pipeline
from tests.ua_format.test_scoring import KEY, WRONG


def test_the_error_by_hand():
    mentions = [Judged("first", 0.95, right) for right in (True, False)]
    mentions += [Judged("first", 0.25, right) for right in (True, False)]
    assert calibration_error(mentions) == pytest.approx((45 + 25) / 2)


def test_a_fit_mends_overconfidence_in_one_kind_and_leaves_the_others():
    random = Random(0)
    chances = [random.random() for _ in range(2000)]
    mentions = [Judged("linked_noun", p**0.4, random.random() < p) for p in chances]
    lines = fit(mentions)

    def of(word, confidence):
        return calibrated(Finding((0, 1), confidence), [word], lines).confidence

    mended = [m._replace(confidence=of("Mira", m.confidence)) for m in mentions]
    assert calibration_error(mended) < 3 and calibration_error(mentions) > 15
    assert of("she", 0.8) == pytest.approx(0.8)


def test_a_mention_is_judged_by_its_link_and_a_partial_key_judges_no_first_one():
    sure = WRONG.with_entities(
        replace(e, confidences=(1.0,) * len(e.spans)) for e in WRONG.entities
    )
    verdicts = [(mention.kind == "first", mention.is_right) for mention in judged(KEY, sure)]
    assert verdicts == [
        *[(True, True), (False, True), (False, False), (False, False)],
        *[(True, True), (False, True)],
    ]
    assert [m.is_right for m in judged(KEY, sure, partial=True)] == [True, False, False, True]


def calibrate_small(folder, documents):
    write_documents(documents, folder / "dev/own.conllua")
    pipeline(*load_chain(["calibrate"], start_from="small"), folder).run()


def test_calibrating_changes_the_confidences_and_nothing_else(tmp_path):
    small = Resolver("small")
    # By a key that is the model's own answer, it is always right.
    keys = [replace(small.resolve(d), id=f"{d.id}-{n}") for d in DIALOGUES for n in range(8)]
    calibrate_small(tmp_path, keys)
    model = Resolver(tmp_path / "model")
    before, after = ([resolver.resolve(key) for key in keys] for resolver in (small, model))

    def spans(documents):
        return [[entity.spans for entity in d.entities] for d in documents]

    def error(documents):
        return calibration_error(
            m for pair in zip(keys, documents, strict=True) for m in judged(*pair)
        )

    assert spans(after) == spans(before) and error(after) < error(before) / 2


def test_calibrating_refuses_a_dev_set_that_is_too_small(tmp_path):
    with pytest.raises(ModelError, match="calibrating takes 200 mentions"):
        calibrate_small(tmp_path, [KEY])
    assert not (tmp_path / "model/model.json").exists()
