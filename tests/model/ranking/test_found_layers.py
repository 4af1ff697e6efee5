"""What the shipped models find beyond identity, and how they link given mentions."""

import json
import shutil
from dataclasses import replace

import pytest

from dialcoref import (
    Client,
    Entity,
    Resolver,
    from_messages,
    read_documents,
    score,
    write_documents,
)
from dialcoref.model.store.folder import SHIPPED, shipped_names
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.layers.measure import head_accuracy
from dialcoref.model.training.recipe import load_recipe
from dialcoref.ua_format.document import Discontinuous
from dialcoref.ua_format.layers import deixis_links
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.writing import document_text
from tests.support import ROOT, chat, run, small_talk
from tests.ua_format.test_layers import validator_errors

HOUSE = chat("I walked up to an old house in Leeds.", "The door was open.")
NEWS = chat("Many children go to bed hungry every night.", "That is terrible.")


def spans(document):
    return sorted(span for entity in document.entities for span in entity.spans)


@pytest.mark.parametrize("model", shipped_names())
def test_each_layer_is_found(model):
    resolver = Resolver(model, device="cpu")
    house, news = resolver.resolve(HOUSE), resolver.resolve(NEWS)
    heads = {house.text(span): house.words[head] for span, head in house.heads.items()}
    assert (heads["an old house in Leeds"], heads["The door"]) == ("house", "door")
    types = {house.text(entity.spans[0]): entity.type for entity in house.entities}
    assert (types["I"], types["Leeds"], types["The door"]) == ("person", "place", "object")
    bridges = [(house.text(b.anaphor), house.text(b.anchor)) for b in house.bridges]
    assert bridges == [("The door", "an old house in Leeds")]
    assert [link[:2] for link in deixis_links(news)] == [((9, 10), ((0, 9),))]


def test_a_change_of_topic_is_no_bridge(each_resolver):
    found = each_resolver.resolve(chat("I sold a trombone.", "The election is tomorrow."))
    assert not found.bridges


def test_a_that_does_not_stand_for_its_own_question(each_resolver):
    assert not each_resolver.resolve(chat("Can we dim the lights so people can see that?")).deixis


def test_the_layers_are_in_the_answer_and_reach_the_client(server, resolver):
    answer = server.post("resolve", [*HOUSE, *chat("🎉"), *NEWS], offsets="utf16")
    names = {entity["id"]: entity["name"] for entity in answer["entities"]}
    bridge, (deixis,) = answer["bridging"][0], answer["deixis"]
    assert (bridge["anaphor"]["text"], names[bridge["entity"]]) == (
        "The door",
        "an old house in Leeds",
    )
    assert deixis["antecedents"][0]["text"] == NEWS[0]["content"]
    door = next(e for e in answer["entities"] if e["name"] == "The door")
    assert (door["type"], door["mentions"][0]["head"]) == (
        "object",
        {"start": 4, "end": 8, "text": "door"},
    )
    assert server.post("resolve", [])["bridging"] == []
    here, there = resolver.resolve(HOUSE + NEWS), Client(server.url).resolve(HOUSE + NEWS)
    assert (there.heads, there.deixis) == (here.heads, here.deixis)
    assert [b[:2] for b in there.bridges] == [b[:2] for b in here.bridges]


@pytest.mark.parametrize(("offsets", "start"), [("codepoints", 2), ("utf16", 3)])
def test_a_bridge_is_placed_in_the_units_asked_for(server, offsets, start):
    messages = chat(HOUSE[0]["content"], "🙂 " + HOUSE[1]["content"])
    (bridge,) = server.post("resolve", messages, offsets=offsets)["bridging"]
    assert bridge["anaphor"] == {"message": 1, "start": start, "end": start + 8, "text": "The door"}


def test_a_model_without_the_heads_answers_without_the_layers(tmp_path, resolver):
    shutil.copytree(SHIPPED / "small", tmp_path / "bare", ignore=shutil.ignore_patterns("layers"))
    manifest = json.loads((tmp_path / "bare/model.json").read_text())
    (tmp_path / "bare/model.json").write_text(
        json.dumps(manifest | {"layers": None, "generator": None})
    )
    bare, whole = (
        json.loads(run("resolve", "--json", "-m", model, stdin=json.dumps(HOUSE)).stdout)
        for model in (tmp_path / "bare", "small")
    )
    unasked = run("resolve", "--json", "-m", "small", "--no-layers", stdin=json.dumps(HOUSE))
    del whole["bridging"], whole["deixis"]
    for entity in whole["entities"]:
        del entity["type"]
        for mention in entity["mentions"]:
            del mention["head"]
    assert bare == whole == json.loads(unasked.stdout)


