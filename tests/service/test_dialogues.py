"""What the shipped models answer over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from dialcoref import from_messages
from tests.support import Server, chat, small_talk

MAP = ("I sent you the map.", "I lost it. Can you resend it?")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), "--device", "cpu", "-m", "small") as running:
        yield running


@pytest.fixture(params=["base", "small"])
def each_model(request):
    return request.getfixturevalue("server" if request.param == "base" else "small")


def groups(answer):
    return [[(m["message"], m["text"]) for m in e["mentions"]] for e in answer["entities"]]


def entity_of(answer, message, text):
    return answer["entities"][next(i for i, g in enumerate(groups(answer)) if (message, text) in g)]


@pytest.mark.parametrize("names", [("A", "B"), ("He", "[SEP]"), ("Agent 2", "He"), ("</s>", "I")])
def test_speakers_names_are_only_names(each_model, names):
    answer = each_model.post("resolve", chat(*zip(names, MAP, strict=True)))
    assert groups(answer) == [
        [(0, "I"), (1, "you")],
        [(0, "you"), (1, "I")],
        [(0, "the map"), (1, "it"), (1, "it")],
    ]
    assert [entity["speaker"] for entity in answer["entities"]] == [*names, None]
    assert answer["entities"][2]["name"] == "the map"


def test_the_addressee_need_not_speak_next(each_model):
    turns = ("Ada", "Bo, can you drive?"), ("Cy", "Good idea."), ("Bo", "I can.")
    bo = entity_of(each_model.post("resolve", chat(*turns)), 0, "Bo")
    assert ([m["text"] for m in bo["mentions"]], bo["speaker"]) == (["Bo", "you", "I"], "Bo")


@pytest.mark.parametrize(("units", "shift"), [("codepoints", 0), ("utf16", 1)])
def test_offsets(server, units, shift):
    messages = chat("🎉 The lamp came.\r\n\r\nIt  flickers, so replace it.")
    (lamp,) = server.post("resolve", messages, offsets=units)["entities"]
    found = [(m["start"] - shift, m["end"] - shift) for m in lamp["mentions"]]
    assert found == [(2, 10), (20, 22), (45, 47)]


def test_empty_turns_keep_their_indices(server):
    answer = server.post("resolve", chat("", " ", "ok", "👍", "The lamp broke.", "Fix it."))
    assert groups(answer) == [[(4, "The lamp"), (5, "it")]]
    assert server.post("resolve", [])["entities"] == []


def test_an_openai_log_is_taken_unchanged(each_model):
    parts = [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "The lamp broke."}]
    messages = [
        {"role": "system", "content": "You are a shop's assistant."},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function"}]},
        {"role": "tool", "tool_call_id": "1", "content": "It is in stock."},
        {"role": "assistant", "content": "Please return it."},
    ]
    (lamp,) = each_model.post("resolve", messages, model="gpt-4o", temperature=0)["entities"]
    assert [(m["message"], m.get("part")) for m in lamp["mentions"]] == [(1, 1), (4, None)]


def test_markdown_stays_out_of_mentions(each_model):
    text = (
        "## Options\n- **The red kettle** is cheap. See https://shop.example/it for it.\n"
        "```python\nthey = it\n```\n1. [The blue pot](https://shop.example/pot) is _large_."
    )
    answer = each_model.post("resolve", chat(text))
    mentions = [text for group in groups(answer) for _, text in group]
    mentions += [mention["text"] for mention in answer["non_referring"]]
    assert {"The red kettle", "The blue pot"} <= set(mentions)
    assert not [m for m in mentions if set(m) & set("*#`[]_\n/=") or m == "they"]


def test_a_plural_names_its_members(each_model):
    answer = each_model.post("resolve", chat("Mary met John. They left."), singletons=False)
    names = {entity["id"]: entity["name"] for entity in answer["entities"]}
    assert [names[id] for id in entity_of(answer, 0, "They")["members"]] == ["Mary", "John"]


def test_ids_stay_as_the_dialogue_grows(server):
    before, after = (server.post("resolve", chat(*turns)) for turns in (MAP[:1], MAP))
    assert [e["id"] for e in before["entities"]] == [e["id"] for e in after["entities"]]


def test_explain_gives_candidates_and_changes_nothing_else(server):
    plain, explained = (server.post("resolve", chat(*MAP), explain=flag) for flag in (False, True))
    why = explained["entities"][2]["mentions"][1]["explanation"]
    assert (why["candidates"][0]["text"], why["candidates"][0]["chosen"]) == ("the map", True)
    assert why["considered"] == 4 and 0 < why["margin"] <= 1
    for entity in explained["entities"]:
        for mention in entity["mentions"]:
            del mention["explanation"]
    assert explained == plain


def test_the_baseline_answers_on_request(server):
    answer = server.post("resolve", chat("The van hit the fence. It fell."), salience={"w": 0.9})
    assert (answer["model"], entity_of(answer, 0, "It")["name"]) == ("salience", "the fence")


@pytest.mark.parametrize("speakers", ["AA", "AB"])
@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (("The tenants called.", "Their boiler broke."), "The tenants' boiler broke."),
        (("Mira sold her bike.", "Was it expensive?"), "Was Mira's bike expensive?"),
        (
            ("Tell me about the travel plan.", "Does it cover skiing?"),
            "Does the travel plan cover skiing?",
        ),
        (("We moved.", "Our sofa didn't fit."), "Our sofa didn't fit."),
        (("Hi",), "Hi"),
        (("It's raining",), "It's raining"),
    ],
)
def test_rewrite(each_model, speakers, turns, expected):
    messages = chat(*zip(speakers, turns, strict=False))
    answer = each_model.post("rewrite", messages, unsure_below=0.7)
    assert (answer["text"], answer["unresolved"]) == (expected, [])
    assert answer["changed"] == bool(answer["edits"]) == (expected != turns[-1])


def test_rewrite_spells_out_a_plural(each_model):
    answer = each_model.post("rewrite", chat(("A", "Mary met John."), ("A", "They left.")))
    assert answer["text"] == "Mary and John left."


def test_below_the_threshold_a_pronoun_is_listed_instead(server):
    answer = server.post(
        "rewrite", chat("The lamp broke.", "🎉 Fix it."), min_confidence=1, offsets="utf16"
    )
    (doubt,) = answer["unresolved"]
    assert (answer["changed"], answer["verdict"]) == (False, "unsure")
    assert (doubt["start"], doubt["end"], doubt["text"]) == (7, 9, "it")
    assert doubt["candidates"][0]["text"] == "the lamp"


def test_32_clients_each_get_what_they_would_alone(server, resolver):
    dialogues = [chat(*small_talk(2 + n % 5, salt=n)) for n in range(32)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda messages: server.post("resolve", messages), dialogues))
    for messages, answer in zip(dialogues, answers, strict=True):
        alone = [e for e in resolver.resolve(from_messages(messages)).entities if e.referring]
        assert [
            (e["id"], [m["confidence"] for m in e["mentions"]]) for e in answer["entities"]
        ] == [(e.id, [round(value, 3) for value in e.confidences]) for e in alone]


def test_the_end_of_2000_turns_is_resolved(small):
    turns = ["Okay.", "Yes, I agree.", "Right."] * 666 + [
        "Good.",
        "The projector broke. Replace it.",
    ]
    answer = small.post("resolve", chat(*turns))
    assert [(1999, "The projector"), (1999, "it")] in groups(answer)


def test_one_endless_turn_is_answered_in_bounded_memory(small):
    answer = small.post("resolve", chat("and then the dog chased the ball again " * 2500))
    assert max(m["end"] for e in answer["entities"] for m in e["mentions"]) > 97_000
    assert psutil.Process(small.process.pid).memory_info().rss < 1.5e9
