import math

import pytest

from dialcoref import from_messages
from dialcoref.model.engine.protocol import finish
from dialcoref.model.salience.engine import Salience, SalienceEngine
from tests.support import chat


def resolve(*turns, **settings):
    engine = SalienceEngine(Salience(**settings))
    return finish(engine, engine.begin(from_messages(chat(*turns))))


def weighed(resolution):
    last = resolution.findings[-1]
    return {resolution.document.text(span): score for span, score, _ in last.weighing.candidates}


def test_scores_follow_the_formula():
    scores = weighed(resolve("The van hit the fence. It fell."))
    assert scores["The van"] == pytest.approx(0.5 * math.exp(-0.35 * 5) + 0.5)
    assert scores["the fence"] == pytest.approx(0.5 * math.exp(-0.35 * 2) + 0.5 / 2)


def test_the_sliders_alone_flip_the_winner():
    assert next(iter(weighed(resolve("The van hit the fence. It fell.")))) == "The van"
    assert next(iter(weighed(resolve("The van hit the fence. It fell.", w=0.9)))) == "the fence"


def test_gender_and_number_rule_candidates_out():
    scores = weighed(resolve("The boys told John about Mary and the van. She left."))
    assert [text for text, score in scores.items() if score is not None] == ["Mary"]
    assert len(scores) == 4


def test_each_clause_has_its_own_subject():
    scores = weighed(resolve("The dog saw the cat, but the fox took the egg. It left.", w=0))
    assert scores == {"the fox": 1, "The dog": 1, "the egg": 0.5, "the cat": 0.5}


def test_first_and_second_person_follow_the_speakers():
    document = resolve("I sent you the map.", "I lost it. Can you resend it?").document
    found = [(e.speaker, [span[0] for span in e.spans]) for e in document.entities]
    assert found == [("A", [0, 11]), ("B", [2, 6]), (None, [3, 8, 13])]
