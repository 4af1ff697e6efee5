import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import (
    Document,
    Entity,
    FormatError,
    Sentence,
    read_documents,
    score,
    write_documents,
)
from dialcoref.ua_format.document import crossing_spans, reading_order
from dialcoref.ua_format.exports.losses import conversion_losses
from dialcoref.ua_format.reading import FORMATS, read_stream
from dialcoref.ua_format.writing import document_text, write_stream

ODD_WORDS = ["_", "(", ")", "#", ";)", "é", "🎉", "|", "{", "\\", "1", "-", "n't", "a=b", '"']
PLAIN_WORDS = ["the", "map", "it", "Bo", "é", ",", "}", "(", "7"]


@st.composite
def documents(draw, vocabulary, richly=True):
    words, sentences, spans = [], [], set()
    for turn in range(draw(st.integers(1, 4))):
        for _ in range(draw(st.integers(1, 2))):
            start = len(words)
            words += draw(st.lists(st.sampled_from(vocabulary), min_size=1, max_size=6))
            sentences.append(Sentence(start, len(words), turn, ["Ada", "Bo"][turn % 2]))
            word = st.integers(start, len(words) - 1)
            spans |= {
                (min(p), max(p) + 1) for p in draw(st.lists(st.tuples(word, word), max_size=4))
            }
    groups = {}
    for span in sorted(spans - crossing_spans(spans), key=reading_order):
        groups.setdefault(draw(st.integers(0, 5)), []).append(span)
    entities = []
    for number, group in enumerate(groups.values()):
        earlier = [entity.id for entity in entities]
        members = earlier[:2] if richly and len(earlier) > 1 and draw(st.booleans()) else []
        entities.append(Entity(str(number), tuple(group), tuple(members)))
    return Document("d", tuple(words), tuple(sentences), tuple(entities))


def read(text, format=None):
    return list(read_stream(io.BytesIO(text.encode()), "file", format))


def written(documents, format):
    stream = io.BytesIO()
    write_stream(documents, stream, format)
    return stream.getvalue().decode()


def shape(document):
    spans = {entity.id: entity.spans for entity in document.entities}
    return {(e.spans, frozenset(spans[m] for m in e.members)) for e in document.entities}


@pytest.mark.parametrize("format", FORMATS)
@given(data=st.data())
def test_what_is_written_is_detected_and_read_back(format, data):
    vocabulary = PLAIN_WORDS if format == "transcript" else PLAIN_WORDS + ODD_WORDS
    document = data.draw(documents(vocabulary, richly=format != "conll-2012"))
    text = written([document], format)
    (back,) = read(text)
    assert (back.source.format, back.words, shape(back)) == (
        format,
        document.words,
        shape(document),
    )
    if format != "transcript":
        assert back.sentences == document.sentences
    assert written([back], format) == text
    (stripped,) = read(written([back.with_entities(())], format))
    assert (stripped.words, stripped.entities) == (back.words, ())
    (restored,) = read(written([stripped.with_entities(back.entities)], format))
    assert shape(restored) == shape(document)


@pytest.mark.parametrize("format", FORMATS)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(format, data):
    text = written([data.draw(documents(PLAIN_WORDS))], format)
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", "(", ")", "\n", "\t", "#", "{", "]", ":", " 1"]))
    try:
        found = read(text[:at] + damage + text[at + data.draw(st.integers(0, 9)) :])
    except FormatError as error:
        assert error.file == "file"
    else:
        for target in FORMATS.keys() - {"json"}:
            assert len(read(written(found, target), target)) == len(found)


