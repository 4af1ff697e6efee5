"""A teacher's labels for turns that have none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.generator import Generator
from dialcoref.model.training.rewriter.labels import LabelledTurn, Situation

_SURE_OF_KIND, _SURE_OF_REWRITE = 0.7, 0.3


def taught(teacher: Generator, situation: Situation) -> Iterator[Situation]:
    """With only the turns that the teacher is fairly sure of, if there are any."""
    turns = []
    for turn in situation.turns:
        work = teacher.write(Chat.of([*situation.history, turn.message], situation.context))
        rewrite = work.result(0, 0)
        if not work.kinds or work.kinds[work.kind] < _SURE_OF_KIND:
            continue
        is_written = rewrite.changed and rewrite.confidence >= _SURE_OF_REWRITE
        if is_written or work.kind != "follow_up":
            turns.append(LabelledTurn(turn.message, rewrite.text, work.kind))
    if turns:
        yield replace(situation, turns=tuple(turns))
