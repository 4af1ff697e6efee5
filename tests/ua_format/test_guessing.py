"""A file is read as its author meant it, or refused with the option that would help."""

import json
import re
import shlex

import pytest

from dialcoref import FormatError
from tests.ua_format.test_importers import TURNS, lines, objects, read, turns

UNKNOWN = {
    "sbv": lines("0:00:0{n}.000,0:00:09.000\n{text}\n"),
    "ass": lines(
        "Dialogue: 0,0:00:0{n}.00,0:00:09.00,Default,{name},0,0,0,,{text}",
        "[Script Info]\nTitle: A\nScriptType: v4.00+\n\n[Events]\nFormat: Layer, Start, End\n",
    ),
    "lrc": lines("[00:0{n}.00]{text}", "[ti:Song]\n[ar:Band]\n"),
    "microdvd": lines("{{{n}0}}{{{n}9}}{text}"),
    "ttml": lines('<p begin="{n}s">{text}</p>', "<tt>\n", tail="</tt>"),
    "rttm": lines("SPEAKER call 1 {n}.50 0.80 <NA> <NA> spk{n} <NA> <NA>"),
    "kaldi": lines("call-A_00{n}0 {text}"),
    "ms98": lines("sw2001A-ms98-a-000{n} {n}.000000 {n}.977625 {text}"),
    "audacity": lines("{n}.000000\t{n}.900000\t{text}"),
    "fisher": lines("{n}.25 {n}.90 {name}: {text}\n"),
    "santa barbara": lines("{n}.00 {n}.90\t{name}: \t{text}"),
    "cornell": lines("L10{n} +++$+++ u{n} +++$+++ m0 +++$+++ {name} +++$+++ {text}"),
    "dailydialog": lines("{text} __eou__", between=" "),
    "personachat": lines("{n} {text}\t{text}", "1 your persona: i like tea.\n"),
    "ljspeech": lines("LJ001-000{n}|{text}|{text}"),
    "ids": lines("utt_00{n}\t{text}"),
    "labelled ids": lines("utt{n}: {text}"),
    "kakaotalk": lines("[{name}] [10:3{n} AM] {text}"),
    "imessage": lines("Mar 12, 2024 10:3{n}:05 AM\n{name}\n{text}\n"),
    "discord": lines("[12-Mar-24 10:3{n} AM] {name}\n{text}\n"),
    "line": lines("10:3{n}\t{name}\t{text}", "[LINE] Chat history\n\nTue, 12/03/2024\n"),
    "slack paste": lines("{name}\n  10:3{n} AM\n{text}"),
    "court": "Q. Where were you?\nA. At home.\nQ. Alone?\nA. Yes.\n",
    "deposition": "Case: Roe v Doe\n1 Q. Where were you?\n2 A. At home.\n3 Q. Alone?\n4 A. Yes.\n",
    "play": lines("{name}. {text}").upper(),
    "screenplay": lines(
        "      {name}\n  {text}\n", "FADE IN:\n\nINT. HALL - DAY\n\nRain falls.\n\n"
    ),
    "captions": lines(">> {name}: {text}"),
    "bullets": lines("- {name}: {text}"),
    "round brackets": lines("({name}) {text}"),
    "arrows": lines("{name} -> {text}"),
    "equals": lines("{name} = {text}"),
    "semicolons": lines("{name}; {text}"),
    "spaces": lines("{name:12}{text}"),
    "said": lines("{name} said: {text}"),
    "timed names": lines("00:00:0{n} {name}. {text}"),
    "seconds": lines("{name} [{n}.5-{n}.9]: {text}"),
    "bare seconds": lines("{n}.50 {name}: {text}"),
    "columns": lines("{name}: {n}.50 | {n}.90 | {text}"),
    "records": lines("Speaker: {name}\nText: {text}\n"),
    "yaml": lines("- speaker: {name}\n  text: {text}"),
    "toml": lines('[[turn]]\nspeaker = "{name}"\ntext = "{text}"'),
    "mail": "From: ida@example.org\nTo: max@example.org\nSubject: Map\n\nI sent it.\n",
    "chatml": lines("<|im_start|>{name}\n{text}<|im_end|>"),
    "llama": "[INST] Hi [/INST] Hello [INST] Bye [/INST]",
    "python": repr(objects(lambda n, s, t: {"role": s, "content": t})),
    "latex": lines("\\item[{name}] {text}", "\\begin{description}\n"),
    "log": lines("2024-03-12 10:00:0{n},120 INFO [main] job{n}: done in 3 ms"),
    "glossary": "".join(
        f"{fruit}: A fruit.\n" for fruit in "Fig Pear Plum Lime Date Kiwi Yuzu".split()
    ),
    "no text column": lines("{name},{n},sd", "speaker,turn,act\n"),
    "numbers as text": lines("{n},{name},sd", "line,speaker,act\n"),
    "two columns, no text": lines("{name},glad", "Speaker,Mood\n"),
    "lost opening": lines("[{name}] 10:00:0{n}\n{text}", "and then we left it there\n"),
    "dates as speakers": lines("12/03/2024\t{name} wrote {text}"),
    "text above cues": lines("{n}\n00:0{n},0 --> 00:09,0\n{name}: {text}\n", "We met.\n\n"),
    "quoted cells": lines('"{name}","{text}"'),
    "tuples": lines("('{name}', '{text}'),"),
    "numbered names": lines("{name} ({n}): {text}"),
    "names after": lines("{text} - {name}"),
    "names before": lines("#{n} {name} {text}"),
    "ruled names": lines("== {name} ==\n{text}"),
    "alpaca": lines("### {name}:\n{text}\n"),
    "times within": lines("{name} 00:00:0{n} {text}"),
    "times after": lines("{name}: {text} (00:0{n})"),
    "tags after": lines("{name}: {text}\tsd"),
    "counters": lines("Turn {n}\n{name}: {text}\n"),
    "whisperx": lines("[{name}]: {text}"),
    "only a header": "WEBVTT\n\nNOTE nothing yet\n",
    "only headings": "speaker,text\n",
    "only marks": "1\n00:00:01,000 --> 00:00:02,000\n[music]\n",
    "no messages": '{"messages": []}',
    "no segments": '{"text": "", "segments": []}',
}
# The path of the text is not known, or else that of the speaker.
UNKNOWN_JSON = {
    "lines": {"call": {"lines": objects(lambda n, s, t: {"who": {"nick": s}, "said": t})}},
    "messages": {"messages": objects(lambda n, s, t: {"by": s, "content": t})},
    "segments": {"segments": objects(lambda n, s, t: {"spk": s, "text": t, "start": n, "end": 9})},
    "list": objects(lambda n, s, t: {"Participant": s, "Body": t}),
    "words": {
        "monologues": objects(
            lambda n, s, t: {"speaker": s, "elements": [{"value": word} for word in t.split()]}
        )
    },
    "newest first": objects(
        lambda n, s, t: {"author": s, "content": t, "timestamp": f"2024-03-01T10:0{n}"}
    )[::-1],
}


