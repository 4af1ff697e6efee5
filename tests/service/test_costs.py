"""One request costs at most a stated multiple of its size, whatever is in it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from random import Random

import pytest

from dialcoref import from_messages
from dialcoref.service.api.checker import Checker
from dialcoref.service.api.problems import Problem
from tests.service.cluster import Cluster
from tests.service.costs import AROUND, MIB, ROUTES, Case, Meter, cases
from tests.support import chat


def named(case):
    return f"{case.route} {case.place} {case.piece!r}"


@pytest.fixture(scope="module")
def meter(tmp_path_factory):
    with ExitStack() as stack:
        yield Meter(Cluster(tmp_path_factory.mktemp("costs"), stack), "small")


@pytest.mark.parametrize(
    "case",
    [
        Case("/v1/resolve", "message", "a", AROUND[1]),
        Case("/v1/resolve", "message", " ", AROUND[1]),
        Case("/v1/rewrite", "context", "a"),
        Case("/v1/jobs", "transcript", "a"),
    ],
    ids=named,
)
def test_a_huge_word_or_gap_takes_a_few_times_its_size(meter, case):
    cost = meter.cost(case)
    assert cost.status == 200 and cost.memory < 16 * cost.sent and cost.answered < 2 * cost.sent


@pytest.mark.parametrize(
    "case",
    [
        Case("/v1/resolve", "name", "Ab "),
        Case("/v1/resolve", "messages", "{}"),
        Case("/v1/resolve", "history", '""'),
        Case("/v1/rewrite", "parts", '""'),
        Case("/v1/rewrite", "parts of a part", '""'),
        Case("/v1/jobs", "id", "a"),
        Case("/v1/jobs", "transcript", "\n", size=MIB),
        Case("/v1/jobs", "table", "a,b\n", size=MIB),
        Case("/playground/view", "id", "a"),
        Case("/playground/view", "messages", "0"),
        Case("/playground/view", "history", '""'),
        Case("/playground/save", "transcript", "a "),
    ],
    ids=named,
)
def test_what_would_cost_more_is_refused(meter, case):
    cost = meter.cost(case)
    assert cost.status == 422 and cost.is_allowed(), cost


@pytest.mark.parametrize("route", ROUTES)
def test_generated_bodies_stay_within_the_stated_cost(meter, route):
    random = Random(route)
    for size, count in ((MIB // 8, 10), (4 * MIB, 1)):
        for case in islice(cases(random, route, size), count):
            cost = meter.cost(case)
            assert cost.is_allowed(), (case, cost)


def test_a_check_that_does_not_end_is_stopped_and_the_next_one_runs():
    async def check_twice():
        with closing(Checker(600)) as checker:
            with pytest.raises(Problem) as refused:
                await checker.run(partial(sum, range(10**13)), 0.1, asyncio.Future())
            assert refused.value.members["limit"] == "upload_budget"
            assert await checker.run(partial(sum, range(4)), 10, asyncio.Future()) == 6

    with ThreadPoolExecutor(1) as own_thread:  # A browser's loop may be running in this one.
        own_thread.submit(asyncio.run, check_twice()).result()


def test_no_mention_can_hold_a_blob_or_a_long_gap():
    for between in (f" {'a' * 1001} ", " " * 1001, " <b> " * 300):
        document = from_messages(chat(f"the{between}lamp"))
        assert [document.text((s.start, s.end)) for s in document.sentences] == ["the", "lamp"]
    assert len(from_messages(chat(f"the {'a' * 1000} lamp")).sentences) == 1


def test_an_explanation_does_not_repeat_a_long_mention_in_full(server):
    name = "Mary " * 999 + "Lee"
    answer = server.post("resolve", chat(f"{name} left. She ran."), salience={}, explain=True)
    first, second = answer["entities"][0]["mentions"]
    (candidate,) = second["explanation"]["candidates"]
    assert first["text"] == name and candidate["end"] == len(name)
    assert candidate["text"] == name[:200] + "…"