@pytest.mark.parametrize(
    "pattern",
    [
        "CODI-*/*.CONLLUA",
        "gum/dep/*.conllu",
        "gum/coref/ontogum/conllu/*",
        "litbank/coref/conll/*.conll",
    ],
)
def test_every_corpus_file_keeps_its_bytes(data, pattern, tmp_path):
    paths = sorted(data.glob(pattern))
    assert paths
    for path in paths:
        write_documents(read_documents(path), tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == path.read_bytes(), path


@pytest.mark.parametrize("format", ["jsonl", "conll-ua"])
def test_lossless_formats_keep_a_corpus_whole(data, format):
    for name in ("CODI-CRAC22-Corpus/light_train.2022.CONLLUA", "gum/dep/GUM_vlog_portland.conllu"):
        key = list(read_documents(data / name))
        rewritten = read(written([d.with_entities(d.entities) for d in key], format))
        assert score(key, rewritten).metrics["mentions"].f1 > 99.9
        assert [d.sentences for d in rewritten] == [d.sentences for d in key]


CONLLU = """# newdoc id = d
# global.Entity = eid-etype-head
# speaker = Ada
1-2\tI'm\t_\t_\t_\t_\t_\t_\t_\t_
1\tI\tI\tPRON\t_\t_\t3\tnsubj\t_\tEntity=(e1-person-1)
2\t'm\tbe\tAUX\t_\t_\t3\tcop\t_\t_
3\tBo\tBo\tPROPN\t_\t_\t0\troot\t_\tEntity=(e2-person-1)|SpaceAfter=No
3.1\tis\tbe\tAUX\t_\t_\t_\t_\t3:cop\t_

1\tWe\twe\tPRON\t_\t_\t0\troot\t_\tBridge=e1<e3|Entity=(e3-person-1)|SplitAnte=e1<e3,e2<e3

"""


def test_corefud_ranges_and_empty_nodes_are_kept_but_are_not_words():
    (document,) = read(CONLLU)
    assert document.words == ("I", "'m", "Bo", "We")
    assert [s.speaker for s in document.sentences] == ["Ada", None]
    assert document.entities[2] == Entity("e3", ((3, 4),), ("e1", "e2"))
    text = document_text(document.with_entities([Entity("x", ((2, 3),))]), "corefud")
    assert "1-2\tI'm" in text and "3.1\tis" in text and ".e1--1)|SpaceAfter=No" in text
    assert "Bridge" not in text and "SplitAnte" not in text


def test_udapi_reads_our_corefud(data, tmp_path):
    import udapi

    names = ("CODI-CRAC22-Corpus/light_train.2022.CONLLUA", "gum/dep/GUM_conversation_risk.conllu")
    for name in names:
        ours = [d.with_entities(d.entities) for d in read_documents(data / name)]
        write_documents(ours, tmp_path / "out.conllu")
        theirs = udapi.Document(str(tmp_path / "out.conllu")).coref_entities
        expected = [e for d in ours for e in d.entities if e.referring]
        assert sorted(len(e.mentions) for e in theirs) == sorted(len(e.spans) for e in expected)
        assert any(entity.split_ante for entity in theirs) == any(e.members for e in expected)


def test_a_conversion_says_what_it_drops():
    (document,) = read(CONLLU)
    assert conversion_losses(document, "corefud") == {}
    losses = conversion_losses(document, "conll-2012")
    assert losses["split-antecedent links"] == 2
    assert {
        "bridging links",
        "empty nodes",
        "multiword tokens",
        "lemmas, tags and syntax",
    } <= losses.keys()


def test_conll_2012_parts_are_documents():
    part = "#begin document (n); part 00{0}\nn {0} 0 Hi - * - - - Ada * (1)\n#end document\n"
    found = read(part.format(0) + part.format(1))
    assert [(d.id, d.sentences[0].speaker) for d in found] == [("n", "Ada"), ("n#1", "Ada")]


@pytest.mark.parametrize(
    "text",
    [
        "Ada: See you at 10:30.\nBo: Fine.",
        "\ufeff\r\nAda : See you at 10:30. \r\n\r\nBo:Fine.\r\n",
        "  Ada: See you\n  at 10:30.\n  Bo: Fine.\n",
        "**Ada:** See you at 10:30.\n**Bo**: Fine.",
        "[09:15] Ada: See you at 10:30.\n[09:16] Bo:\nFine.",
    ],
)
def test_transcripts_as_people_type_them(text):
    (document,) = read(text)
    assert document.words == ("See", "you", "at", "10:30", ".", "Fine", ".")
    assert {(s.turn, s.speaker) for s in document.sentences} == {(0, "Ada"), (1, "Bo")}


def test_braces_are_text_until_a_transcript_is_annotated():
    (document,) = read("A: Use {x|1} or \\n here.\n")
    assert document.entities == ()
    (back,) = read(document_text(document.with_entities([Entity("1", ((0, 1),))]), "transcript"))
    assert (back.words, shape(back)) == (document.words, {(((0, 1),), frozenset())})


def test_json_lines_keep_their_other_fields():
    line = {
        "id": 7,
        "split": "dev",
        "messages": [{"role": "user", "content": "Hi Bo \ud83c", "x": 1}],
    }
    (document,) = read(json.dumps(line))
    answer = json.loads(written([document.with_entities([Entity("e", ((1, 2),))])], "jsonl"))
    assert {key: answer[key] for key in line} == line
    assert answer["entities"][0]["mentions"] == [{"message": 0, "start": 3, "end": 5, "text": "Bo"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"messages": []}\n\n{"messages": [}\n', "line 3: not valid JSON"),
        ('{"messages": []}\n{"messages": [{"content": 3}]}\n', r"line 2: .*messages\[0\].content"),
        ('{"id": "a"}\n', "line 1: .*messages"),
        ('[\n {"content": "a"},\n]\n', "line 3: not valid JSON"),
        (CONLLU.replace("(e2-person-1)", "(e2-person-1"), "line 7: .*never closes"),
        ("#begin document (n); part 0\nn 0 0 Hi 1)\n", "line 2: .*not open"),
        ("# entities = inline\nA: {it\n", "line 2: .*never closes"),
        ('[{"id": "a", "messages": [3]}]', r"in dialogue 1: `messages\[0\]`"),
        ('[{"speaker": "A", "words": "Hi"}]', "line 1: .*no known shape"),
        ("", "empty"),
    ],
)
def test_errors_name_their_line(text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def test_json_under_a_comment_is_not_read_as_prose():
    with pytest.raises(FormatError, match="JSON has no comments"):
        read('// exported\n{"messages": [{"role": "user", "content": "Hi"}]}\n')
