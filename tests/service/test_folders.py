"""The commands that take folders, and what they say of each file."""

import csv
import json

from dialcoref import read_documents, write_documents
from tests.support import MAP, ROOT, run
from tests.ua_format.test_chat_exports import slack_export

EXAMPLE = ROOT / "examples/shop.conllua"


def test_inspect_says_what_each_file_would_be_read_as(tmp_path):
    slack_export(tmp_path / "team")
    (tmp_path / "README.md").write_text("About us.")
    (tmp_path / "call.txt").write_text("A\x1b[2J: I [laughs] sent it.\nBo: Why?\nCy: Oh.")
    (tmp_path / "court.txt").write_text("Q. Where?\nA. Home.\nQ. Alone?\n")
    readme, call, court, team = json.loads(run("inspect", tmp_path, "--json", status=1).stdout)
    assert "skipped" in readme and court["refused"].startswith("line 1: this is no known layout")
    assert (call["layout"], call["turns"]) == ("transcript", 3)
    assert (team["layout"], team["documents"]) == ("slack", 2)
    shown = run("inspect", tmp_path / "call.txt", "--turns", 2).stdout.splitlines()
    assert shown[1:] == ["  A\\x1b[2J: I sent it.", "  Bo: Why?"]


def test_a_slack_export_is_annotated_as_one_input(tmp_path):
    slack_export(tmp_path / "in/team")
    run("annotate", tmp_path / "in", "-o", tmp_path / "out", "--model", "salience")
    assert [d.id for d in read_documents(tmp_path / "out/team.jsonl")] == ["garden", "shed"]


def test_brats_two_files_are_one_input_and_neither_is_overwritten(tmp_path):
    write_documents(read_documents(EXAMPLE), tmp_path / "a.ann")
    (report,) = json.loads(run("inspect", tmp_path, "--json").stdout)
    assert report["layout"] == "brat"
    text = (tmp_path / "a.txt").read_bytes()
    for command in ("convert", "view"):
        assert (
            "input" in run(command, tmp_path / "a.ann", "-o", tmp_path / "a.txt", status=2).stderr
        )
        assert (tmp_path / "a.txt").read_bytes() == text


def test_a_server_gets_a_slack_folder_as_one_file(tmp_path, cluster):
    server, _ = cluster.serve(), cluster.worker()
    run(
        "annotate",
        slack_export(tmp_path / "team"),
        "-o",
        tmp_path / "a.jsonl",
        "--server",
        server.url,
    )
    assert [(d.id, bool(d.entities)) for d in read_documents(tmp_path / "a.jsonl")][0] == (
        "garden",
        True,
    )


def test_score_and_compare_take_folders(tmp_path):
    documents = list(read_documents(EXAMPLE))
    poorer = [document.with_entities(document.entities[1:]) for document in documents]
    for name in ("one", "sub/two"):  # Their ids are the same.
        write_documents(documents, tmp_path / f"key/{name}.conllua")
        write_documents(poorer, tmp_path / f"poor/{name}.jsonl")
    write_documents(documents, tmp_path / "whole/all.jsonl")
    (tmp_path / "key/README.txt").write_text("About the corpus.")
    key, poor = tmp_path / "key", tmp_path / "poor"

    single = json.loads(run("score", EXAMPLE, poor / "one.jsonl", "--json").stdout)["conll"]
    report = json.loads(run("compare", key, poor, key, "--json").stdout)
    assert (report["a"]["conll"], report["b"]["conll"]) == (single, 100) and single < 100
    assert json.loads(run("score", EXAMPLE, tmp_path / "whole", "--json").stdout)["conll"] == 100
    (poor / "sub/two.jsonl").unlink()
    assert "two.conllua" in run("score", key, poor, status=1).stderr


def test_converting_to_a_table_keeps_confidences_and_names(tmp_path, resolver):
    (tmp_path / "map.txt").write_text(MAP)
    resolved = [resolver.resolve(document) for document in read_documents(tmp_path / "map.txt")]
    for name in ("direct.csv", "map.jsonl"):
        write_documents(resolved, tmp_path / name)
    run("convert", tmp_path / "map.jsonl", "-o", tmp_path / "converted.csv")
    table = (tmp_path / "converted.csv").read_text()
    assert table == (tmp_path / "direct.csv").read_text()
    assert all(float(row["confidence"]) > 0 for row in csv.DictReader(table.splitlines()))
