"""Bridging, deixis, heads, types and discontinuous mentions: in files, and in the scorer."""

import csv
import json
import pickle
import subprocess
import sys
from dataclasses import astuple, replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import Document, Entity, Sentence, read_documents, score, write_documents
from dialcoref.ua_format.document import Bridge, Discontinuous, joined
from dialcoref.ua_format.exports.losses import conversion_losses
from dialcoref.ua_format.layers import Deixis, deixis_entities, deixis_links
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.writing import document_text
from tests.support import run

WORDS = "Ann and Bo Lee sold the old house . The door of it creaked . That was odd .".split()
ANN = Discontinuous([(0, 1), (3, 4)])
LAYERED = Document(
    "d",
    tuple(WORDS),
    (Sentence(0, 9, 0, "A"), Sentence(9, 15, 1, "B"), Sentence(15, 19, 2, "A")),
    (
        Entity("both", ((0, 4),), type="person"),
        Entity("ann", (ANN,), type="person"),
        Entity("house", ((5, 8), (12, 13)), type="place"),
        Entity("door", ((9, 13),), type="object"),
        Entity("that", ((15, 16),), type="abstract"),
    ),
    bridges=(Bridge((9, 13), (5, 8)),),
    deixis=tuple(deixis_entities([Deixis((15, 16), ((9, 15),))])),
    heads={(0, 4): 0, ANN: 3, (5, 8): 7, (12, 13): 12, (9, 13): 10, (15, 16): 15},
)


def through(document, format):
    return parse_document(document_text(document, format), format)


def described(document):
    return {(entity.spans, entity.type) for entity in document.entities}


def expected_rows(path):
    with path.open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            figures = [float(row[name]) for name in ("recall", "precision", "f1")]
            yield row, pytest.approx(figures, abs=0.00501)


def validator_errors(path):
    command = [sys.executable, "-m", "udtools.cli", "--lang", "en", "--coref", "--max-err", "0"]
    report = subprocess.run([*command, path], capture_output=True, text=True).stderr
    assert "*** PASSED ***" in report or "*** FAILED ***" in report, report
    return [line for line in report.splitlines() if "[L6" in line or "[L1" in line]


@pytest.mark.parametrize("format", ["conll-ua", "corefud", "jsonl", "json"])
def test_layers_survive_each_format_that_holds_them(format):
    read = through(LAYERED, format)
    assert described(read) == described(LAYERED)
    assert (read.bridges, read.heads) == (LAYERED.bridges, LAYERED.heads)
    has_deixis = format != "corefud"
    assert list(deixis_links(read)) == list(deixis_links(LAYERED)) * has_deixis
    assert conversion_losses(LAYERED, format) == (
        {} if has_deixis else {"discourse deixis links": 1}
    )


def test_the_cells_are_as_the_official_scorer_reads_them():
    rows = [line.split() for line in document_text(LAYERED, "conll-ua").splitlines()]
    door, that = (next(row for row in rows if row[:1] == [id]) for id in ("10", "16"))
    assert door[10:] == [
        "(EntityID=4|MarkableID=markable_4|Min=11",
        "(MarkableID=markable_4|Rel=undersp-rel|MentionAnchor=markable_3|EntityAnchor=3",
        "(EntityID=1-DD|MarkableID=dd_markable_1",
        "_",
        "(MarkableID=markable_4|Entity_Type=concrete",
    ]
    assert that[12] == "(EntityID=1-DD|MarkableID=markable_6)"


def test_formats_without_the_layers_say_what_they_drop():
    losses = conversion_losses(LAYERED, "conll-2012")
    assert (losses["bridging links"], losses["heads"], losses["entity types"]) == (1, 6, 5)
    assert losses["gaps in discontinuous mentions"] == 1


def test_exports_show_the_layers(tmp_path):
    for name in ("a.csv", "a.ann"):
        write_documents([LAYERED], tmp_path / name)
    rows = {r["text"]: r for r in csv.DictReader((tmp_path / "a.csv").open(encoding="utf-8-sig"))}
    door = rows["The door of it"]
    assert (door["head"], door["type"]) == ("door", "object")
    assert door["bridges_to"] == rows["the old house"]["entity"]
    assert rows["That"]["stands_for"] == "The door of it creaked ."
    standoff = (tmp_path / "a.ann").read_text()
    assert "Mention 7 10;18 21\tAnn Lee" in standoff
    assert all(kind in standoff for kind in ("BridgesTo", "StandsFor", "HeadOf", "Type T1 person"))


@pytest.mark.parametrize("format", ["conll-ua", "corefud", "jsonl"])
def test_a_changed_layer_is_written_and_a_replaced_one_is_gone(format):
    read = through(LAYERED, format)
    assert through(replace(read, bridges=()), format).bridges == ()
    bare = through(read.with_entities(LAYERED.entities[:1]), format)
    assert (bare.bridges, bare.deixis, len(bare.entities)) == ((), (), 1)


