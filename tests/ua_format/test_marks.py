import json

import pytest

from dialcoref import Document, Resolver, Sentence, from_messages
from tests.ua_format.test_importers import read


def said(text):
    return from_messages([{"role": "user", "content": text}])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{vocalsound} I got the {disfmarker} the pan {gap} .", "I got the the pan ."),
        ("It fell [laughs] on [Inaudible 00:01:02] me (LAUGHTER)", "It fell on me"),
        ("[door slams] [upbeat music playing] [ Ann clears her throat ] Go", "Go"),
        ("We <laughter> met ((coughs)) (all laugh) (.) [BLANK_AUDIO]", "We met"),
        ("xxx duck yyy.", "duck ."),
        ("{D Well, } we keep {F um, } bees", "Well , we keep um , bees"),
        ("[The dog] bit {name} (music)", "[ The dog ] bit { name } ( music )"),
        ("[the music] of XXX, 555-xxx", "[ the music ] of XXX , 555 - xxx"),
        ("Play [music](https://a.example) (a sigh of relief)", "Play music ( a sigh of relief )"),
    ],
)
def test_marks_are_no_words_and_offsets_hold(text, words):
    document = said(text)
    assert " ".join(document.words) == words
    assert [text[place.start : place.end] for place in document.places] == words.split()


def test_no_mention_over_http_is_a_mark(server):
    text = "{vocalsound} I took the kettle {disfmarker} and [laughs] it leaks xxx ."
    answer = server.http.post("/v1/resolve", json={"messages": [{"name": "A", "content": text}]})
    mentions = [m for entity in answer.json()["entities"] for m in entity["mentions"]]
    assert {text[m["start"] : m["end"]] for m in mentions} == {"I", "the kettle", "it"}


def test_no_mention_in_a_corpus_starts_or_ends_on_a_mark(resolver):
    words = tuple(
        "I saw {vocalsound} the xxx and [ Music ] my dog {disfmarker} took xxx from <unk> .".split()
    )
    document = Document("d", words, (Sentence(0, len(words), 0, "A"),))
    marks = {2, 4, 6, 7, 8, 11, 13, 15}
    for model in (resolver, Resolver("salience")):
        resolved = model.resolve(document)
        edges = {at for e in resolved.entities for start, end in e.spans for at in (start, end - 1)}
        assert resolved.words == words and 0 in edges and not edges & marks


@pytest.mark.parametrize(
    "text",
    [
        "# entities = inline\nA: {It|1} \\{{gap|2}\\} hit {it|1}\n",
        json.dumps(
            {
                "messages": [{"name": "A", "content": "It {gap} hit it"}],
                "entities": [
                    {"id": id, "mentions": [{"message": 0, "start": a, "end": b} for a, b in spans]}
                    for id, spans in {"1": [(0, 2), (13, 15)], "2": [(4, 7)]}.items()
                ],
            }
        ),
    ],
)
def test_a_result_with_a_mention_of_a_mark_opens_without_it(text):
    (document,) = read(text)
    assert [entity.spans for entity in document.entities] == [((0, 1), (2, 3))]
