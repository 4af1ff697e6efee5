import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref.model.ranking.backend import Ranking
from dialcoref.model.ranking.decoding import detect_mentions, link_mentions
from dialcoref.model.ranking.features import MENTION
from dialcoref.model.ranking.participants import Participants, Voice
from dialcoref.model.store.architecture import Decoding
from dialcoref.ua_format.document import crossing_spans


@given(st.integers(0, 10_000))
def test_no_spans_cross(seed):
    logits = np.random.default_rng(seed).normal(size=(12, 5, 3)).astype(np.float32)
    possible = np.arange(12)[:, None] + np.arange(5) < 12
    found = detect_mentions(logits, possible, Decoding(), "abcdefghijkl")
    assert found and not crossing_spans([(m.first, m.last + 1) for m in found])


@pytest.mark.parametrize(
    ("text", "short", "long", "kept"),
    [
        ("a flat in Paris", 2, 3, ["a flat in Paris"]),
        ("a flat in Paris", 3, 2, ["a flat"]),
        ("THE ONE THAT BROKE", 2, 3, ["THE ONE THAT BROKE"]),
        ("a flat and garden", 2, 3, ["a flat and garden", "a flat"]),
        ("my aunt 's flat", 3, 2, ["my aunt 's flat", "my aunt"]),
    ],
)
def test_a_phrase_is_not_found_both_with_and_without_its_modifier(text, short, long, kept):
    words, logits = text.split(), np.zeros((4, 4, 3), np.float32)
    logits[..., 1:] = -9
    logits[0, 1, 1], logits[0, 3, 1] = short, long
    found = detect_mentions(logits, np.ones((4, 4), bool), Decoding(), words)
    assert [" ".join(words[m.first : m.last + 1]) for m in found] == kept


def link(probabilities, member_logits=-9.0):
    """One new mention after three, of which the first two are one entity."""
    table = np.zeros(4, MENTION)
    table["number"], table["entity"], table["entity_size"] = range(4), [0, 0, 2, 0], [1, 2, 1, 0]
    table["start"], table["end"] = range(4), range(1, 5)
    start, *links = np.log(np.array(probabilities, np.float32))
    members = np.full((1, 4), member_logits, np.float32)
    ranking = Ranking(None, np.arange(4)[None], np.array([start]), np.array([[*links, 9]]), members)
    return link_mentions(table, ranking, Decoding(), Participants(), [Voice()], tuple("abcd"))[0]


def test_an_entity_wins_by_the_sum_of_its_mentions():
    found = link([0.1, 0.25, 0.25, 0.4])
    assert (found.entity, round(found.probability, 3)) == (0, 0.5)


def test_only_a_new_entity_gets_members_and_they_are_older():
    assert link([0.7, 0.1, 0.1, 0.1], member_logits=3).members == ((1, 2), (2, 3))
    assert link([0.1, 0.7, 0.1, 0.1], member_logits=3).members == ()
