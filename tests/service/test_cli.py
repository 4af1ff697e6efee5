import json
import shutil
import subprocess
import sys
import time

import pytest

from dialcoref import read_documents, write_documents
from dialcoref.service.batch import ledger
from dialcoref.service.batch.files import Task
from tests.support import MAP, ROOT, chat, environment, run

EXAMPLE = ROOT / "examples/shop.conllua"
RULES = ("--model", "salience")


def test_resolve_shows_entities(resolver):
    shown = run("resolve", stdin=MAP).stdout
    assert "B: [I]2 lost [it]3. Can [you]1 resend [it]3?" in shown
    assert "3 the map: the map, it, it" in shown


def test_resolve_gives_what_the_server_does(server):
    messages = [{"role": "system", "content": "Hi"}, *chat("The lamp broke.", "Fix it.")]
    for route, flags in (("resolve", []), ("rewrite", ["--rewrite"])):
        printed = run(
            "resolve", "--json", "--device", "cpu", *flags, stdin=json.dumps(messages)
        ).stdout
        assert json.loads(printed) == server.post(route, messages)


def test_text_stays_text_in_a_terminal():
    shown = run("resolve", *RULES, stdin="A\x1b[2J: [red]The van[/red] \x1b]0;x\x07 :smile:").stdout
    assert "\x1b" not in shown and "[/red]" in shown and ":smile:" in shown


def test_options_come_from_the_environment():
    printed = run("resolve", stdin=MAP, DIALCOREF_MODEL="salience", DIALCOREF_JSON="1").stdout
    assert json.loads(printed)["model"] == "salience"


def test_gold_in_the_input_has_no_effect(tmp_path, resolver):
    write_documents(
        (d.with_entities(()) for d in read_documents(EXAMPLE)), tmp_path / "bare.conllua"
    )
    run("annotate", EXAMPLE, tmp_path / "bare.conllua", "-o", tmp_path / "out")
    first, second = (path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert first == second
    assert (
        json.loads(run("score", EXAMPLE, tmp_path / "out/bare.conllua", "--json").stdout)["conll"]
        > 75
    )


def test_a_bad_file_stops_no_other_and_done_files_are_skipped(tmp_path):
    folder = tmp_path / "in"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.conllua").write_text(EXAMPLE.read_text().replace(")", "", 1))
    (folder / "deep/b.txt").write_text(MAP)
    (folder / "LICENSE").write_text("All rights reserved.\n")
    command = ["annotate", folder, "-o", folder / "out", *RULES, "--cache-dir", tmp_path / "cache"]
    report = run(*command, status=1).stderr
    assert (
        "a.conllua, line" in report and "skipping" in report and "1 annotated, 1 failed" in report
    )
    assert [path.name for path in (folder / "out").rglob("*.*")] == ["b.txt"]
    shutil.copy(EXAMPLE, folder / "a.conllua")
    assert "1 annotated, 1 skipped" in run(*command).stderr
    (folder / "deep/b.txt").write_text(MAP + "A: Yes.\n")
    assert "1 annotated, 1 skipped" in run(*command).stderr
    (folder / "out/deep/b.txt").write_text("edited")
    assert "1 annotated, 1 skipped" in run(*command).stderr
    assert "2 annotated" in run(*command, "--force").stderr


