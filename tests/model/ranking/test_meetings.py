"""Who and what is meant where several people talk."""

import pytest

from tests.support import chat


@pytest.fixture
def entity_at(each_resolver):
    def resolve(*turns):
        document = each_resolver.resolve(chat(*turns))
        return {
            (document.places[span[0]].message, document.text(span)): entity.id
            for entity in document.entities
            for span in entity.spans
        }

    return resolve


def test_whoever_gave_a_name_is_addressed_by_it(entity_at):
    found = entity_at(("A", "I am Noor, the treasurer."), ("B", "Welcome, Noor. Will you begin?"))
    assert found[0, "I"] == found[1, "Noor"] == found[1, "you"]


def test_a_team_is_one_we_and_its_product_one_thing(entity_at):
    found = entity_at(
        ("A", "Today we start to design a toaster."),
        ("B", "We must keep the product cheap."),
        ("C", "Then we should make it of plastic."),
    )
    assert found[0, "we"] == found[1, "We"] == found[2, "we"]
    assert found[0, "a toaster"] == found[1, "the product"] == found[2, "it"]


def test_a_firm_is_its_we(entity_at):
    found = entity_at(("A", "Here at Brillox, we make lamps."), ("B", "Good to know."))
    assert found[0, "Brillox"] == found[0, "we"]


def test_a_generic_you_is_no_participant(entity_at):
    found = entity_at(
        ("A", "I never liked old televisions."),
        ("C", "I had one for years."),
        ("B", "I agree. In those days you had to get up to change the channel."),
    )
    assert found[2, "you"] not in [found[turn, "I"] for turn in range(3)]