@given(st.lists(st.sets(st.integers(0, 8), min_size=1), min_size=1, max_size=4))
def test_discontinuous_mentions_are_read_as_written(mentions):
    spans = list(dict.fromkeys(joined([(word, word + 1) for word in own]) for own in mentions))
    document = LAYERED.with_entities(Entity(str(n), (span,)) for n, span in enumerate(spans))
    for format in ("corefud", "jsonl"):
        assert described(through(document, format)) == described(document)
    assert pickle.loads(pickle.dumps(document)) == document


def test_a_discontinuous_mention_is_not_the_span_that_covers_it():
    key = through(LAYERED, "conll-ua")
    assert score([key], [through(LAYERED, "corefud")]).conll == 100
    without = key.with_entities(entity for entity in key.entities if entity.spans != (ANN,))
    assert astuple(score([key], [without]).metrics["mentions"])[:2] == (pytest.approx(500 / 6), 100)


def test_a_head_counts_the_empty_nodes_before_it():
    row = "{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{}\n".format
    text = (
        row(1, "two", "Entity=(e1-object-3") + row(1.1, "red", "_") + row(2, "hats", "Entity=e1)")
    )
    read = parse_document(text, "corefud")
    assert read.heads == {(0, 2): 1}
    assert "-object-3\n" in document_text(
        read.with_entities(read.entities, heads=read.heads), "corefud"
    )


def test_the_ud_validator_accepts_our_coreference(data, tmp_path):
    names = ("conversation_grounded", "court_loan", "vlog_portland")
    documents = [d for n in names for d in read_documents(data / f"gum/dep/GUM_{n}.conllu")]
    ours = [d.with_entities(d.entities, bridges=d.bridges) for d in documents]
    path = tmp_path / "out.conllu"
    write_documents(ours, path)
    text = path.read_text()
    assert "Bridge=" in text and "# global.Entity = eid-etype-head-other" in text
    assert validator_errors(path) == []
    path.write_text(text.replace("-person-1)", "-person-7)"))
    assert validator_errors(path)


def test_bridging_and_deixis_equal_the_official_scorers(data):
    folder = data / "scorer-cases/layers"
    rows = list(expected_rows(folder / "expected.tsv"))
    assert len(rows) == 18
    for row, expected in rows:
        scores = score(*(read_documents(folder / n) for n in ("key.CONLLUA", row["response"])))
        layer = scores.bridging if row["layer"] == "bridging" else scores.deixis.metrics
        assert list(astuple(layer[row["metric"]])) == expected, row


def test_head_matching_and_gaps_equal_the_corefud_scorers(data):
    @cache
    def scores(key, response, by_head):
        sides = read_documents(data / key), read_documents(data / response)
        match = "head" if by_head else "exact"
        return score(*sides, singletons=not by_head, split_antecedents=False, match=match)

    rows = list(expected_rows(data / "scorer-cases/corefud/expected.tsv"))
    assert len(rows) == 120
    for row, expected in rows:
        ours = scores(row["key"], row["response"], row["mode"].startswith("head"))
        assert list(astuple(ours.metrics[row["metric"]])) == expected, row


def test_the_corpora_keep_their_layers_through_our_writers(data):
    key = list(read_documents(data / "CODI-CRAC22-Corpus/light_train.2022.CONLLUA"))
    for format in ("conll-ua", "jsonl"):
        scores = score(key, [through(replace(d, source=None), format) for d in key])
        assert scores.bridging["mention"].f1 > 99.5 and scores.deixis.conll > 99, format


def test_duplicates_and_faulty_layers_are_warned_of():
    twice = parse_document("# entities = inline\nA: {{Ann|1}|1} met {{Bo|2}|3}.\n", "transcript")
    within, across = score([twice], [twice.with_entities(())]).warnings[:2]
    assert "key's" in within and "duplicate span (first 'Ann', at word 1) within one" in within
    assert "duplicate span (first 'Bo', at word 3) in different entities" in across
    text = document_text(LAYERED, "conll-ua").replace("Anchor=markable_3", "Anchor=m9")
    faulty = parse_document(text.replace("=markable_6)  _", "=markable_6   _"), "conll-ua")
    bridge, deixis = score([LAYERED], [faulty]).warnings
    assert "no markable, 'm9', on line" in bridge and "deixis that is not read" in deixis


def test_score_and_compare_report_the_layers(data):
    key, mixed = (data / f"scorer-cases/layers/{name}.CONLLUA" for name in ("key", "mixed"))
    report = json.loads(run("score", key, mixed, "--json").stdout)
    bridging = report["bridging"]
    found = bridging["f1"], bridging["mention"]["f1"], bridging["recognition"]["f1"]
    assert (found, report["deixis"]["conll"]) == ((58.82, 47.06, 98.82), 69.16)
    compared = json.loads(run("compare", key, mixed, key, "--json").stdout)
    assert (compared["bridging"]["difference"], compared["deixis"]["difference"]) == (41.18, 30.84)
    assert compared["bridging"]["interval"][0] > 0
    assert "58.82" in run("score", key, mixed).stdout
    assert "+30.84 Deixis" in run("compare", key, mixed, key).stdout
    sides = (data / f"scorer-cases/corefud/TC-HMA{end}" for end in (".key", "-2.response"))
    by_head = json.loads(run("score", *sides, "--corefud", "--json").stdout)
    assert by_head["conll"] == 100 and "bridging" not in by_head
