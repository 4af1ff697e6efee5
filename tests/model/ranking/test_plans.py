"""A dialogue that comes back longer gets the answer that it would get afresh."""

from random import Random

import msgspec

from dialcoref import from_messages
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.ranking.plans import Planner
from dialcoref.service.api.schemas import ResolveRequest, resolve_answer
from dialcoref.ua_format.chats.answer import describe_entities
from tests.model.ranking.test_windows import cutter_with
from tests.support import chat, small_talk


def test_a_plan_goes_on_from_the_last_one(monkeypatch):
    random, cutter = Random(0), cutter_with(window=64, context=16)
    texts = ["Yes.", "Take the box. It is red.", "and so on " * 30, "One. Two. Three four. " * 6]
    turns = [(random.choice("ABC"), random.choice(texts)) for _ in range(60)]
    remembering, afresh, count, laid_out = Planner(cutter, 1 << 24), Planner(cutter, 0), 0, []
    layouts = cutter.layouts

    def counted(*given, **more):
        laid_out.append(list(layouts(*given, **more)))
        return laid_out[-1]

    monkeypatch.setattr(cutter, "layouts", counted)
    while (count := count + random.randint(1, 3)) <= len(turns):
        document = from_messages(chat(*turns[:count]))
        assert remembering.plan(document, False) == afresh.plan(document, False)
    assert len(laid_out[-2]) * 4 < len(laid_out[-1])


def test_a_cached_answer_follows_the_text_as_it_is_typed():
    cached, afresh = (load(ModelChoice("small", "cpu", cache_mb=mb)) for mb in (16, 0))
    turns = small_talk(50)
    respelt = [" " + turns[0].replace("the report", "the **report**"), *turns[1:]]
    for own in (turns[:47], turns[:48], turns, respelt, ["🎉 " + turns[0], *turns[1:]]):
        document, request = from_messages(chat(*own)), ResolveRequest(offsets="utf16")
        answer, expected = (
            resolve_answer("", cached.resolve(document), request),
            afresh.resolve(document),
        )
        assert msgspec.json.encode(answer) == msgspec.json.encode(
            resolve_answer("", expected, request)
        )
        assert answer.entities == describe_entities(expected.document, units="utf16")[0]