def test_an_output_that_cannot_be_written_stops_no_other(tmp_path):
    for name in ("a.txt", "blocked/b.txt", "c.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(f"A: I read {name[-5]}.\nB: Was it good?\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/blocked").touch()
    failed = run("annotate", tmp_path / "in", "-o", tmp_path / "out", "-m", "small", status=1)
    assert "blocked" in failed.stderr and "2 annotated, 1 failed" in failed.stderr
    last = [next(read_documents(tmp_path / "out" / f"{name}.txt")).words[2] for name in "ac"]
    assert [word[0] for word in last] == ["a", "c"]


@pytest.mark.parametrize("command", ["annotate", "convert", "view"])
def test_the_input_is_never_overwritten(tmp_path, command):
    file = shutil.copy(EXAMPLE, tmp_path)
    (tmp_path / "link.conllua").symlink_to(file)
    assert "input" in run(command, file, "-o", tmp_path / "link.conllua", status=2).stderr
    assert (tmp_path / EXAMPLE.name).read_bytes() == EXAMPLE.read_bytes()


def test_two_inputs_cannot_share_an_output(tmp_path):
    twin = shutil.copy(EXAMPLE, tmp_path)
    assert (
        "would both become"
        in run("annotate", EXAMPLE, twin, "-o", tmp_path / "out", status=2).stderr
    )


def test_convert_keeps_bytes_or_says_what_it_drops(tmp_path):
    assert "warning" not in run("convert", EXAMPLE, "-o", tmp_path / "same.CONLLUA").stderr
    assert (tmp_path / "same.CONLLUA").read_bytes() == EXAMPLE.read_bytes()
    assert (
        "non-referring expressions (" in run("convert", EXAMPLE, "-o", tmp_path / "a.conll").stderr
    )


def test_a_missing_file_is_a_plain_error(tmp_path):
    assert "gone: No such file" in run("score", EXAMPLE, tmp_path / "gone", status=1).stderr


def test_compare(tmp_path):
    run("annotate", EXAMPLE, "-o", tmp_path / "rules", *RULES)
    report = json.loads(run("compare", EXAMPLE, tmp_path / "rules", EXAMPLE, "--json").stdout)
    assert report["difference"] == pytest.approx(100 - report["a"]["conll"], abs=0.011)
    assert report["links_turned_right"] > 0 == report["links_turned_wrong"]
    assert "Links turned right" in run("compare", EXAMPLE, tmp_path / "rules", EXAMPLE).stdout


@pytest.mark.parametrize("arguments", [["--help"], ["score", EXAMPLE, EXAMPLE]])
def test_light_commands_load_no_runtime(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dialcoref", *arguments]
    imported = subprocess.run(
        command, capture_output=True, text=True, env=environment(), check=True
    ).stderr
    assert "typer" in imported and "onnxruntime" not in imported and "litestar" not in imported


def test_bench_reports_every_figure():
    started = time.monotonic()
    report = json.loads(run("bench", EXAMPLE, "--requests", 2, "--json", *RULES).stdout)
    seconds = time.monotonic() - started
    words = sum(len(document.words) for document in read_documents(EXAMPLE))
    known = [
        report.pop(name) for name in ("model", "device", "precision", "words", "encoder_share")
    ]
    assert known == ["salience", "cpu", None, words, 0]
    # The bounds follow from the units and the run's own length, on a machine of any speed.
    for timed in ("early_turn", "late_turn", "rewrite"):
        assert 0 < report.pop(f"{timed}_p50_ms") < report.pop(f"{timed}_p95_ms") < 1000 * seconds
    for clients in (1, 8, 32):
        assert report.pop(f"requests_per_second_{clients}") > 2 / seconds
        assert 10 < report.pop(f"server_mb_after_{clients}") < 1000
    assert 10 < report.pop("peak_mb") < 1000 and 0 < report.pop("start_up_seconds") < seconds
    assert report.pop("words_per_second") > words / seconds
    assert report.keys() == {"time_at_ten_times_the_length", "rewrite_time_over_resolve"}
    assert all(ratio > 0 for ratio in report.values())


def test_bench_leaves_out_parts():
    skipped = "--skip", "files", "--skip", "turns"
    report = json.loads(run("bench", EXAMPLE, "--requests", 2, *skipped, "--json", *RULES).stdout)
    assert "requests_per_second_32" in report
    assert report.keys().isdisjoint({"words_per_second", "early_turn_p50_ms"})


CALL = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Zoë>The café shut. Sell it.\n"


def test_the_extension_decides_the_output_or_is_refused(tmp_path):
    (tmp_path / "in").mkdir()
    (source := tmp_path / "in/call.vtt").write_text(CALL)
    report = run("annotate", source, "-o", tmp_path / "a.csv", *RULES).stderr
    assert "as webvtt: 1 turn, 1 speaker ('Zoë')" in report
    assert "call,1,Zoë,00:01.000,it,20,22,1,The café," in (tmp_path / "a.csv").read_text()
    run("annotate", EXAMPLE, "-o", tmp_path / "a.jsonl", *RULES)
    run("annotate", tmp_path / "in", "-o", tmp_path / "out", *RULES)
    for path in (tmp_path / "a.jsonl", tmp_path / "out/call.jsonl"):
        assert json.loads(path.read_text().splitlines()[0])["entities"]
    for command in ("annotate", "convert"):
        for name in ("b.xlsx", "b.vtt"):
            assert "--to" in run(command, source, "-o", tmp_path / name, status=2).stderr


def test_brat_never_writes_its_text_over_the_input(tmp_path):
    (tmp_path / "a.txt").write_text(MAP)
    assert "input" in run("annotate", tmp_path / "a.txt", "-o", tmp_path / "a.ann", status=2).stderr


def test_resolve_and_annotate_agree_on_what_they_read(tmp_path):
    for text, status, said in (("The van broke.", 0, "no speakers"), ("<p>Hi</p>", 1, "--from")):
        (tmp_path / "a.txt").write_text(text)
        for command in (["resolve"], ["annotate", "-o", tmp_path / "a.jsonl"]):
            assert said in run(*command, tmp_path / "a.txt", *RULES, status=status).stderr


def test_annotating_warns_once_of_the_layers_that_it_drops(data, tmp_path):
    corpus = data / "CODI-CRAC22-Corpus/Persuasion_train.2022.CONLLUA"
    report = run("annotate", corpus, "-o", tmp_path / "a.conllua", *RULES).stderr
    assert report.count("drops: bridging; discourse deixis") == 1


def test_redirected_output_is_utf_8_whatever_the_locale():
    assert "Zoë" in run("resolve", *RULES, stdin=CALL, PYTHONIOENCODING="cp1252").stdout


def test_rewrite_takes_one_chat_or_json_lines():
    assert run("rewrite", *RULES, stdin="A: The van broke.\nB: Fix it.").stdout == "Fix the van.\n"
    chats = [
        {"id": "a", "messages": chat("The lamp broke.", "Fix it.")},
        {"id": "b", "messages": chat("Fix it."), "context": ["The kettle"]},
    ]
    printed = run("rewrite", *RULES, stdin="\n".join(map(json.dumps, chats))).stdout
    rewrites = [(r["id"], r["text"]) for r in map(json.loads, printed.splitlines())]
    assert rewrites == [("a", "Fix the lamp."), ("b", "Fix the kettle.")]


def test_an_upgrade_annotates_again(tmp_path, monkeypatch):
    task = Task(EXAMPLE, EXAMPLE)
    ledger.Ledger(tmp_path, "settings").record(task)
    assert ledger.Ledger(tmp_path, "settings").is_done(task)
    monkeypatch.setattr(ledger, "version", lambda _: "99")
    assert not ledger.Ledger(tmp_path, "settings").is_done(task)
