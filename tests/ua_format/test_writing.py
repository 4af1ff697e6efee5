import csv
from dataclasses import replace

import pytest

from dialcoref import Entity, from_messages, read_documents, score, write_documents
from dialcoref.ua_format.reading import FORMATS
from tests.support import chat

DOCUMENT = from_messages(
    chat(("=cmd()", "The café\tshut."), ("Bo", "@it is 🎉 late, so sell it.")), id="d"
)
CAFE = Entity("e", ((0, 2), (12, 13)), name="The café", confidences=(0.9, 0.8))
ANNOTATED = DOCUMENT.with_entities([CAFE, Entity("n", ((4, 6),), referring=False)])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "change",
    [
        lambda d: {"id": "other"},
        lambda d: {"words": ("A", *d.words[1:])},
        lambda d: {"sentences": tuple(replace(s, speaker=f"P{s.turn}") for s in d.sentences)},
        lambda d: {"entities": d.entities[:0]},
    ],
)
def test_a_replaced_field_is_written(tmp_path, format, change):
    write_documents([DOCUMENT.with_entities([CAFE])], tmp_path / "a", format)
    (read,) = read_documents(tmp_path / "a")
    changed = replace(read, **change(read))
    write_documents([changed], tmp_path / "b")
    (back,) = read_documents(tmp_path / "b")
    assert (back.source.format, back) == (format, changed) and back != read


def test_a_new_id_keeps_the_other_columns(tmp_path):
    (tmp_path / "a.conllu").write_text("# newdoc id = a\n1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_\n\n")
    write_documents(
        [replace(d, id="b") for d in read_documents(tmp_path / "a.conllu")], tmp_path / "b"
    )
    assert (tmp_path / "b").read_text() == (tmp_path / "a.conllu").read_text().replace("= a", "= b")


def test_documents_named_after_their_files_are_still_paired(tmp_path):
    for name in ("key", "response"):
        (tmp_path / f"{name}.txt").write_text("# entities = inline\nA: {It|1} hit {it|1}.\n")
    key, response = (list(read_documents(tmp_path / f"{n}.txt")) for n in ("key", "response"))
    assert (key[0].id, score(key, response).conll) == ("key", 100)
    write_documents(key, tmp_path / "out.conllua")
    assert score(key, read_documents(tmp_path / "out.conllua")).conll == 100


def test_the_table_has_a_row_a_mention_and_no_formula(tmp_path):
    write_documents([ANNOTATED], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[:10] for row in csv.reader(file)] == [
            "document turn speaker time text start end entity name confidence".split(),
            ["d", "1", "'=cmd()", "", "The café", "0", "8", "1", "The café", "0.9"],
            ["d", "2", "Bo", "", "'@it", "0", "3", "", "", ""],
            ["d", "2", "Bo", "", "it", "23", "25", "1", "The café", "0.8"],
        ]


def test_brats_offsets_fit_its_text(tmp_path):
    write_documents([ANNOTATED, replace(ANNOTATED, id="e")], tmp_path / "a.ann")
    text = (tmp_path / "a.txt").read_text()
    rows = [line.split("\t") for line in (tmp_path / "a.ann").read_text().splitlines()]
    mentions = [(*row[1].split(), row[2]) for row in rows if row[0][0] == "T"]
    assert [text[int(start) : int(end)] for _, start, end, _ in mentions] == [
        "The café",
        "it",
        "@it",
    ] * 2
    assert [shown for *_, shown in mentions] == ["The café", "it", "@it"] * 2
    assert rows[-1] == ["R2", "Coreference Arg1:T5 Arg2:T4"]


def test_control_characters_reach_no_table_and_no_brat_file(tmp_path):
    said = from_messages(chat(("A\x1b]0;x\x07", "\0 my\x1b[31m cat\x9b sat")), id="d\x1b")
    marked = said.with_entities([Entity("e", ((0, 2),), type="ani\0mal")])
    for name in ("a.csv", "a.tsv", "a.ann"):
        write_documents([marked], tmp_path / name)
    written = {path.name: path.read_text("utf-8-sig") for path in tmp_path.iterdir()}
    assert all("".join(text.split()).isprintable() for text in written.values())
    _, place, shown = written["a.ann"].splitlines()[0].split("\t")
    start, end = map(int, place.split()[1:])
    assert written["a.txt"][start:end] == shown == "my\ufffd[31m cat"


def test_a_file_that_is_being_written_has_no_name_that_a_kill_could_leave(tmp_path):
    def documents():
        yield DOCUMENT
        assert not list(tmp_path.iterdir())

    write_documents(documents(), tmp_path / "a.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]
