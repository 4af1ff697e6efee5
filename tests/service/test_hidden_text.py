"""What nobody said reaches no answer, and nothing that was said is lost."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialcoref import Resolver, from_messages

MARK = "Zanzibar"
HIDDEN = f"The {MARK} password leaked."
UNSPOKEN_ROLES = """system developer tool function reasoning thinking tool_call tool_response
tool-result function_response FunctionCall SYSTEM_PROMPT tool:search""".split()
UNSPOKEN_PARTS = [
    {"type": "thinking", "thinking": HIDDEN},
    {"type": "reasoning", "text": HIDDEN},
    {"type": "tool_use", "name": MARK, "input": {"text": HIDDEN}},
    {"type": "tool_result", "content": [{"type": "text", "text": HIDDEN}]},
    {"type": "document", "title": HIDDEN, "source": {"data": HIDDEN}},
    {"type": "text-plain", "text": HIDDEN},
    {"type": "tool-search", "output": HIDDEN},
    {"text": HIDDEN, "thought": True},
    {"functionResponse": {"response": HIDDEN}},
    {"reasoningContent": {"reasoningText": {"text": HIDDEN}}},
    {"guardContent": {"text": {"text": HIDDEN, "qualifiers": ["grounding_source"]}}},
    {"block_type": "thinking", "content": HIDDEN},
    {"part_kind": "system-prompt", "content": HIDDEN},
    {"part_kind": "thinking", "content": HIDDEN},
]
UNSPOKEN_MESSAGES = [
    *({key: role, "content": HIDDEN} for role in UNSPOKEN_ROLES for key in ("role", "speaker")),
    *({"role": role, "content": [part]} for part in UNSPOKEN_PARTS for role in ("user", "ai")),
    {"type": "function_call_output", "name": MARK, "output": HIDDEN},
    {"type": "system_input", "content": [{"type": "text", "text": HIDDEN}]},
    {"role": "assistant", "channel": "analysis", "content": HIDDEN},
    {"role": "assistant", "reasoning_content": HIDDEN, "tool_calls": [{"arguments": HIDDEN}]},
    {"role": "assistant", "content": ["<think>", HIDDEN, "</think>"]},
    {"event": "slot", "name": MARK, "value": HIDDEN},
]


@st.composite
def spoken(draw):
    """A message with hidden text all round what it says, and what it says."""
    role = draw(st.sampled_from(["user", "assistant"]))
    said = text = draw(st.sampled_from(["The lamp broke.", "Can you change it?", "Who has them?"]))
    if role == "assistant":
        wrapped = ["{}", f"<think>{HIDDEN}</think>{{}}", f"{{}} [THINK]{HIDDEN}[/THINK]"]
        text = draw(st.sampled_from(wrapped)).format(said)
    parts = st.lists(st.sampled_from(UNSPOKEN_PARTS), max_size=2)
    content = [*draw(parts), {"type": "text", "text": text, "annotations": [HIDDEN]}, *draw(parts)]
    key, beside = draw(st.sampled_from(["content", "parts", "blocks"])), {"metadata": HIDDEN}
    return {"role": role, key: draw(st.sampled_from([content, text])), **beside}, said


UNSPOKEN = st.sampled_from(UNSPOKEN_MESSAGES).map(lambda message: (message, ""))
LOGS = st.lists(spoken() | UNSPOKEN, min_size=1, max_size=6)


@pytest.fixture(scope="module")
def rules():
    """They copy whatever noun came last, so they would show a leak."""
    return Resolver("salience")


@given(LOGS)
def test_hidden_text_is_in_no_answer_and_no_fallback(rules, turns):
    log = [message for message, _ in turns] + [{"role": "user", "content": "Change it and that."}]
    said = " ".join(text for _, text in turns) + " Change it and that."
    request = {"system": HIDDEN, "instructions": HIDDEN, "messages": log}
    document = rules.resolve(request)
    assert document.words == from_messages([{"content": said}]).words
    asked = []
    rules.rewrite(request, unsure_below=1, fallback=lambda messages: asked.append(messages) or "")
    answers = [document.entities, document.places, asked]
    answers += [msgspec.to_builtins(rules.rewrite(log[:end])) for end in range(1, len(log) + 1)]
    assert MARK not in repr(answers)


def test_the_server_reads_none_of_it_and_keeps_the_offsets(server):
    text = f"<think>🔑 {HIDDEN}</think>The lamp broke."
    history = [*UNSPOKEN_MESSAGES, {"role": "assistant", "content": text}]
    body = {"chat_history": history, "input": "Can I get it repaired?"}
    for units, shift in (("codepoints", 0), ("utf16", 1)):
        answer = server.http.post("/v1/rewrite", json=body | {"offsets": units}).json()
        assert "lamp" in answer["text"] and MARK not in json.dumps(answer)
        source = answer["edits"][0]["sources"][0]
        assert text[source["start"] - shift : source["end"] - shift] == source["text"]
        assert (source["message"], answer["message"]) == (len(history) - 1, len(history))
