"""Every shape of chat log is the plain OpenAI log. Most are made of the SDKs' own objects."""

import json
from dataclasses import replace
from enum import Enum
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
from anthropic.types import CitationCharLocation, TextBlock, ThinkingBlock
from anthropic.types import Message as ClaudeMessage
from google.genai import interactions
from google.genai import types as genai
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    messages_to_dict,
)
from langchain_core.prompt_values import ChatPromptValue
from llama_index.core import llms as llama
from llama_index.core.base.llms.types import ThinkingBlock as LlamaThinking
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputRefusal,
    ResponseOutputText,
    ResponseReasoningItem,
)
from openai.types.responses.response_input_item import ResponseInputItem
from pydantic_ai import messages as pai

from dialcoref import FormatError, Resolver, from_messages
from dialcoref.ua_format.chats.logs import log_in, parse_messages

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
LLAMA = [
    llama.ChatMessage(SECRET, role="system"),
    llama.ChatMessage(ASKED),
    llama.ChatMessage(
        [LlamaThinking(content=SECRET), llama.TextBlock(text=TOLD)], role="assistant"
    ),
    llama.ChatMessage(LAST),
]
PYDANTIC_AI = [
    pai.ModelRequest(
        [pai.SystemPromptPart(SECRET), pai.UserPromptPart(ASKED)], instructions=SECRET
    ),
    pai.ModelResponse([pai.ThinkingPart(SECRET), pai.TextPart(TOLD)]),
    pai.ModelRequest([pai.UserPromptPart([LAST, pai.ImageUrl("https://example.com/a.png")])]),
    pai.ModelResponse([pai.ToolCallPart("look", {"for": SECRET})]),
    pai.ModelRequest([pai.ToolReturnPart("look", SECRET)]),
]
CALL = {"tool_name": "look", "arguments": {"for": SECRET}}
HAYSTACK = [
    said("system", [{"text": SECRET}]),
    said("user", [{"text": ASKED}]),
    said("assistant", [{"reasoning": {"reasoning_text": SECRET}}, {"text": TOLD}]),
    said("user", [{"text": LAST}]),
    said("assistant", [{"tool_call": CALL}]),
    said("tool", [{"tool_call_result": {"result": SECRET, "origin": CALL}}]),
]
GEMINI = [
    genai.Content(parts=[genai.Part(text=ASKED)]),
    genai.ModelContent([genai.Part(text=SECRET, thought=True), genai.Part(text=TOLD)]),
    genai.Content(parts=[genai.Part(audio_transcription=genai.Transcription(text=LAST))]),
    genai.UserContent(genai.Part.from_function_response(name="look", response={"text": SECRET})),
]
STEPS = [
    interactions.UserInputStep(content=[interactions.TextContent(text=ASKED)]),
    interactions.ThoughtStep(summary=[interactions.TextContent(text=SECRET)]),
    interactions.ModelOutputStep(content=[interactions.TextContent(text=TOLD)]),
    interactions.UserInputStep(content=[interactions.TextContent(text=LAST)]),
    interactions.FunctionResultStep(call_id="1", name="look", result=SECRET),
]


def around(*answer):
    return [said("user", ASKED), *answer, said("user", LAST)]


def dumped(messages):
    return [message.model_dump(mode="json") for message in messages]