@pytest.mark.parametrize("layout", UNKNOWN)
def test_a_layout_that_is_not_known_is_read_rightly_or_refused(layout):
    try:
        (document,) = read(UNKNOWN[layout], "talk.txt")
    except FormatError as error:
        assert re.search(
            r"--(from|text-column|speaker-column)|not valid JSON|is missing", str(error)
        )
    else:
        assert turns(document) == TURNS


@pytest.mark.parametrize("layout", UNKNOWN_JSON)
@pytest.mark.parametrize("indent", [None, 1])
def test_other_json_is_read_by_the_paths_that_its_refusal_names(layout, indent):
    text = json.dumps(UNKNOWN_JSON[layout], indent=indent)
    with pytest.raises(FormatError, match="--text-column") as refusal:
        read(text)
    *_, text_path, _, speaker_path = shlex.split(str(refusal.value).partition("as in")[2])
    assert turns(read(text, text=text_path, speaker=speaker_path)[0]) == TURNS


def test_a_path_may_be_short_and_may_pass_through_dialogues():
    dialogue = {"log": objects(lambda n, s, t: {"who": s, "best": [{"said": t}, {"said": "x"}]})}
    listed = read(json.dumps({"all": [dialogue] * 2}), speaker="who", text="best[0].said")
    keyed = read(
        json.dumps({"a": dialogue, "b": dialogue}), speaker="*.log.who", text="*.log.best[0].said"
    )
    assert list(map(turns, listed + keyed)) == [TURNS] * 4
    with pytest.raises(FormatError, match="nothing is at 'words'"):
        read(json.dumps(dialogue), text="words")


