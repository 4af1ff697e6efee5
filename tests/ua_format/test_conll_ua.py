import io
import re

import pytest

from dialcoref import Entity, FormatError, read_documents, write_documents
from dialcoref.ua_format.reading import read_stream
from dialcoref.ua_format.writing import document_text

HEADER = (
    "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING "
    "DISCOURSE_DEIXIS REFERENCE NOM_SEM\n"
)
CLEAN = (
    HEADER
    + """# newdoc id = talk
# turn_id = talk-t1
# speaker = Ada
# sent_id = talk-1
1 Bo _ _ _ _ _ _ _ _ (EntityID=1|MarkableID=m1|ElementOf=5) _ _ _
2 met _ _ _ _ _ _ _ _ _ _ _ _
3 friends _ _ _ _ _ _ _ _ (EntityID=2|MarkableID=m2|ElementOf=5 (MarkableID=m2|Rel=poss _ _
4 of _ _ _ _ _ _ _ _ _ _ _ _
5 mine _ _ _ _ _ _ _ _ )(EntityID=3|MarkableID=m3) _ _ _

# turn_id = talk-t2
# speaker = Bo
# sent_id = talk-2
6 It _ _ _ _ _ _ _ _ (EntityID=4-Pseudo|MarkableID=m4) _ _ _
7 rained _ _ _ _ _ _ _ _ _ _ _ _

# sent_id = talk-3
8 We _ _ _ _ _ _ _ _ (EntityID=5|MarkableID=m5) _ _ _
9 ) _ _ _ _ _ _ _ _ _ _ _ _
"""
)


def read(text):
    content = text if isinstance(text, bytes) else text.encode()
    return list(read_stream(io.BytesIO(content), "talk.conllua"))


def rows(text, change):
    return re.sub(r"(?m)^\d.*$", lambda row: change(row[0]), text)


def test_reads_turns_sets_and_non_referring():
    (document,) = read(CLEAN)
    assert [(s.start, s.turn, s.speaker) for s in document.sentences] == [
        (0, 0, "Ada"),
        (5, 1, "Bo"),
        (7, 1, "Bo"),
    ]
    assert document.entities == (
        Entity("1", ((0, 1),)),
        Entity("2", ((2, 5),)),
        Entity("3", ((4, 5),)),
        Entity("4-Pseudo", ((5, 6),), referring=False),
        Entity("5", ((7, 8),), members=("1", "2")),
    )


VARIANTS = {
    "tabs": rows(CLEAN, lambda row: row.replace(" ", "\t")),
    "empty cells": rows(CLEAN, lambda row: row.replace(" _", "\t").replace(" ", "\t")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "missing columns": re.sub(r"(?m)( _)+$", "", CLEAN),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n \n"),
    "no header": CLEAN.removeprefix(HEADER),
    "no last newline": CLEAN.rstrip(),
    "closers last": CLEAN.replace(")(EntityID=3|MarkableID=m3)", "(EntityID=3|MarkableID=m3))"),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_read_the_same_and_keep_their_bytes(text, tmp_path):
    assert read(text) == read(CLEAN)
    write_documents(read(text), tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (CLEAN.replace(" )(Entity", " (Entity"), 8, "never closes"),
        (CLEAN.replace("m5)", "m5))"), 19, "closes no markable"),
        (CLEAN + CLEAN, 22, "already used on line 1"),
        (CLEAN.replace("2 met _", "2 met up _").replace("1 Bo _", "1 Bo Li _"), 6, "column 12"),
        (CLEAN.replace("MarkableID=m5", "MarkableID=m5|ElementOf=1"), 19, "member of itself"),
        (CLEAN.replace("(EntityID=5|", "("), 19, "no EntityID"),
        (CLEAN.replace("7 rained", "rained"), 16, "expected a CoNLL-UA row"),
        (CLEAN.replace("met", "mét").encode("latin-1"), 7, "not UTF-8"),
        (CLEAN.encode("utf-16"), 1, "UTF-16"),
        ("id,text\n1,hello\n", 1, "cannot tell the speaker"),
        ("<html><p>Note: hi</p></html>", 1, "no known layout"),
    ],
)
def test_errors_name_file_line_and_cause(text, line, cause):
    with pytest.raises(FormatError, match=cause) as caught:
        read(text)
    assert str(caught.value).startswith(f"talk.conllua, line {line}: ")


def test_annotating_writes_closers_first_and_empties_dependent_columns():
    (document,) = read("\ufeff" + CLEAN)
    written = document_text(document.with_entities(document.entities), "conll-ua")
    assert written.startswith(HEADER)
    assert " )(EntityID=3|MarkableID=markable_3) " in written
    assert "Rel=" not in written
    assert read(written) == [document]


def test_spans_that_a_stack_cannot_close_are_not_written():
    (document,) = read(CLEAN)
    crossing = document.with_entities([Entity("a", ((0, 3),)), Entity("b", ((1, 4),))])
    (written,) = read(document_text(crossing, "conll-ua"))
    assert [entity.spans for entity in written.entities] == [((0, 3),)]


def test_trains_has_its_speakers_in_the_text():
    text = "# newdoc id = t\n1 M\n2 :\n3 okay\n\n4 go\n\n5 S\n6 :\n7 yes\n"
    (document,) = read(HEADER + text)
    assert [(s.turn, s.speaker, s.label_words) for s in document.sentences] == [
        (0, "M", 2),
        (0, "M", 0),
        (1, "S", 2),
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "out.conllua"
    target.write_text("old")

    def documents():
        yield from read(CLEAN)
        raise FormatError("bad")

    with pytest.raises(FormatError):
        write_documents(documents(), target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_documents_are_streamed():
    stream = io.BytesIO("".join(CLEAN.replace("talk", f"t{n}") for n in range(2000)).encode())
    documents = read_stream(stream, "many")
    next(documents)
    assert stream.tell() < len(stream.getvalue()) / 10


def test_the_corpus_has_the_published_counts(data):
    documents = list(read_documents(data / "CODI-CRAC22-Corpus/light_train.2022.CONLLUA"))
    assert len(documents) == 20
    assert all(d.sentences[0].speaker is None and d.sentences[-1].speaker for d in documents)
