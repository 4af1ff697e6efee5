"""What is given about speakers, and what wording rules out, holds whatever the network scores."""

import pytest

from dialcoref import Resolver, from_messages
from dialcoref.model.english.contrast import contrast, telling_words
from dialcoref.model.english.nicknames import may_be_one_name
from dialcoref.model.english.quotations import quoted_words
from dialcoref.model.ranking import ranker
from dialcoref.model.ranking.decoding import link_mentions
from tests.support import chat


def by_speaker(resolver, *turns):
    document = resolver.resolve(chat(*turns))
    speaking = [entity for entity in document.entities if entity.speaker]
    assert len({entity.speaker for entity in speaking}) == len(speaking)
    return {
        e.speaker: [(document.places[s[0]].message, document.text(s)) for s in e.spans]
        for e in speaking
    }


def test_a_speaker_is_one_entity(each_resolver):
    found = by_speaker(
        each_resolver,
        ("user", "I bought a kettle. Is it safe?"),
        ("assistant", "Yes, you can use it daily."),
        ("user", "How do I descale it?"),
    )
    assert found == {"user": [(0, "I"), (1, "you"), (2, "I")]}


def test_a_speaker_stays_one_entity_over_a_long_silence(each_resolver):
    filler = [("BC"[n % 2], f"I moved crate {n} to my shelf.") for n in range(120)]
    found = by_speaker(each_resolver, ("A", "I am the chair."), *filler, ("A", "Now I close."))
    assert {(0, "I"), (121, "I")} <= set(found["A"])


@pytest.mark.parametrize(
    "interjection", ["I saw nothing.", "Not me, I was out.", "My key is here."]
)
def test_nobody_is_the_speaker_that_somebody_else_was_called(each_resolver, interjection):
    turns = ("Ana", "Ben, did you lock the door?"), ("Cy", interjection), ("Ben", "I did.")
    found = by_speaker(each_resolver, *turns)
    assert {turn for turn, _ in found["Cy"]} == {1}
    assert {(0, "Ben"), (2, "I")} <= set(found["Ben"])
    assert by_speaker(each_resolver, *turns[:2])["Cy"] == found["Cy"]


@pytest.mark.parametrize(("called", "speaker"), [("Mum", "Rita"), ("Benny", "Ben"), ("Ben", "B")])
def test_a_speaker_may_be_called_by_another_name(resolver, called, speaker):
    found = by_speaker(resolver, ("Ana", f"{called}, did you lock the door?"), (speaker, "I did."))
    assert found[speaker] == [(0, called), (0, "you"), (1, "I")]


@pytest.mark.parametrize(
    ("called", "speaker", "is_one"), [("Carl", "Cy", False), ("Bill", "William Ode", True)]
)
def test_a_first_letter_decides_nothing(monkeypatch, called, speaker, is_one):
    def sure_of_the_links(table, ranking, *rest):
        logits = ranking.link_logits.copy()
        logits[ranking.shortlist == 0] = 50
        return link_mentions(table, ranking._replace(link_logits=logits), *rest)

    monkeypatch.setattr(ranker, "link_mentions", sure_of_the_links)
    turns = ("Ana", f"{called}, are you there?"), (speaker, "I am.")
    assert ((0, called) in by_speaker(Resolver("small"), *turns)[speaker]) == is_one


def test_nicknames():
    def alike(pairs):
        return [pair for pair in pairs.split() if may_be_one_name(*pair.split("/"))]

    same = "ben/benny benny/benjamin dave/david liz/elizabeth jo/joanna thomas/tom jim/jimmy"
    assert alike(same) == same.split()
    assert not alike("ben/bob mark/mary sam/sarah carl/cy tom/tina al/sally")


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ('She said "I quit" and I left.', "I quit"),
        ("She said: 'I quit'. I left.", "I quit"),
        ("“I quit. I mean it,” she said.", "I quit . I mean it ,"),
        ("The 5\" and the 7\" screws are the kids' and I'm theirs.", ""),
        ('An open " mark and I', ""),
    ],
)
def test_quotations(text, quoted):
    document = from_messages(chat(text, 'I " said'))
    found = quoted_words(document.words, [(s.turn, (s.start, s.end)) for s in document.sentences])
    assert " ".join(document.words[w] for w in sorted(found)) == quoted


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("Chef Bruno", "chef Anton", True),
        ("the old invoice", "my new invoice", True),
        ("the big red van", "the blue van", True),
        ("room 1", "room 12", True),
        ("the old invoice", "the original invoice", False),
        ("the old invoice", "the unpaid invoice", False),
        ("the old invoice", "the invoice", False),
        ("the new car", "the old banger", False),
        ("Uncle Tom", "Uncle Tommy", False),
        ("Dr. Weil", "Anna Weil", False),
        ("President Reed", "Senator Reed", False),
        ("Small kids", "Young kids", False),
        ("the red and blue flag", "the red flag", False),
    ],
)
def test_contrasts(one, other, differ):
    words = [telling_words(tuple(text.split())) for text in (one, other)]
    assert contrast(*words) == contrast(*reversed(words)) == differ


def entities_of(resolver, first, second):
    turns = f"Tell me about {first}.", "Sure, one moment.", f"Now tell me about {second}."
    document = resolver.resolve(chat(*turns))
    return [[document.text(span) for span in entity.spans] for entity in document.entities]


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("chef Bruno", "chef Anton", True),
        ("the old invoice", "the new invoice", True),
        ("gate 4", "gate 9", True),
        ("the old invoice", "the blue kettle", False),
    ],
)
def test_what_is_told_apart_stays_apart_however_sure_the_network_is(
    each_resolver, monkeypatch, first, second, differ
):
    def sure_of_the_link(table, ranking, decoding, participants, voices, words):
        texts = [" ".join(words[start:end]) for start, end in table[["start", "end"]].tolist()]
        logits, row = ranking.link_logits.copy(), texts.index(second)
        logits[row, ranking.shortlist[row] == texts.index(first)] = 50
        ranking = ranking._replace(link_logits=logits)
        return link_mentions(table, ranking, decoding, participants, voices, words)

    monkeypatch.setattr(ranker, "link_mentions", sure_of_the_link)
    texts = entities_of(each_resolver, first, second)
    assert ([first] in texts and [second] in texts) if differ else ([first, second] in texts)


def test_the_network_keeps_two_materials_apart(each_resolver):
    texts = entities_of(each_resolver, "the wooden ladder", "the metal ladder")
    assert ["the wooden ladder"] in texts and ["the metal ladder"] in texts
