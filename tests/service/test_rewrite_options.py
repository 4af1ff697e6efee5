"""`unsure_below`, `of` and `fallback`, through each door."""

import asyncio
import json
import threading

import pytest

from dialcoref import AsyncClient, Client, Resolver
from tests.support import run

SAID = [
    {"role": "user", "name": "Ada", "content": "The lamp hit the shelf."},
    {"role": "assistant", "content": "Oh dear."},
    {"role": "user", "content": "Can you fix it?"},
]
AGENT = [
    {"role": "system", "content": "Be brief."},
    *SAID,
    {"role": "assistant", "content": "Let me look that up.", "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "No results."},
]


@pytest.fixture(params=["model", "rules", "server"])
def rewriter(request):
    if request.param == "server":
        with Client(request.getfixturevalue("server").url, timeout=300) as client:
            yield client
    else:
        yield (
            Resolver("salience")
            if request.param == "rules"
            else request.getfixturevalue("resolver")
        )


def test_the_threshold_moves_the_verdict_alone(rewriter):
    sure = rewriter.rewrite(SAID, unsure_below=0)
    assert sure.verdict != "unsure" and (sure.unresolved, sure.source) == ([], "model")
    assert rewriter.rewrite(SAID, unsure_below=sure.confidence) == sure
    unsure = rewriter.rewrite(SAID, unsure_below=sure.confidence + 0.0005)
    assert unsure.verdict == "unsure" and unsure.unresolved
    assert (unsure.text, unsure.confidence) == (sure.text, sure.confidence)
    with pytest.raises(ValueError, match="unsure_below"):
        rewriter.rewrite(SAID, unsure_below=80)


def test_of_user_passes_over_what_an_agent_said_since(rewriter):
    assert rewriter.rewrite(AGENT).message == 4
    rewrite = rewriter.rewrite(AGENT, of="user")
    assert (rewrite.message, rewrite.text) == (3, rewriter.rewrite(SAID).text)
    assert rewriter.rewrite(AGENT[4:], of="user").message is None


def test_the_fallback_gets_the_spoken_messages_and_only_when_unsure(rewriter):
    calls = []
    options = {"of": "user", "fallback": lambda messages: calls.append(messages) or "Fix the lamp"}
    assert rewriter.rewrite(AGENT, unsure_below=0, **options).source == "model" and not calls
    rewrite = rewriter.rewrite(iter(AGENT), unsure_below=1, **options)
    assert (rewrite.text, rewrite.source, rewrite.edits) == ("Fix the lamp", "fallback", [])
    assert (rewrite.verdict, rewrite.changed, calls) == ("unsure", True, [SAID])


def test_a_fallback_may_be_async_or_block_when_awaited(server, resolver):
    async def answer(messages):
        return messages[-1]["content"]

    def thread_name(_):
        return threading.current_thread().name

    async def main():
        async with AsyncClient(server.url, timeout=300) as client:
            for rewrite in (resolver.arewrite, client.rewrite):
                same = await rewrite(SAID, unsure_below=1, fallback=answer)
                assert (same.text, same.changed) == (SAID[-1]["content"], False)
                blocked = await rewrite(SAID, unsure_below=1, fallback=thread_name)
                assert blocked.source == "fallback" and blocked.text != thread_name(None)

    asyncio.run(main())
    for wrong, cause in ((answer, "arewrite"), (list, "a string, not list")):
        with pytest.raises(TypeError, match=cause):
            resolver.rewrite(SAID, unsure_below=1, fallback=wrong)


def test_the_server_shows_its_threshold_and_refuses_bad_options(server):
    default = server.http.get("/v1/info").json()["unsure_below"]
    assert server.post("rewrite", SAID) == server.post("rewrite", SAID, unsure_below=default)
    for field, value in (("unsure_below", 1.5), ("of", "Ada"), ("entities", "no")):
        assert server.post("rewrite", SAID, 422, **{field: value})["field"] == field


def test_a_rewrite_is_counted_and_logged_by_verdict_and_kind(server):
    kind = server.post("rewrite", SAID, unsure_below=1)["kind"]
    counter = f'rewrites_total{{kind="{kind or "none"}",verdict="unsure"}}'
    before = server.metric(counter)
    body, headers = {"messages": SAID, "unsure_below": 1}, {"x-request-id": "counted"}
    server.http.post("/v1/rewrite", json=body, headers=headers)
    assert server.metric(counter) == before + 1
    line = json.loads(next(line for line in server.log().splitlines() if '"counted"' in line))
    assert (line["verdict"], line["kind"]) == ("unsure", kind)


def test_the_command_line_finds_the_user_of_a_transcript():
    options = "--model salience --json --of user --unsure-below 0 --no-entities".split()
    transcript = "Customer: Hello.\nCustomer: Fix it.\nAgent: One moment.\n"
    answer = json.loads(run("rewrite", *options, stdin=transcript).stdout)
    assert (answer["text"], answer["verdict"], answer["kind"]) == ("Fix it.", "standalone", None)
