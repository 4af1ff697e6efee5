import io
import json
import re
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import FormatError, read_documents
from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.chats.messages import as_messages
from dialcoref.ua_format.reading import read_stream
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import document_text

TURNS = [("Ida Roy", "I sent it, twice."), ("Max", "Did he say: no?"), ("Ida Roy", "He did.")]


def lines(pattern, head="", between="\n", tail=""):
    rows = (pattern.format(n=n, name=name, text=text) for n, (name, text) in enumerate(TURNS, 1))
    return head + between.join(rows) + "\n" + tail


def objects(make):
    return [make(n, name, text) for n, (name, text) in enumerate(TURNS, 1)]


ELAN = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT><TIME_ORDER>'
    + "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in (1, 2, 3))
    + "</TIME_ORDER>"
    + "".join(
        f'<TIER TIER_ID="u@{who}" PARTICIPANT="{who}" LINGUISTIC_TYPE_REF="speech">'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{n}"><ANNOTATION_VALUE>{text}'
            "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            for n, (name, text) in enumerate(TURNS, 1)
            if name == who
        )
        + "</TIER>"
        for who in ("Max", "Ida Roy")
    )
    + "</ANNOTATION_DOCUMENT>"
)
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n3\n' + (
    '"IntervalTier"\n"Max - words"\n0\n9\n2\n0\n2\n""\n2\n3\n"Did he say: no?"\n'
    '"IntervalTier"\n"Max - phones"\n0\n9\n1\n2\n3\n"D"\n'
    '"IntervalTier"\n"Ida Roy - words"\n0\n9\n2\n1\n2\n"I sent it, twice."\n3\n4\n"He did."\n'
)
CUE = "00:00:0{n}.000 --> 00:00:09.000\n"
# The file, and the time of its second turn.
LAYOUTS = {
    "zoom vtt": (lines("{n}\n" + CUE + "{name}: {text}\n", "WEBVTT\n\n"), "00:00:02.000"),
    "teams vtt": (
        lines("a1/{n}-0\n" + CUE + "<v {name}>{text}</v>\n", "WEBVTT\n\nNOTE by: me\n\n"),
        "00:00:02.000",
    ),
    "teams document": (lines("0:0:{n}.0 --> 0:0:9.0\n{name}\n{text}"), "0:0:2.0"),
    "srt": (lines("{n}\n00:00:0{n},000 --> 00:00:09,000\n[{name}] {text}\n"), "00:00:02,000"),
    "otter": (lines("{name}  0:0{n}\n{text}\n", "Weekly call\n\n"), "0:02"),
    "discord": (lines("{name} — Today at 9:0{n} PM\n{text}"), "Today at 9:02 PM"),
    "time first": (lines("[00:0{n}] {name}\n{text}\n"), "00:02"),
    "rev": (lines("{name} (00:0{n}):\n{text}\n"), "00:02"),
    "meet": (lines("00:0{n}:00\n\n{name}: {text}\n", "Attendees: Ida, Max\n"), "00:02:00"),
    "no-break spaces": (lines("[0:0{n}] {name}: {text}").replace(" ", "\xa0", 2), "0:02"),
    "dated": (lines("2024-03-12 10:0{n}:00 {name}: {text}"), "2024-03-12 10:02:00"),
    "time within": (lines("{name}: [00:00:0{n}] {text}"), "00:00:02"),
    "range": (lines("[00:0{n}.000 --> 00:09.000] {name}: {text}"), "00:02.000"),
    "header": (
        lines("{name}: {text}", "Budget call\nTitle: Q3\nDate: 1 May\nTime: 10:00\n\n"),
        None,
    ),
    "whatsapp": (
        lines("3/1/24, 9:0{n}\u202fPM - {name}: {text}", tail="3/1/24, 9:09\u202fPM - Max left\n"),
        "3/1/24, 9:02\u202fPM",
    ),
    "whatsapp ios": (
        lines(
            "[01.03.24, 21:0{n}:00] {name}: {text}",
            "\u200e[01.03.24, 21:00:00] Max: \u200eimage omitted\n",
        ),
        "01.03.24, 21:02:00",
    ),
    "zoom chat": (lines("10:0{n}:00\t From  {name} : {text}"), "10:02:00"),
    "numbered": (lines("{n}. {name}: {text}"), None),
    "dashes": (lines("{name} - {text}"), None),
    "brackets": (lines("[{name}] {text}"), None),
    "names alone": (lines("{name}\n{text}\n"), None),
    "headings": (lines("## {name}\n\n{text}\n", "# A chat\n\n"), None),
    "csv": (lines('{name},"{text}"', "Speaker,Text\n"), None),
    "unquoted csv": (lines("{name},{text}", "SPEAKER,UTTERANCE\n"), None),
    "semicolons": (lines("0:0{n};{name};{text}\n;;", "sep=;\nCall 4;;\nTime;Who;Said\n"), "0:02"),
    "tsv": (lines("{text}\t{name}\t{n}", "text\tspeaker_id\trow\n"), None),
    "bare tsv": (lines("10:0{n}\t{name}\t{text}"), "10:02"),
    "markdown table": (lines("| {name} | {text} |", "| Speaker | Text |\n|---|---|\n"), None),
    "acts": (lines("{name}|{text}|s^{n}|fg"), None),
    "zoom captions": (lines("[{name}] 10:00:0{n}\n{text}\n"), "10:00:02"),
    "textgrid": (TEXTGRID, "00:00:02.000"),
    "assemblyai": (
        json.dumps(
            {
                "status": "completed",
                "utterances": objects(
                    lambda n, s, t: {"start": n * 1000, "end": 9000, "speaker": s, "text": t}
                ),
            }
        ),
        "00:00:02.000",
    ),
    "telegram": (
        json.dumps(
            {
                "messages": objects(
                    lambda n, s, t: {
                        "type": "message",
                        "date": f"2024-03-01T10:0{n}:00",
                        "from": s,
                        "text": [t[:3], {"type": "italic", "text": t[3:]}],
                    }
                )
            }
        ),
        "2024-03-01T10:02:00",
    ),
    "messenger": (
        json.dumps(
            {
                "messages": objects(
                    lambda n, s, t: {"sender_name": s, "timestamp_ms": n * 1000, "content": t}
                )[::-1]
            }
        ),
        "1970-01-01T00:00:02+00:00",
    ),
    "elan": (ELAN, "00:00:02.000"),
    "whisper": (
        json.dumps(
            {"segments": objects(lambda n, s, t: {"start": n, "end": 9, "speaker": s, "text": t})}
        ),
        "00:00:02.000",
    ),
    "speaker and text": (
        json.dumps(objects(lambda n, s, t: {"speaker": s, "text": t}), indent=1),
        None,
    ),
    "a message a line": (
        "".join(json.dumps(o) + "\n" for o in objects(lambda n, s, t: {"name": s, "content": t})),
        None,
    ),
    "slack": (
        json.dumps(
            objects(lambda n, s, t: {"type": "message", "ts": f"{n}.0", "username": s, "text": t})
        ),
        "1970-01-01T00:00:02+00:00",
    ),
}


