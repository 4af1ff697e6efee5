"""brat and WebAnno TSV, read with their annotation."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import Entity, FormatError, from_messages, read_documents, write_documents
from dialcoref.ua_format.document import Bridge
from dialcoref.ua_format.layers import Deixis, bridges_among, deixis_entities, deixis_links
from dialcoref.ua_format.reading import parse_document
from tests.support import chat

PARTY = replace(
    parse_document(
        "# newdoc id = party 🎈\n# entities = inline\n"
        "Ann 🐱: 🎉 {Jo|jo} met {the new cook|cook}. {They|both=jo+cook} didn't stay □.\n"
        "Bo: {It|-} rained 🌧 on {the hat|hat}. Note: {that|that} upset {him|cook}.\n",
        "transcript",
    ),
    source=None,
)
PARTY = replace(
    PARTY,
    entities=tuple(replace(e, type="person") if e.id == "cook" else e for e in PARTY.entities),
    bridges=(Bridge((17, 19), (3, 6)),),
    deixis=tuple(deixis_entities([Deixis((22, 23), ((13, 20),))])),
    heads={(3, 6): 5},
)


def annotation(document):
    """All that brat holds. It has no head for a mention of one word."""
    first = {entity.id: entity.spans[0] for entity in document.entities}
    entities = [
        (e.spans, e.referring, e.type, {first[id] for id in e.members}) for e in document.entities
    ]
    turns = {s.turn: s.speaker for s in document.sentences}
    bridges = {bridge[:2] for bridge, _ in bridges_among(document, document.entities)}
    deixis = {link.anaphor: set(link.antecedents) for link in deixis_links(document)}
    heads = {span: head for span, head in document.heads.items() if span[1] - span[0] > 1}
    return document.id, document.words, turns, entities, bridges, deixis, heads


def chains(document):
    return [[document.text(span) for span in entity.spans] for entity in document.entities]


def brat(folder, text, lines):
    (folder / "a.txt").write_bytes(text.encode())
    (folder / "a.ann").write_text("\n".join(lines))
    return list(read_documents(folder / "a.ann"))


def webanno(folder, text):
    """Cells are given apart by two spaces."""
    (folder / "a.tsv").write_text("#FORMAT=WebAnno TSV 3.3\n" + re.sub("  +", "\t", text))
    return list(read_documents(folder / "a.tsv"))


def as_inception_exports(ann):
    """By its documented rules: a `Span` and a `Relation` layer, offsets in UTF-16, its own tokens,
    and sentences that run over line breaks and lose what is between them."""
    text = ann.with_suffix(".txt").read_text().encode("utf-16-le")
    text = "".join(chr(low + 256 * high) for low, high in zip(text[::2], text[1::2], strict=True))
    cells = [line.split("\t")[:2] for line in ann.read_text().splitlines()]
    fields = {id: body.split() for id, body in cells}
    types = {f[1]: f[2] for id, f in fields.items() if id[0] == "A"}
    spans = {id: (f[0], int(f[1]), int(f[2])) for id, f in fields.items() if id[0] == "T"}
    arcs = [(f[0], f[1][5:], f[2][5:]) for id, f in fields.items() if id[0] == "R"]
    sentences = list(re.finditer(r"\S[^.]*\.", text))
    tokens = {
        f"{n}-{m}": token
        for n, sentence in enumerate(sentences, 1)
        for m, token in enumerate(re.compile(r"[\w']+|\S").finditer(text, *sentence.span()), 1)
    }
    row_at = {token.start(): row for row, token in tokens.items()}
    lines = ["#T_SP=custom.Span|label|Type", "#T_RL=custom.Relation|label|BT_custom.Span", ""]
    for row, token in tokens.items():
        if row.endswith("-1"):
            said = sentences[int(row[:-2]) - 1][0]
            lines += ["", *(f"#Text={line}" for line in said.split("\n"))]
        here = [id for id, (_, start, end) in spans.items() if start <= token.start() < end]
        ending = [arc for arc in arcs if spans[arc[2]][1] == token.start()]
        columns = [
            [f"{spans[id][0]}[{id[1:]}]" for id in here],
            [f"{types.get(id, '*')}[{id[1:]}]" for id in here],
            [label for label, _, _ in ending],
            [f"{row_at[spans[a][1]]}[{a[1:]}_{b[1:]}]" for _, a, b in ending],
        ]
        start = [row, "{}-{}".format(*token.span()), token[0]]
        lines.append("\t".join([*start, *("|".join(column) or "_" for column in columns)]))
    return re.sub(r"(?<!\w|\*)\[(?=U\+|\t)", r"\\[", "\n".join(lines))


@pytest.mark.parametrize("way", ["brat", "INCEpTION"])
def test_what_is_exported_comes_back_whole_with_its_emoji(tmp_path, way):
    documents = [PARTY, replace(PARTY, id="again")]
    assert PARTY.text(PARTY.bridges[0].anaphor) == "the hat"
    write_documents(documents, tmp_path / "a.ann")
    if way == "brat":
        back = read_documents(tmp_path / "a.ann")
    else:
        back = webanno(tmp_path, as_inception_exports(tmp_path / "a.ann"))
    assert list(map(annotation, back)) == list(map(annotation, documents))


TEXT = st.lists(
    st.sampled_from(["it", "🎉", "□", "# ", "U.S.", "a: b", "\n", " ", "ca n't", "𝐁𝐨", "."]),
    min_size=1,
    max_size=8,
).map(lambda pieces: "it " + " ".join(pieces))


@given(st.lists(TEXT, min_size=1, max_size=3), st.booleans())
def test_offsets_fit_in_code_points_and_in_utf16_and_come_back(tmp_path, texts, has_speakers):
    messages = chat(*texts) if has_speakers else [{"content": text} for text in texts]
    document = from_messages(messages, id="d")
    words = [n for n, word in enumerate(document.words) if word in ("it", "🎉", "𝐁𝐨")]
    document = document.with_entities([Entity("e", tuple((n, n + 1) for n in words))])
    write_documents([document], tmp_path / "a.ann")
    text = (tmp_path / "a.txt").read_text()
    assert len(text.encode("utf-16-le")) == 2 * len(text)
    (back,) = read_documents(tmp_path / "a.ann")
    assert chains(back) == chains(document)
    assert annotation(back)[2] == annotation(document)[2]


def test_a_corpus_comes_back_from_brat_with_its_own_words(tmp_path, data):
    documents = list(read_documents(data / "CODI-CRAC22-Corpus/light_train.2022.CONLLUA"))[:3]
    write_documents(documents, tmp_path / "a.ann")
    back = read_documents(tmp_path / "a.ann")
    assert list(map(annotation, back)) == list(map(annotation, documents))


@pytest.mark.parametrize(
    ("text", "shift"),
    [
        ("Al: 🎉 Hi\nBo: The van, or\nrather it.", 0),
        ("Al: 🎉 Hi\nBo: The van, or\nrather it.", 1),  # In UTF-16.
        ("\ufeffAl: 🎉 Hi\r\nBo: The van, or\r\nrather it.", 0),  # Saved again after annotating.
        ("Al: 🎉 Hi\r\nBo: The van, or rather it.", 1),
        ("\ufeffAl: 🎉 Hi\nBo: The van, or\nrather it.", 1),
    ],
)
def test_brat_files_of_other_tools_are_read_however_they_count(tmp_path, text, shift):
    lines = [
        f"T1\tobject {13 + shift} {20 + shift}\tThe van",
        f"T2\tPronoun {32 + shift} {34 + shift}\tit",
        "#1\tAnnotatorNotes T1\tsure",
        "*\tCoref T1 T2",
        "R1\tOwns Arg1:T1 Arg2:T2\t",
    ]
    (document,) = brat(tmp_path, text, lines)
    assert chains(document) == [["The van", "it"]] and document.entities[0].type == "object"
    assert {s.turn: s.speaker for s in document.sentences} == {0: "Al", 1: "Bo"}
    assert document.source.doubts == ("has the relation 'Owns', which is not read",)


def test_marks_on_a_name_an_address_or_across_a_line_are_kept(tmp_path):
    text = "Al: See https://a.org for the\nbig, old van.\nBo: Yes."
    marks = ["0 2\tAl", "8 21\thttps://a.org", "26 29;30 33;39 42\tthe big van"]
    (document,) = brat(tmp_path, text, [f"T{n}\tMention {m}" for n, m in enumerate(marks)])
    assert chains(document) == [["Al"], ["https://a.org"], ["the big van"]]
    assert [s.speaker for s in document.sentences][-2:] == ["Al", "Bo"]


def test_a_title_with_a_colon_names_no_speaker(tmp_path):
    text = "Bees: A Study\n" + "They hum.\n" * 9
    (document,) = brat(tmp_path, text, ["T1\tMention 14 18\tThey"])
    assert document.words[0] == "Bees" and not any(s.speaker for s in document.sentences)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("T2\tMention 4 7\tcat", "does not have 'cat' at these offsets"),
        ("T1\tMention 4 7\tvan", "used twice"),
        ("T2 Mention 4 7 van", "tabs"),
        ("R1\tCoreference Arg1:T1 Arg2:T9", "'T9', which is no span"),
        ("T2\tMention 3 4\t ", "covers no word"),
    ],
)
def test_a_fault_in_brat_is_named_with_its_line(tmp_path, line, cause):
    with pytest.raises(FormatError, match=f"a.ann, line 2: .*{cause}"):
        brat(tmp_path, "The van left.", ["T1\tMention 0 7\tThe van", line])


def test_brat_needs_its_text(tmp_path):
    (tmp_path / "a.ann").write_text("T1\tMention 0 7\tThe van\n")
    with pytest.raises(FormatError, match=r"\.txt"):
        list(read_documents(tmp_path / "a.ann"))


CHAINS = r"""#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_CH=de.tudarmstadt.ukp.dkpro.core.api.coref.type.CoreferenceLink|referenceRelation|referenceType
#T_RL=de.tudarmstadt.ukp.dkpro.core.api.syntax.type.dependency.Dependency|DependencyType|BT_de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS


#Sentence.id=s1
#Text=Al: 🎉 Jo's a\_b broke.
1-1  0-2  Al  NNP  _  _  _  _
1-2  2-3  :  _  _  _  _  _
1-3  4-6  🎉  _  _  _  _  _
1-4  7-11  Jo's  NNP  *->2-1  object[2]  appos  1-5
1-4.1  7-9  Jo  _  coref->1-1  *[1]  _  _
1-5  12-15  a\_b  NN  *->2-1  object[2]  _  _
1-6  16-21  broke  VBD  _  _  _  _
1-7  21-22  .  _  _  _  _  _

#Text=Bo: His
#Text=one?
2-1  23-25  Bo  _  _  _  _  _
2-2  25-26  :  _  _  _  _  _
2-3  27-30  His  PRP  *->1-2|*->2-2  *[1]|*[2]  _  _
2-4  31-34  one  NN  *->2-2  *[2]  _  _
2-5  34-35  ?  _  _  _  _  _
"""


def test_the_built_in_chains_are_read_and_tags_and_dependencies_are_not(tmp_path):
    (document,) = webanno(tmp_path, CHAINS)
    assert chains(document) == [["Jo 's a_b", "His one"], ["Jo", "His"]]
    assert [entity.type for entity in document.entities] == ["object", None]
    assert [(s.speaker, document.text((s.start, s.end))) for s in document.sentences] == [
        ("Al", "🎉 Jo 's a_b broke ."),
        ("Bo", "His one ?"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("broke  VBD", "broke", "8 cells"), ("21  broke", "21  brake", "'brake' is not in")],
)
def test_a_fault_in_webanno_is_named_with_its_line(tmp_path, old, new, cause):
    with pytest.raises(FormatError, match=f"a.tsv, line 15: .*{cause}"):
        webanno(tmp_path, CHAINS.replace(old, new))


def test_a_file_of_gum_has_all_its_tokens_spans_and_links(data):
    path = data / "gumbridge/data/dev/GUM_conversation_grounded.tsv"
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[:1].isdigit()]
    relations = [label for row in rows for label in row[7].split("|")]
    spans = {number for row in rows for number in re.findall(r"\[(\d+)\]", row[3])}
    (document,) = read_documents(path)
    assert list(document.words) == [row[2] for row in rows]
    assert sum(len(entity.spans) for entity in document.entities) == len(spans)
    assert len(document.entities) == len(spans) - relations.count("coref")
    assert len(document.bridges) == sum(label.startswith("bridge") for label in relations)
    assert tuple(map(document.text, document.bridges[0][:2])) == ("the phone", "I")
