"""Subtitles, tiers and recognisers' results, each by its own specification."""

import json
import re

import pytest

from dialcoref import FormatError
from tests.ua_format.test_importers import TEXTGRID, read, turns


def vtt(*cues, between="\n\n"):
    timed = (f"00:0{n}.000 --> 00:0{n}.900\n{cue}" for n, cue in enumerate(cues))
    return "WEBVTT\n\n" + between.join(timed) + "\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (vtt("Al: It was\n1999", "42"), [("Al", "It was 1999 42")]),
        (vtt("It was\n1999", "then.", between="\n"), [(None, "It was 1999 then.")]),
        (vtt("Go", "on.", between="\n\nthe second cue\n"), [(None, "Go on.")]),
        ("1\n0:01,0 --> 0:02,0\nIn\n2\n0:02,0 --> 0:03,0\n1999\n", [(None, "In 1999")]),
        (
            vtt("We flew to\nParis: a city", "of light."),
            [(None, "We flew to Paris: a city of light.")],
        ),
        (vtt("ann lee: Hi", "iPad (2): Yo"), [("ann lee", "Hi"), ("iPad (2)", "Yo")]),
        (vtt("[Al] Hi", "[GLASS BREAKS] Oh", "(thunder rolls)", "♪"), [("Al", "Hi Oh")]),
        (vtt("[man] Hi", "[Al laughs] Oh"), [("man", "Hi Oh")]),
        (
            vtt("&gt;&gt; AL: Hi", "&gt;&gt; Who", ">> Me"),
            [("AL", "Hi"), (None, "Who"), (None, "Me")],
        ),
        (
            vtt("- Is it\n- No", "it is\n-5 degrees.", "-Oh."),
            [("Speaker 1", "Is it"), ("Speaker 2", "No it is -5 degrees."), ("Speaker 1", "Oh.")],
        ),
        (
            vtt("<v.loud.top-left Al>Hi", "you", "<v\xa0Bo\xa0Li>Yo"),
            [("Al", "Hi you"), ("Bo Li", "Yo")],
        ),
        (
            vtt("<v Al>Hi</v> she said.", "Then rain."),
            [("Al", "Hi"), (None, "she said."), (None, "Then rain.")],
        ),
        (
            vtt("we met", "we met\nin May", "in May\nin May", "in May\nat last"),
            [(None, "we met in May in May at last")],
        ),
        (vtt("we", "we met", "we met him"), [(None, "we met him")]),
        (vtt("No", "No", "No"), [(None, "No No No")]),
        ("@Begin\n*A:\twww .\n*B:\txxx yyy [= a cry] duck .\n", [("B", "duck.")]),
        (
            "A.1: {C And } [ it, + it ] <noise> ran\n  off. -/ *[[a remark]]\n@B.2: #Oh.# /\n",
            [("A", "And it, it ran off."), ("B", "Oh.")],
        ),
        (
            "c 1 Bo 3.0 4.0 <o> (uh) { yes / yeah } [noise]\nc 1 Al 1.0 2.0 is it\n",
            [("Al", "is it"), ("Bo", "uh yes")],
        ),
        (
            "c A 0.0 0.5 we\nc A 0.5 0.5 met\nc A 1.0 0.5 him\nc A 3 1 yes\n"
            "c B 0.6 0.2 oh\nc B 2 1 did\n",
            [("A", "we met him"), ("B", "oh did"), ("A", "yes")],
        ),
        ("c 1 0 0.5 we 0.9\nc 1 0.5 0.5 met 1.0\n", [(None, "we met")]),
    ],
)
def test_who_says_what(text, expected):
    (document,) = read(text)
    assert turns(document) == expected