OTHER_EXPORTS = [
    json.dumps(
        [
            {
                "title": "T",
                "current_node": "a",
                "mapping": {
                    "a": {
                        "parent": None,
                        "message": {
                            "author": {"role": "user"},
                            "create_time": 1.0,
                            "content": {"parts": ["Hi"]},
                        },
                    }
                },
            }
        ]
    ),
    json.dumps(
        [
            {
                "name": "T",
                "chat_messages": [
                    {"sender": "human", "text": "", "content": [{"type": "text", "text": "Hi"}]}
                ],
            }
        ]
    ),
    json.dumps(
        {"id": "u", "conversation_id": "T", "speaker": "user", "text": "Hi", "timestamp": 1}
    ),
    json.dumps([{"id": "T", "conversations": [{"from": "human", "value": "Hi"}]}]),
    json.dumps({"id": "T", "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}),
    "@UTF8\n@Begin\n*user:\tHi \x151_2\x15\n@End\n",
    "<user> Hi\n",
    ";; A remark\nT 1 user 0.5 1.0 <o,f0,male> Hi\nT 1 gap 1 2 ignore_time_segment_in_scoring\n",
    "T A 0.5 0.2 Hi 0.9 lex user\nT A 0.7 0.2 %hesitation 0.9 fp Bo\n",
    json.dumps({"meeting_transcripts": [{"speaker": "user", "content": "{gap} Hi"}]}),
]


def read(content, name="talk", format=None, **columns):
    return list(read_stream(io.BytesIO(content.encode()), name, format, Columns(**columns)))


def turns(document):
    spoken = (m for m in as_messages(document)[0] if m.content)
    return [(message.name, " ".join(message.content.split())) for message in spoken]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n"]
)
def test_each_layout_gives_the_same_turns(layout, saved):
    text, time = LAYOUTS[layout]
    (document,) = read(saved(text))
    assert (document.id, turns(document)) == ("talk", TURNS)
    assert next(s.time for s in document.sentences if s.turn == 1) == time
    (annotated,) = read(document_text(document.with_entities(()), document.source.format))
    assert turns(annotated) == TURNS


def test_the_shared_samples(data):
    def by_speaker(pairs):
        roles = {"human": "user", "model": "assistant"}
        runs = groupby(pairs, lambda pair: roles.get(pair[0], pair[0]))
        return [(who, re.sub(r"[\s*#]", "", "".join(t for _, t in run))) for who, run in runs]

    folder = data.parent / "samples"
    expected = json.loads((folder / "expected.json").read_text())
    assert {path.name for path in folder.iterdir()} == {*expected, "expected.json", "README.md"}
    for name, right in expected.items():
        (document,) = read_documents(folder / name)
        said = [(m.name, without_marks(m.text)) for m in as_messages(document)[0]]
        assert by_speaker(said) == by_speaker(right), name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "WEBVTT\n\n00:01.000 --> 00:02.000\nAl: The red\n\n"
            "00:02.000 --> 00:03.000\n<i>van</i> &amp; I.",
            [("Al", "The red van & I.")],
        ),
        ("[00:00.0 --> 00:02.0] The van\n[00:02.0 --> 00:03.0] left.", [(None, "The van left.")]),
        ("9:01 <al> hi\n9:02 -!- bo has joined\n9:03 <@bo> yo", [("al", "hi"), ("bo", "yo")]),
        (
            "@Begin\n*CHI:\t&-um <I want> [/] I want\n\tmore (.) juice . \x151_2\x15\n"
            "%mor:\tx\n@End",
            [("CHI", "um I want I want more juice.")],
        ),
        (
            'caller,act_tag,text\nA,sd,"{F Uh, } [ I, + I ] did <laughter>. /"',
            [("A", "Uh, I, I did .")],
        ),
        ("A: See ```\nB: x\n``` ok\nB: Fine.", [("A", "See ``` B: x ``` ok"), ("B", "Fine.")]),
        ("A: Hi\nNote: it is late.\nB: Yes", [("A", "Hi Note: it is late."), ("B", "Yes")]),
        ("#1: Hello.\n#2: Hi.", [("#1", "Hello."), ("#2", "Hi.")]),
        ("#general is down.\nIt broke.", [(None, "#general is down. It broke.")]),
        (
            "System: Be brief.\nUser: Cake?\nAssistant: Yes.\nToppings: nuts",
            [("User", "Cake?"), ("Assistant", "Yes. Toppings: nuts")],
        ),
        ("role,content\nsystem,Be brief.\nuser,Hi", [("user", "Hi")]),
        ("He told me one thing: it is late.", [(None, "He told me one thing: it is late.")]),
    ],
)
def test_what_is_speech_and_what_is_not(text, expected):
    (document,) = read(text)
    assert turns(document) == expected