def test_a_caller_can_leave_the_layers_out_whatever_is_cached():
    resolver = Resolver("small", device="cpu")
    bare, whole, again = (resolver.resolve(HOUSE + NEWS, layers=on) for on in (False, True, False))
    assert whole.heads and whole.deixis and all(e.type for e in whole.entities if e.referring)
    assert not (bare.heads or bare.bridges or bare.deixis) and again == bare
    assert bare.entities == tuple(replace(entity, type=None) for entity in whole.entities)


def test_a_request_can_leave_the_layers_out(server):
    assert server.post("resolve", HOUSE, layers=False).keys() == {
        "model",
        "entities",
        "non_referring",
    }
    bare, whole = (Client(server.url).resolve(HOUSE, layers=on) for on in (False, True))
    assert whole.heads and not bare.heads and spans(bare) == spans(whole)


def test_annotate_leaves_the_layers_out_and_does_not_take_that_for_done(tmp_path):
    annotate = "annotate", ROOT / "examples/shop.conllua", "-o", tmp_path / "a.jsonl", "-m", "small"
    run(*annotate, "--no-layers")
    bare = next(read_documents(tmp_path / "a.jsonl"))
    run(*annotate)
    whole = next(read_documents(tmp_path / "a.jsonl"))
    assert whole.heads and not bare.heads and spans(bare) == spans(whole)


def test_heads_on_gum_dev_and_output_that_the_validator_accepts(data, tmp_path):
    corpus = load_recipe("small-layers").corpora["named-dev"]
    key, resolver = read_corpus("dev", corpus, data)[::5], Resolver("small", device="cpu")
    assert head_accuracy(key, [resolver.resolve(d, gold_mentions=True) for d in key]) > 90
    files = (data / f"gum/dep/{document.id}.conllu" for document in key)
    write_documents(
        (resolver.resolve(d) for f in files for d in read_documents(f)), tmp_path / "a.conllu"
    )
    assert validator_errors(tmp_path / "a.conllu") == []


@pytest.mark.parametrize("model", ["small", "salience"])
def test_given_mentions_are_all_kept_whatever_their_shape(model):
    resolver, document = Resolver(model, device="cpu"), from_messages(chat(*small_talk(60)))
    end = len(document.words)
    given = [(3, 8), (5, 12), Discontinuous([(3, 4), (7, 8)]), (0, end), (end - 1, end), (11, 12)]
    marked = document.with_entities(Entity("all", (span,)) for span in given)
    resolver.resolve(document)
    found = resolver.resolve(marked, gold_mentions=True)
    assert sorted(map(repr, spans(found))) == sorted(map(repr, given))
    assert len({entity.id for entity in found.entities}) == len(found.entities)
    fewer = marked.with_entities(marked.entities[1:])
    assert len(spans(resolver.resolve(fewer, gold_mentions=True))) == len(given) - 1


def test_only_the_tasks_format_leaves_open_what_refers(resolver):
    text = "# entities = inline\nA: {It|1} is raining, so take {the coat|2}. {It|3} is warm.\n"
    marked = parse_document(text, "transcript")
    of_the_task = parse_document(document_text(marked, "conll-ua"), "conll-ua")
    for document, first_refers in (marked, True), (of_the_task, False):
        first, coat = resolver.resolve(document, gold_mentions=True).entities
        assert (first.referring, coat.spans) == (first_refers, ((6, 8), (9, 10)))


def test_annotate_links_gold_mentions_and_ignores_their_entities(tmp_path):
    shop, lone = ROOT / "examples/shop.conllua", tmp_path / "lone.conllua"
    key = list(read_documents(shop))

    def apart(document):
        mentions = ((e, span) for e in document.entities for span in e.spans)
        return document.with_entities(
            replace(e, id=str(span), spans=(span,), members=()) for e, span in mentions
        )

    write_documents(map(apart, key), lone)
    run("annotate", shop, lone, "-o", tmp_path / "out", "--gold-mentions", "-m", "small")
    found, from_lone = (list(read_documents(tmp_path / "out" / f.name)) for f in (shop, lone))
    assert found == from_lone and list(map(spans, found)) == list(map(spans, key))
    assert score(key, found).conll > 80
    refused = run(
        "annotate", ROOT / "examples/map.txt", "-o", tmp_path / "x", "--gold-mentions", status=1
    )
    assert "marks no mentions" in refused.stderr