LOGS = {
    **{
        f"the role {role}": around(said("assistant", TOLD), said(role, SECRET))
        for role in ("reasoning", "tool_call", "Tool response", "functionResponse", "search_tool")
    },
    "a system speaker": around(said("assistant", TOLD), {"speaker": "System", "text": SECRET}),
    "a typed thought": around(said("ai", TOLD), said("ai", SECRET) | {"type": "reasoning"}),
    "think tags": around(said("assistant", f"<think>\n{SECRET} 🔑\n</think>\n\n{TOLD}")),
    "a closing tag alone": around(said("assistant", f"{SECRET}</think>{TOLD}")),
    "thinking that was cut off": around(said("assistant", f"{TOLD}\n<thinking>{SECRET}")),
    "a call with thinking": around(
        {"role": "assistant", "thinking": SECRET, "tool_calls": [{}]}, said("assistant", TOLD)
    ),
    "openai audio": around(
        ChatCompletionMessage(
            role="assistant", audio={"id": "1", "data": "", "expires_at": 0, "transcript": TOLD}
        )
    ),
    "openai realtime": around(said("assistant", [{"type": "output_audio", "transcript": TOLD}])),
    "openai refusal": around(ChatCompletionMessage(role="assistant", refusal=TOLD)),
    "responses refusal": around(
        said("assistant", [ResponseOutputRefusal(type="refusal", refusal=TOLD)])
    ),
    "bedrock": [
        said(
            "user",
            [
                {"guardContent": {"text": {"text": SECRET, "qualifiers": ["grounding_source"]}}},
                {"guardContent": {"text": {"text": ASKED, "qualifiers": ["query"]}}},
            ],
        ),
        said(
            "assistant",
            [
                {"reasoningContent": {"reasoningText": {"text": SECRET}}},
                {"text": "The "},
                {
                    "citationsContent": {
                        "content": [{"text": "lamp broke."}],
                        "citations": [{"sourceContent": [{"text": SECRET}]}],
                    }
                },
            ],
        ),
        said("user", [{"text": LAST}]),
        said("user", [{"toolResult": {"content": [{"text": SECRET}]}}, {"cachePoint": {}}]),
    ],
    "langchain prompt": ChatPromptValue(messages=LANGCHAIN),
    "langchain retrieval": {"input": LAST, "chat_history": LANGCHAIN[:3]},
    "langchain exchanges": {"question": LAST, "chat_history": [(ASKED, TOLD)]},
    "llamaindex": LLAMA,
    "llamaindex dumped": dumped(LLAMA),
    "pydantic ai": PYDANTIC_AI,
    "pydantic ai as JSON": json.loads(pai.ModelMessagesTypeAdapter.dump_json(PYDANTIC_AI)),
    "haystack": HAYSTACK,
    "gemini objects": {"contents": GEMINI},
    "gemini dumped": {"contents": dumped(GEMINI)},
    "gemini steps": {"input": STEPS},
    "gemini interaction": interactions.Interaction(
        status="completed", input=ASKED, steps=STEPS[1:]
    ),
    "gemini steps dumped": {"steps": dumped(STEPS)},
    "rasa": {
        "sender_id": "1",
        "events": [
            {"event": "action", "name": "action_listen", "action_text": SECRET},
            {"event": "user", "text": ASKED, "parse_data": {"text": SECRET}},
            {"event": "bot", "text": TOLD, "data": {"custom": SECRET}},
            {"event": "user", "text": LAST},
            {"event": "slot", "name": "note", "value": SECRET},
            {"event": "bot", "text": None, "data": {"image": "a.png"}},
        ],
    },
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
    log = LOGS[shape]
    document = from_messages(log)
    assert document.words == plain.words
    assert tuple(replace(sentence, time=None) for sentence in document.sentences) == plain.sentences
    rewrite = Resolver("salience").rewrite(log)
    assert rewrite.text == "Fix the lamp."
    assert LAST in repr((log if isinstance(log, list) else log_in(log)[1])[rewrite.message])
    sent = msgspec.to_builtins(parse_messages(log))  # As a client sends it.
    assert parse_messages(sent) == parse_messages(log) and SECRET not in repr(sent)


def test_every_item_of_the_responses_api_but_a_message_is_skipped():
    def literals(annotation):
        found = [value for inner in get_args(annotation) for value in literals(inner)]
        return found or [annotation]

    items = [item for item in literals(ResponseInputItem) if hasattr(item, "model_fields")]
    kinds = {kind for item in items for kind in literals(item.model_fields["type"].annotation)}
    log = [{"type": kind, "content": SECRET} for kind in kinds - {"message", type(None)}]
    assert len(log) > 25 and not from_messages(log).words


@pytest.mark.parametrize(
    "log",
    [
        [SimpleNamespace(role=Role.USER, text=TOLD, texts=[TOLD, LAST])],  # As Haystack's are.
        {"contents": [TOLD, genai.Part(text=LAST)]},
        {"input": [interactions.TextContent(text=TOLD), {"type": "text", "text": LAST}]},
    ],
)
def test_every_text_part_is_read(log):
    assert Resolver("salience").rewrite(log).text == f"{TOLD}\nFix the lamp."


@pytest.mark.parametrize(
    ("message", "speaker"),
    [
        *((said(role, LAST), role) for role in ("Ada", "O'Toole", "System Administrator")),
        ({"speaker": "Developer", "text": LAST}, "Developer"),
        ({"sender": "ada@tools.example", "text": LAST}, "ada@tools.example"),
        ({"name": "System", "content": LAST}, "System"),
        (said("user", f"<think>{LAST}</think>"), "user"),
        (said("assistant", f"Write `<think>` first. {LAST}"), "assistant"),
    ],
)
def test_what_only_looks_hidden_is_speech(message, speaker):
    document = from_messages([message])
    assert "Fix" in document.words and document.sentences[0].speaker == speaker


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
        (HumanMessage("Hi"), "`messages`"),
        ([SimpleNamespace(role="user", msg="Hi")], r"messages\[0\]"),
        ([said("user", [{"type": "aside", "text": SECRET}])], r"messages\[0\].content\[0\]"),
        ([{"event": "note", "text": SECRET}], r"messages\[0\].event"),
        ({"input": "Hi", "chat_history": "Human: Hi"}, "`chat_history`"),
        ({"input": "Hi", "chat_history": [{"msg": "Hi"}]}, r"chat_history\[0\]"),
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