def test_chatgpts_export_gives_the_branch_that_was_shown():
    def node(parent, role, text):
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": {"parts": [text]}},
        }

    mapping = {
        "root": {"parent": None, "message": None},
        "s": node("root", "system", "Be brief."),
        "u": node("s", "user", "Hi"),
        "new": node("u", "assistant", "Hello"),
        "old": node("u", "assistant", "Go away"),
    }
    export = [{"title": "Chat", "mapping": mapping, "current_node": "new"}] * 2
    first, second = read(json.dumps(export))
    assert (first.id, second.id) == ("Chat", "Chat (2)")
    assert turns(first) == [("user", "Hi"), ("assistant", "Hello")]


@pytest.mark.parametrize("export", OTHER_EXPORTS)
def test_an_export_of_one_turn(export):
    (document,) = read(export, "T")
    assert (document.id, document.words, document.sentences[0].speaker) == ("T", ("Hi",), "user")


def test_a_table_of_one_column():
    assert turns(read('Text\n"Hi, Al"\nBye\n', "a.csv")[0]) == [(None, "Hi, Al"), (None, "Bye")]
    with pytest.raises(FormatError, match="--text-column"):
        read("speaker\nAl\nBo\n", "a.csv")


def test_a_column_of_ids_makes_several_documents():
    found = read("conversation_id,speaker,text\n7,A,Hi\n8,A,Yo\n7,B,Bye\n")
    assert [(d.id, len(turns(d))) for d in found] == [("7", 2), ("8", 1)]