@pytest.mark.parametrize(
    "text",
    [
        "It rained.",
        "Athens (Greek: Athina) is a city.",
        "Cold Comfort: Making Peas Last\nPeas freeze well.\nBeans do too.\nTry both.",
        "".join(
            f"{part}\n{'It is old. ' * 30}\n" for part in "Bath History Baths Sport Bath".split()
        ),
        "Ann Lee left.\nBob Kay came.\nAnn Lee came back.\nBob Kay was glad.",
        "Then I left.\nLater I came back.\nThen I slept.",
        "It is a licence.\nDefinitions:\n" + "A word means what it says.\n" * 10,
        "The sizes differ.\n\n| | One | Two |\n|---|---|---|\n| Size | 1 | 2 |\n",
        "The ferry left at 10:30 and came back in\n1999, when Mr. Roy sold it. Mr. Roy\nwas glad.",
        "Mr. Roy left.\nMr. Kay stayed.\nMr. Roy came back.",
        "Yes. I sent it.\nNo. I did not.\nYes. You did.",
        "# Bread\n\nMix these:\n\n1. Flour\n2. Water\n3. Salt\n\n- Wait; then bake.\n- Eat it.",
        "Run this:\n```\nx = 1;\nf(x);\n```\nIt prints one.\nThen it stops.\nThat is all.",
        "Chapter 1: The shed\n\nShe found a key. It was old.\n\nChapter 2: The door\n\nIt fitted.",
        '"Go," she said.\n"Why?" he asked.\n"Go," she said again.',
        "NASA sent a probe.\nIt flew far.\nNASA lost it.\nNobody knows why.",
    ],
)
def test_prose_is_still_prose(text):
    assert turns(read(text)[0]) == [(None, " ".join(text.split()))]


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("Al: Hi.\nBo: Hi.\nCy: Hi.\nDi: Hi.\nEd: Hi.", "Al Bo Cy Di Ed"),
        ("A: 10:30?\nB: 11:00.\nA: 12/03/2024 then.", "A B A"),
        ("SPEAKER_00: Hi.\nSPEAKER_01: Hi.\nP3: Hi.", "SPEAKER_00 SPEAKER_01 P3"),
        ("Al: Show it.\nBo: Here.\n| Name | Text |\n|---|---|\n| a | b |", "Al Bo"),
        ("[Al] Hi.\n[laughing] Sorry.\n[Bo] Hi.\n[Al] So.", "Al Bo Al"),
        ("Al: It says\nx = 1\nBo: Odd.\nAl: Yes.", "Al Bo Al"),
        ("Subject: I saw it.\nInterviewer: When?\nSubject: Today.", "Subject Interviewer Subject"),
        ("so I told him to wait\nAl: Did he?\nBo: No.", "None Al Bo"),
        ("Hello everyone\nAl: Hi.\nBo: Hi.", "None Al Bo"),
        ("Best tents\nChatGPT: Two.\nSize: big\nSize: small\nYou: Why?", "You ChatGPT You"),
        ("Best tents\nChatGPT: Two.\nSize: big\nSize: small", "None ChatGPT"),
        (
            "User: Who?\nGPT-4o: Two.\n**Claude:** calm\n**Developer:** x\nUser: Ah",
            "User GPT-4o User",
        ),
        ("Al: Which?\nChatGPT: Two.\n**Size:** big\n**Size:** small\nAl: Ah", "Al ChatGPT Al"),
        (
            "## User\nWhich?\n\n## Assistant\nTwo.\n\n## Ridge\nLight.\n\n## User\nAh",
            "User Assistant User",
        ),
        ("Skip to content\nYou said:\nHi\nGrok said:\nYou said: hi.", "You Grok"),
    ],
)
def test_who_is_a_speaker(text, speakers):
    assert [str(name) for name, _ in turns(read(text)[0])] == speakers.split()


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("Run:\npython\nCopy\nEdit\ngo()", "Run: python go()"),
        ("It is done.\nCopy\nShare\nChatGPT can make mistakes. Check it.", "It is done."),
        ("Copy", "Copy"),
        ("Press this:\nCopy", "Press this: Copy"),
        ("The menu has\nCut\nCopy\nPaste", "The menu has Cut Copy Paste"),
    ],
)
def test_only_the_pages_buttons_are_dropped(answer, kept):
    (document,) = read(f"You said:\nEdit\nChatGPT said:\n{answer}\n")
    assert turns(document) == [("You", "Edit"), ("ChatGPT", kept)]


def test_the_columns_for_a_folders_tables_leave_its_chat_logs_alone():
    log = json.dumps(objects(lambda n, s, t: {"name": s, "content": t}))
    assert turns(read(log, speaker="Orator", text="Remark")[0]) == TURNS


def test_a_file_that_is_named_as_subtitles_is_never_prose():
    with pytest.raises(FormatError, match="no .srt file starts so"):
        read("1\nIt rained.", "talk.srt")


def test_naming_the_layout_overrules_a_doubt_and_loses_nothing():
    assert len(turns(read(UNKNOWN["glossary"], format="transcript")[0])) == 7
    (document,) = read(UNKNOWN["lost opening"], format="zoom-captions")
    assert turns(document) == [(None, "and then we left it there"), *TURNS]
