import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import from_messages
from dialcoref.ua_format.chats.messages import Message, build_document, place_of, plain_text
from dialcoref.ua_format.errors import TooLongError


def document(text):
    return from_messages([{"role": "user", "content": text}])


def sentences(text):
    found = document(text)
    return [found.text((s.start, s.end)) for s in found.sentences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't find Bo’s well-worn map.", ["I ca n't find Bo ’s well - worn map ."]),
        ("im sure u dont", ["i m sure u do nt"]),
        ('Dr. Li paid $3.50. "Really?" Yes', ["Dr. Li paid $ 3.50 .", '" Really ? "', "Yes"]),
        ("It broke.it is old", ["It broke .", "it is old"]),
        ("Open `my file.py` or a_b.txt", ["Open my file.py or a_b.txt"]),
        ("## Plan\n- **Book** it\n1. *Pay*\n> ~~Go~~", ["Plan", "Book it", "Pay", "Go"]),
        ("Run:\n```sh\nrm it\n```\nDone", ["Run :", "Done"]),
        ("Run:\n```sh\nrm it", ["Run :"]),
        ("See https://a.example/it?x=1. It helps", ["See", ".", "It helps"]),
        ("Read [the guide](https://a.example/a_(b)) now", ["Read the guide", "now"]),
        ("| a | b |\n|---|:-:|\n| c | d |", ["a", "b", "c", "d"]),
        ("cafe\u0301 👍🏽 👩‍💻", ["cafe\u0301 👍🏽 👩‍💻"]),
    ],
)
def test_words_and_sentences(text, expected):
    assert sentences(text) == expected


@given(st.text(st.sampled_from(list("ab .\n\r*_`[]()|#'🎉\u200d-:/1")) | st.characters()))
def test_offsets_are_exact_and_in_order(text):
    found, end = document(text), 0
    for word, place in zip(found.words, found.places, strict=True):
        assert word and word == text[place.start : place.end] and place.start >= end
        end = place.end
    assert [w for s in found.sentences for w in range(s.start, s.end)] == list(
        range(len(found.words))
    )


@pytest.mark.parametrize(
    ("text", "span", "covered", "name"),
    [
        ("**the lamp**", (0, 2), "the lamp", "the lamp"),
        ("the **Aster 13** is", (0, 3), "Aster 13", "the Aster 13"),
        ("my **red car** is", (0, 3), "my **red car**", "my red car"),
        ("the **red** car", (0, 3), "the **red** car", "the red car"),
    ],
)
def test_a_span_never_holds_half_a_pair_of_marks(text, span, covered, name):
    place = place_of(document(text), span)
    assert (text[place.start : place.end], plain_text(document(text), span)) == (covered, name)


def test_openai_messages_keep_their_indices():
    parts = [{"type": "image_url", "image_url": {"url": "x"}}, {"type": "text", "text": "Look"}]
    found = from_messages(
        [
            {"role": "system", "content": "Be brief"},
            {"role": "user", "name": "Ada", "content": parts},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "42"},
            {"role": "assistant", "content": "Nice"},
        ]
    )
    assert [place[:2] for place in found.places] == [(1, 1), (4, None)]
    assert [sentence.speaker for sentence in found.sentences] == ["Ada", "assistant"]


def test_the_word_limit_counts_as_people_do_but_bounds_punctuation():
    assert len(build_document("d", [Message(content="I can't, sorry.")], max_words=3).words) == 6
    for text in ("one two three four", "a" + ",;" * 20):
        with pytest.raises(TooLongError):
            build_document("d", [Message(content=text)], max_words=3)