@pytest.mark.parametrize(
    ("text", "name", "option", "settled"),
    [
        (
            lines('{name},"{text}"', "Orator,Remark\n"),
            "a.csv",
            "--speaker-column",
            {"speaker": "Orator", "text": "Remark"},
        ),
        (lines("{name}\tloud\t{text}"), "a.tsv", "--speaker-column", {"speaker": "1", "text": "3"}),
        (
            lines('{name},x,"{text}"', "agent,mood,text\n"),
            "a",
            "--speaker-column",
            {"speaker": "agent"},
        ),
        (
            ELAN.replace(
                "</ANNOTATION_D",
                '<TIER TIER_ID="g" LINGUISTIC_TYPE_REF="hands"><ANNOTATION><ALIGNABLE_ANNOTATION>'
                "<ANNOTATION_VALUE>waves</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
                "</TIER></ANNOTATION_D",
            ),
            "a",
            "--text-column",
            {"text": "speech"},
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, name, option, settled):
    with pytest.raises(FormatError, match=option):
        read(text, name)
    assert turns(read(text, name, **settled)[0]) == TURNS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Methods\nWe asked.\n\nFindings\nThey said no.\n", "--from named-lines or --from prose"),
        ('```json\n[{"role": "user"}]\n```', "line 1: .*code fence"),
        ('// saved\n[{\n"role": "user",\n"content": "Hi"}]', "line 1: JSON has no comments"),
        ('{"user": "A", "text": "Hi"}\n{"user": "B",}\n', "line 2: not valid JSON"),
        ("<html>\n<p>Hi</p>\n", "line 1: .*no known layout"),
        ('speaker,text\nA,Hi\nB,"Oh\n', "line 3: a quoted cell"),
        ("text,speaker\nHi, you,A\n", "line 2: 3 cells where 2"),
        ('[{"mapping": {}, "current_node": "x"}]', "not a whole ChatGPT export"),
        (ELAN[:-5], "line 2: not valid XML"),
    ],
)
def test_what_cannot_be_read_says_why(text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(layout, data):
    text = LAYOUTS[layout][0]
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", *'"\n\t,:<[{-0', "null", "[]"]))
    try:
        found = read(text[:at] + damage + text[at + data.draw(st.integers(0, 9)) :])
    except FormatError as error:
        assert error.file == "talk"
    else:
        assert all(len(document.places) == len(document.words) for document in found)


def test_a_long_run_of_spaces_after_a_time_is_no_label():
    (document,) = read("Ada: I came at\n00:00:09" + " " * 30_000 + ".\nBo: Yes.")
    assert [sentence.speaker for sentence in document.sentences][-1] == "Bo"