def elan(*tiers):
    def annotation(id, parent, text):
        tag, link = (
            ("REF", f'ANNOTATION_REF="{parent}"')
            if parent
            else ("ALIGNABLE", f'TIME_SLOT_REF1="{id[-1]}"')
        )
        return (
            f'<ANNOTATION><{tag}_ANNOTATION ANNOTATION_ID="{id}" {link}>'
            f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{tag}_ANNOTATION></ANNOTATION>"
        )

    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="{n}" TIME_VALUE="{n}000"/>' for n in (1, 2))
    written = "".join(
        f'<TIER TIER_ID="{name}" LINGUISTIC_TYPE_REF="{name[:2]}"'
        + f' PARENT_REF="{parent}"' * bool(parent)
        + f">{annotation(name + str(n), parent and parent + str(n), text)}</TIER>"
        for name, parent, n, text in tiers
    )
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{written}</ANNOTATION_DOCUMENT>"


def test_elans_referring_tiers_are_read():
    text = elan(
        ("ref@Bo", "", 2, "s.002"),
        ("tx@Bo", "ref@Bo", 2, "Ja"),
        ("ft@Bo", "tx@Bo", 2, "Yes"),
        ("ref@Al", "", 1, "s.001"),
        ("tx@Al", "ref@Al", 1, "Kommst du?"),
        ("ft@Al", "tx@Al", 1, "Coming?"),
    )
    assert turns(read(text)[0]) == [("Al", "Kommst du?"), ("Bo", "Ja")]
    for chosen in ("ft", "ft@Al, ft@Bo"):
        assert turns(read(text, text=chosen)[0]) == [("Al", "Coming?"), ("Bo", "Yes")]


def test_a_speaker_who_says_only_a_number_is_not_a_tier_of_ids():
    text = elan(("ut@Al", "", 1, "When?"), ("ut@Bo", "", 2, "1999"))
    assert turns(read(text)[0]) == [("Al", "When?"), ("Bo", "1999")]


def test_each_tier_that_a_refusal_lists_can_be_named():
    text = elan(("main@Al", "", 1, "Hi"), ("hands@Al", "", 1, "waves"))
    with pytest.raises(FormatError, match="--text-column") as refusal:
        read(text)
    listed = re.findall(r"'(.*?)'", refusal.value.cause)
    assert [read(text, text=name)[0].words for name in listed] == [("Hi",), ("waves",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXTGRID[:-11], "not a whole TextGrid"),
        (TEXTGRID.replace("<exists>\n3", "<exists>\n2"), "line 27: .*more than its sizes"),
        (TEXTGRID.replace("Max - phones", "Max - mood"), "cannot tell which of the tiers"),
        (vtt("Hi") + "\n00:02.000 -> 00:03.000\nYo", "line 6: .*no cue's start and end"),
        ("c 1 Al 1.0 2.0 Hi\nc 1 Bo 2.0 3.0 Yo\nc 1 Al three\n", "line 3: expected `file"),
    ],
)
def test_a_damaged_file_says_where(text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def aws(text, start=None, **more):
    times = {} if start is None else {"start_time": f"{start}", "end_time": f"{start + 0.5}"}
    return {"alternatives": [{"content": text}], **times, **more}


def deepgram(*words):
    said = [{"word": word, "start": start, "end": start + 0.5} for word, start in words]
    return {"alternatives": [{"transcript": "", "words": said}]}


ITEMS = [aws("Hi", 0, speaker_label="spk_0"), aws("."), aws("Yo", 1, speaker_label="spk_1")]
CHANNELS = [
    {"channel_label": "ch_0", "items": [aws("Yo", 1)]},
    {"channel_label": "ch_1", "items": [aws("Hi", 0), aws(".")]},
]


@pytest.mark.parametrize(
    ("results", "speakers"),
    [
        ({"transcripts": [], "items": ITEMS}, ("spk_0", "spk_1")),
        (
            {"transcripts": [], "items": [], "channel_labels": {"channels": CHANNELS}},
            ("ch_1", "ch_0"),
        ),
        ({"channels": [deepgram(("Yo", 1)), deepgram(("Hi.", 0))]}, ("channel 1", "channel 0")),
        ({"channels": [deepgram(("Hi.", 0), ("Yo", 1))]}, (None, None)),
    ],
)
def test_a_recognisers_words_become_turns(results, speakers):
    (document,) = read(json.dumps({"results": results}))
    assert turns(document) == list(zip(speakers, ("Hi.", "Yo"), strict=True))
