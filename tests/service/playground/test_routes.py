"""The page's calls, and the edits behind them, without a browser."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import FormatError, read_documents
from dialcoref.service.playground.annotation import Annotation, packed, unpacked
from dialcoref.service.playground.corrections import Edit, Stretch, corrected
from dialcoref.service.playground.proportion import check_proportion
from dialcoref.ua_format.chats.answer import OffsetCounter
from dialcoref.ua_format.chats.messages import as_messages, place_of
from dialcoref.ua_format.document import Bridge, Entity, joined
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.writing import document_text
from tests.support import MAP

PLURAL = parse_document(
    "# entities = inline\nA: 🎉 {Ann|a} met {Bo|b}. {They|p=a+b} hugged {her|c} and {him|d}.\n",
    "transcript",
)


def at(document, span):
    place = place_of(as_messages(document)[1], span)
    return Stretch(place.message, *OffsetCounter("utf16")(place), place.part)


def edited(document, action, text, entity=None):
    (span,) = [s for e in document.entities for s in e.spans if document.text(s) == text]
    return corrected(document, Edit(action, at(document, span), entity))


def layers(document):
    types = [entity.type for entity in document.entities]
    return document.entities, types, document.bridges, document.deixis, document.heads


def test_a_corpus_goes_to_the_page_and_back_whole_and_an_edit_changes_one_mention(data):
    document = next(read_documents(data / "CODI-CRAC22-Corpus/light_train.2022.CONLLUA"))
    check_proportion(as_messages(document)[1])
    sent = msgspec.json.decode(msgspec.json.encode(packed(document)), type=Annotation)
    assert document.bridges and document.deixis
    assert layers(unpacked(sent, document)) == layers(document)
    chain = max(document.entities, key=lambda entity: len(entity.spans))
    after = corrected(document, Edit("move", at(document, chain.spans[-1])))
    changed = set(after.entities) - set(document.entities)
    assert {entity.spans for entity in changed} == {chain.spans[:-1], chain.spans[-1:]}
    assert layers(after)[2:] == layers(document)[2:]


def test_gaps_and_crossings_from_a_file_do_not_stop_an_edit():
    odd = [Entity("x", (joined([(1, 2), (3, 4)]),)), Entity("y", ((2, 7), (3, 9)))]
    document = PLURAL.with_entities([*odd, Entity("z", ((9, 10),))])
    after = edited(unpacked(packed(document), PLURAL), "delete", "him")
    assert list(after.entities) == odd


@pytest.mark.parametrize("action", ["merge", "move"])
def test_a_member_that_joins_another_entity_stays_in_its_plural(action):
    assert edited(PLURAL, action, "Ann", "c").entities[2].members == ("c", "b")
    assert edited(PLURAL, action, "Ann", "p").entities[0].members == ("b",)


@pytest.mark.parametrize(("moved", "entity"), [("Ann", "c"), ("her", "a")])
def test_a_bridge_goes_when_its_ends_become_one_entity(moved, entity):
    bridged = edited(PLURAL, "bridge", "her", "a")
    assert bridged.bridges == (Bridge((7, 8), (1, 2)),)
    assert not edited(bridged, "merge", moved, entity).bridges
    assert edited(bridged, "merge", moved, "d").bridges == bridged.bridges


ACTIONS = "add delete move merge split unrefer bridge stand-for".split()
NUMBER = st.integers(0, 9)


@given(st.lists(st.tuples(st.sampled_from(ACTIONS), NUMBER, NUMBER), max_size=8))
def test_any_edits_give_a_document_that_is_saved_and_opened_as_it_is(edits):
    document = PLURAL
    for action, first, second in edits:
        spans = [span for entity in document.entities for span in entity.spans]
        words = (second, second + 1 + first % 2)
        span = words if action == "add" or not spans else spans[first % len(spans)]
        ids = [None, *(entity.id for entity in document.entities)]
        edit = Edit(action, at(document, span), ids[second % len(ids)], at(document, words))
        try:
            document = corrected(document, edit)
        except FormatError:
            continue
    opened = parse_document(document_text(document, "jsonl"), "jsonl")
    shape = [
        [(e.spans, e.referring, len(e.members)) for e in d.entities] for d in (opened, document)
    ]
    assert shape[0] == shape[1] and opened.bridges == document.bridges
    owner = {span: entity.id for entity in document.entities for span in entity.spans}
    assert all(owner[anaphor] != owner[anchor] for anaphor, anchor, _ in document.bridges)


def post(server, route, text, **fields):
    body = {"text": text, "salience": {}, "format": "csv", "annotations": [None], **fields}
    return server.http.post(f"/playground/{route}", json=body)


@pytest.mark.parametrize("route", ["view", "save"])
@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("A: " + "a " * 2_000_000, "max_words"),
        ("".join(f"# newdoc id = {n}\nA: {'a ' * 26_000}\n" for n in range(70)), "max_words"),
        ("A: a\nB: b\n" * 2_501, "max_messages"),
        (f"# newdoc id = {'d' * 300}\n{MAP}", "max_label_characters"),
    ],
    ids=["words", "words over documents", "turns", "id"],
)
def test_the_limits_of_the_api_hold_for_a_whole_file(server, route, text, limit):
    assert post(server, route, text).json()["limit"] == limit


@pytest.mark.parametrize("word", ["a\n", "a,"])
def test_the_text_beside_a_brat_file_is_bounded_too(server, word):
    refused = post(server, "save", "T1\tMention 0 1\ta\n", beside={".txt": word * 1_300_000})
    assert refused.json()["limit"] == "max_words"


def test_a_download_that_could_not_be_opened_again_says_so(server):
    for text, is_too_large in ((MAP, False), (f"A: {'x' * 900} " * 2_500, True)):
        saved = post(server, "save", text, format="conll-ua").json()
        again = post(server, "save", saved["files"][0]["text"])
        assert saved["is_too_large"] == is_too_large == (again.status_code == 413)


def test_annotation_that_does_not_fit_its_text_is_refused(server):
    annotation = post(server, "view", MAP).json()["annotation"]
    assert post(server, "save", MAP, annotations=[annotation]).is_success
    for text, changes, cause in [
        (MAP.replace("map", "cap"), {}, "other words"),
        (MAP, {"heads": [[[[0, 99]], 0]]}, "other words"),
        (MAP, {"bridges": [[[], [[0, 1]], None]]}, "other words"),
        (MAP, {"bridges": [[[[0, 1]], [[2, 3]], None]] * 9_000}, "too many"),
    ]:
        refused = post(server, "save", text, annotations=[annotation | changes])
        assert refused.status_code == 422 and cause in refused.json()["detail"]
