"""Readers for the public sets of rewrites, each in its makers' layout."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

from dialcoref.model.training.rewriter.labels import Said

Chats = Iterator[tuple[str, list[Said]]]

_USER, _ASSISTANT = "user", "assistant"


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def _exchanges(rows: Iterable[tuple[str, str | None, str | None]]) -> list[Said]:
    """From each question with its rewrite and its answer."""
    turns: list[Said] = []
    for question, rewrite, answer in rows:
        turns.append((_USER, question, rewrite))
        if answer:
            turns.append((_ASSISTANT, answer, None))
    return turns


def _opened_by_its_rewrite(turns: list[Said]) -> list[Said]:
    """CANARD's first questions lean on an article's title, which no chat has."""
    speaker, question, rewrite = turns[0]
    return [(speaker, rewrite or question, None), *turns[1:]]


def _canard(path: Path) -> Chats:
    for id, group in groupby(_json(path), lambda row: row["QuAC_dialog_id"]):
        rows = list(group)
        answers = [*rows[-1]["History"][3::2], None]
        asked = ((r["Question"], r["Rewrite"], a) for r, a in zip(rows, answers, strict=False))
        yield id, _opened_by_its_rewrite(_exchanges(asked))


def _canard_questions(path: Path) -> Chats:
    questions, rewrites = (
        [line.split("\t", 1) for line in file.read_text(encoding="utf-8").splitlines()]
        for file in (path, path.with_name(path.name.replace("question", "rewrite")))
    )
    chats: dict[str, list[Said]] = defaultdict(list)
    for (id, question), (_, rewrite) in zip(questions, rewrites, strict=True):
        chats[id.partition("#")[0]].append((_USER, question, rewrite))
    for id, turns in chats.items():
        yield id, _opened_by_its_rewrite(turns)


def _qrecc(path: Path) -> Chats:
    for row in _json(path):
        said = row["NewContext"]
        earlier = zip(said[::2], [None] * len(said), said[1::2], strict=False)
        last = row["Question"] if said else row["Truth_rewrite"], row["Truth_rewrite"], None
        yield f"{row['Conversation_source']}-{row['Conversation_no']}", _exchanges([*earlier, last])


def _qrecc_lines(path: Path) -> Chats:
    for number, row in enumerate(_json_lines(path), 1):
        lines = (
            line.removeprefix("Q: ").partition(" A: ") for line in row["conversation"].split("\n")
        )
        earlier = [(question, None, answer) for question, _, answer in lines if question]
        yield f"{path.stem}-{number}", _exchanges([*earlier, (row["question"], row["label"], None)])


def _alexa(path: Path) -> Chats:
    for number, dialogue in enumerate(_json(path)):
        turns = dialogue["dialogue"]
        found = (turn.get("reformulation") or {} for turn in turns)
        rewrites = {own.get("base_utt_idx"): own.get("reformulated_utt") for own in found}
        speakers = (_USER if turn["turn"] == "driver" else _ASSISTANT for turn in turns)
        said = enumerate(zip(speakers, turns, strict=True))
        yield (
            f"{path.stem}-{number}",
            [(who, turn["data"]["utterance"], rewrites.get(n)) for n, (who, turn) in said],
        )


def _gecor(path: Path) -> Chats:
    for dialogue in _json(path):
        random, rows = Random(dialogue["dialogue_id"]), []
        for turn in dialogue["dial"]:
            user = turn["usr"]
            wordings = [user[f"transcript_with_{kind}"] for kind in ("ellipsis", "coreference")]
            said = random.choice([text for text in wordings if text] or [user["transcript"]])
            rows.append((said, user["transcript_complete"], turn["sys"]["sent"]))
        yield str(dialogue["dialogue_id"]), _exchanges(rows)


def _ikat(path: Path) -> Chats:
    for topic in _json(path):
        rows = (
            (t.get("utterance") or t["user_utterance"], t["resolved_utterance"], t["response"])
            for t in topic.get("turns") or topic["responses"]
        )
        yield f"{path.stem}-{topic['number']}", _exchanges(rows)


def _mtrag(path: Path) -> Chats:
    def texts(row: Any) -> list[str]:
        return [text.strip() for text in row["text"].split("|user|:")[1:]]

    rewritten = _json_lines(path.with_name(path.name.replace("questions", "rewrite")))
    rewrites = {row["_id"]: texts(row)[0] for row in rewritten}
    for id, rows in groupby(_json_lines(path), lambda row: row["_id"].partition("<")[0]):
        longest: list[str] = max(map(texts, rows), key=len)
        asked = enumerate(longest, 1)
        yield id, [(_USER, text, rewrites.get(f"{id}<::>{number}")) for number, text in asked]


def _cread(path: Path) -> Chats:
    for id, dialogue in _json(path)["dialogs"].items():
        turns = dialogue["turns"]
        speakers = [_USER if turn["number"] % 2 else _ASSISTANT for turn in turns]
        said = zip(speakers, turns, strict=True)
        yield id, [(who, t["utterance"], t.get("rewritten_utterance")) for who, t in said]


def _search_sessions(path: Path) -> Chats:
    for id, group in groupby(_json_lines(path), lambda row: row["topic_number"]):
        rows = list(group)
        rewrites = {len(row["input"]): row["target"] for row in rows}
        asked = enumerate(max(rows, key=lambda row: len(row["input"]))["input"], 1)
        yield id, [(_USER, text, rewrites.get(number)) for number, text in asked]


def _cast(path: Path, rewrite: str = "manual_rewritten_utterance") -> Chats:
    for topic in _json(path):
        rows = ((t["raw_utterance"], t[rewrite], t.get("passage")) for t in topic["turn"])
        yield str(topic["number"]), _exchanges(rows)


READERS: dict[str, Callable[[Path], Chats]] = {
    "canard": _canard,
    "canard-questions": _canard_questions,
    "qrecc": _qrecc,
    "qrecc-lines": _qrecc_lines,
    "alexa": _alexa,
    "gecor": _gecor,
    "ikat": _ikat,
    "mtrag": _mtrag,
    "cread": _cread,
    "search-sessions": _search_sessions,
    "cast": _cast,
    "cast-automatic": lambda path: _cast(path, "automatic_rewritten_utterance"),
}
