"""Every shape of chat log is the plain OpenAI log. Most are made of the SDKs' own objects."""

from enum import Enum

import pytest
from anthropic.types import CitationCharLocation, TextBlock, ThinkingBlock
from anthropic.types import Message as ClaudeMessage
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    messages_to_dict,
)
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
    ResponseReasoningItem,
)

from dialcoref import FormatError, Resolver, from_messages

SECRET, ASKED, TOLD, LAST = "The vault is open.", "Is the lamp here?", "The lamp broke.", "Fix it."
Role = Enum("Role", {"SYSTEM": "system", "USER": "user", "BOT": "assistant"})


def said(role, content):
    return {"role": role, "content": content}


def gemini(role, *parts):
    return {"role": role, "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}


def vercel(role, text):
    thinking = {"type": "reasoning", "text": SECRET}
    return {"id": "1", "role": role, "parts": [thinking, {"type": "text", "text": text}]}


CITATION = CitationCharLocation(
    type="char_location", cited_text=SECRET, document_index=0, start_char_index=0, end_char_index=1
)
CITED = [
    ThinkingBlock(type="thinking", thinking=SECRET, signature="x"),
    TextBlock(type="text", text="The "),
    TextBlock(type="text", text="lamp broke", citations=[CITATION]),
    TextBlock(type="text", text="."),
]
LANGCHAIN = [
    SystemMessage(SECRET),
    HumanMessage(ASKED),
    AIMessage([TOLD]),
    HumanMessage(LAST),
    AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}]),
    ToolMessage(SECRET, tool_call_id="1", name="look"),
]
RESPONSES = [
    said("developer", SECRET),
    said("user", [{"type": "input_text", "text": ASKED}]),
    ResponseReasoningItem(
        id="r", type="reasoning", summary=[], content=[{"type": "reasoning_text", "text": SECRET}]
    ),
    ResponseFunctionToolCall(type="function_call", call_id="1", name="look", arguments="{}"),
    {"type": "function_call_output", "call_id": "1", "output": SECRET},
    ResponseOutputMessage(
        id="m",
        type="message",
        role="assistant",
        status="completed",
        content=[ResponseOutputText(type="output_text", text=TOLD, annotations=[])],
    ),
    said("user", LAST),
]
LOGS = {
    "openai": [
        said("system", SECRET),
        said("user", ASKED),
        ChatCompletionMessage(role="assistant", content=TOLD),
        said("user", LAST),
        said("system", SECRET),
    ],
    "upper case": [
        said("SYSTEM", SECRET),
        said("USER", ASKED),
        said("Assistant", TOLD),
        said("User", LAST),
    ],
    "enums": [
        said(Role.SYSTEM, SECRET),
        said(Role.USER, ASKED),
        said(Role.BOT, TOLD),
        said(Role.USER, LAST),
    ],
    "responses": {"input": RESPONSES},
    "responses as JSON": [i if isinstance(i, dict) else i.model_dump() for i in RESPONSES],
    "anthropic": [
        said("user", ASKED),
        ClaudeMessage.model_construct(type="message", role="assistant", content=CITED),
        said("user", LAST),
        said("user", [{"type": "tool_result", "tool_use_id": "1", "content": SECRET}]),
    ],
    "langchain": LANGCHAIN,
    "langchain chunks": [HumanMessage(ASKED), AIMessageChunk(TOLD), HumanMessage(LAST)],
    "langchain dumped": [message.model_dump() for message in LANGCHAIN],
    "langchain stored": messages_to_dict(LANGCHAIN),
    "langchain serialised": dumpd(LANGCHAIN),
    "langchain pairs": [("system", SECRET), ("human", ASKED), ("ai", TOLD), ("human", LAST)],
    "gemini": {
        "contents": [
            gemini("user", ASKED),
            gemini("model", {"text": SECRET, "thought": True}, TOLD),
            gemini("user", LAST),
            gemini("user", {"functionResponse": {"name": "look", "response": {"text": SECRET}}}),
        ]
    },
    "vercel": [
        vercel("system", SECRET),
        vercel("user", ASKED),
        vercel("assistant", TOLD),
        vercel("user", LAST),
    ],
    "sharegpt": {
        "conversations": [
            {"from": who, "value": text}
            for who, text in [("system", SECRET), ("human", ASKED), ("gpt", TOLD), ("human", LAST)]
        ]
    },
}


@pytest.mark.parametrize("shape", LOGS)
def test_each_shape_is_the_plain_log(shape):
    plain = from_messages([said("user", ASKED), said("assistant", TOLD), said("user", LAST)])
    assert from_messages(LOGS[shape]) == plain
    rewrite = Resolver("salience").rewrite(LOGS[shape])
    assert rewrite.text == "Fix the lamp."
    log = LOGS[shape]
    assert LAST in repr(
        (next(iter(log.values())) if isinstance(log, dict) else log)[rewrite.message]
    )


def test_a_text_that_was_read_before_takes_its_new_speaker_and_place():
    def last_sentence(opening, **fields):
        log = [{"name": "Ana", "content": opening}, {"content": LAST, **fields}]
        sentence = from_messages(log).sentences[-1]
        return sentence.start, sentence.turn, sentence.speaker, sentence.time

    assert last_sentence("Hi", name="Ben") == (1, 1, "Ben", None)
    assert last_sentence("Hi there", name="Ben") == (2, 1, "Ben", None)
    assert last_sentence("", name="Ben") == (0, 0, "Ben", None)
    assert last_sentence("Hi", name="Cy") == (1, 1, "Cy", None)
    assert last_sentence("Hi", name="Cy", time="9:00") == (1, 1, "Cy", "9:00")


def test_a_log_in_which_nobody_speaks_has_no_rewrite():
    rewrite = Resolver("salience").rewrite(iter([said("system", SECRET)]))
    assert (rewrite.text, rewrite.message, rewrite.verdict) == ("", None, "standalone")


@pytest.mark.parametrize(
    ("log", "field"),
    [
        ("Hi", "`messages`"),
        ({"chat": []}, "`messages`"),
        (["Hi"], r"messages\[0\]"),
        ([{"role": "user", "msg": "Hi"}], r"messages\[0\]"),
        ([{"type": "briefing", "content": SECRET}], r"messages\[0\]"),
        ([said(["user"], "Hi")], r"messages\[0\].role"),
        (
            {"contents": [{"role": "user", "parts": [{"text": 3}]}]},
            r"contents\[0\].parts\[0\].text",
        ),
    ],
)
def test_an_unknown_shape_is_refused_by_its_field(log, field):
    with pytest.raises(FormatError, match=field):
        from_messages(log)
