"""Any JSON, by the paths of its text and its speaker, such as `call.lines[].said`.

The innermost list on the speaker's path holds the turns, and any list around that the dialogues.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from os.path import commonprefix
from typing import Any

from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts.json_items import pick
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn, oldest_first

NAME = "json-paths"

_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[\]]+)")
_KEY = re.compile(r"[^.\[\]']{1,60}")
_DEEPEST, _SAMPLE = 10, 200
_SPEAKER_KEY = re.compile(
    r"speak|spk|who|author|sender|user|participant|person|character|caller|talker|role|nick|name"
    r"|channel",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"(?:\b|_|(?<=[a-z])(?=[A-Z]))"
    r"(?i:id|type|kind|lang(?:uage)?|status|label|tags?|act|sentiment|emotion|time|date|url)$"
)
_NAME = re.compile(r"[^\W\d][\w .'-]{0,30}(?<![.?!])")
_TIME_KEYS = "time timestamp timestamp_ms created_at createdAt date start_time start ts".split()

_Place = tuple[int, ...]
"""The index in each list on the way to a value."""


def _paths(values: list[Any], path: str = "", depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """Each path that leads to strings or numbers, with some of them."""
    if leaves := [value for value in values if isinstance(value, str | int)]:
        yield path, leaves
    if depth == _DEEPEST:
        return
    if items := [item for value in values if isinstance(value, list) for item in value[:_SAMPLE]]:
        yield from _paths(items, f"{path}[]", depth + 1)
    fields: dict[str, list[Any]] = {}
    for value in values[:_SAMPLE]:
        for key, field in value.items() if isinstance(value, dict) else ():
            if _KEY.fullmatch(key):
                fields.setdefault(key, []).append(field)
    for key, own in list(fields.items())[:_SAMPLE]:
        yield from _paths(own, f"{path}.{key}" if path else key, depth + 1)


def _wordiest(paths: dict[str, list[Any]]) -> str | None:
    def letters(path: str) -> int:
        texts = [value for value in paths[path] if isinstance(value, str)]
        return sum(
            sum(map(str.isalpha, text[:_SAMPLE])) * (1 + 9 * (" " in text)) for text in texts
        )

    def rank(path: str) -> tuple[bool, bool, int]:
        return not _SPEAKER_KEY.search(path.rpartition(".")[2]), len(paths[path]) > 1, letters(path)

    listed = (path for path in paths if "[]" in path and not _BOOKKEEPING.search(path))
    return max(filter(letters, listed), key=rank, default=None)


def _speaker_among(paths: dict[str, list[Any]], text: str | None) -> str | None:
    def is_named(path: str) -> bool:
        return bool(_SPEAKER_KEY.search(path.rpartition("[]")[2]))

    def holds_names(path: str) -> bool:
        values = paths[path]
        are_names = all(isinstance(value, str) and _NAME.fullmatch(value) for value in values)
        return are_names and len(set(values)) > 1 and not _BOOKKEEPING.search(path)

    near = [
        p
        for p in paths
        if "[]" in p and p != text and (text or "").startswith(p.rpartition("[]")[0])
    ]
    likely = [path for path in near if is_named(path) or holds_names(path)]
    return max(likely, key=lambda p: (p.count("[]"), is_named(p), holds_names(p)), default=None)


def likely_speaker(turns: list[Any]) -> str | None:
    """The path of a field of these turns that seems to say who speaks."""
    paths = dict(_paths([turns]))
    own = {path: values for path, values in paths.items() if path.count("[]") == 1}
    return _speaker_among(own, _wordiest(own))


def advice(value: Any) -> str | None:
    """How this JSON might be read. None if it has no list of texts."""
    paths = dict(_paths([value]))
    if not (text := _wordiest(paths)):
        return None
    speaker = _speaker_among(paths, text)
    options = f"--text-column {text!r} --speaker-column {repr(speaker) if speaker else 'PATH'}"
    return f"Name the text and the speaker by path, as in {options}"


def _steps(path: str) -> list[str | int]:
    return [int(index) if index else key for index, key in _STEP.findall(path.removeprefix("$"))]


def _walk(
    value: Any, steps: Sequence[str | int], place: _Place = (), holder: Any = None
) -> Iterator[tuple[_Place, Any, Any]]:
    """Each value on the path with its place and its object. A list is entered unasked."""
    step, rest = steps[0] if steps else None, steps[1:]
    if len(place) > _DEEPEST:
        return
    if isinstance(step, int):
        if isinstance(value, list) and step < len(value):
            yield from _walk(value[step], rest, place, holder)
    elif isinstance(value, list) or (step == "*" and isinstance(value, dict)):
        items, left = (value, steps) if isinstance(value, list) else (value.values(), rest)
        for index, item in enumerate(items):
            yield from _walk(item, left, (*place, index), holder)
    elif not steps:
        if isinstance(value, str | int | float):
            yield place, value, holder
    elif isinstance(value, dict) and step in value:
        yield from _walk(value[step], rest, place, value)


def _found(value: Any, path: str, near: str = "") -> tuple[str, list[tuple[_Place, Any, Any]]]:
    """The whole path and its values. A path's last keys will do, where they fit only one."""
    steps = _steps(path)[: _DEEPEST + 1]
    if ("[" in path or "*" in path or not near) and (found := list(_walk(value, steps))):
        return path, found
    keys = [step for step in steps if isinstance(step, str)]
    fitting = [
        whole for whole, _ in _paths([value]) if keys and _steps(whole)[-len(keys) :] == keys
    ]
    shared = {whole: (len(commonprefix([whole, near])), -whole.count("[]")) for whole in fitting}
    nearest = max(shared.values(), default=None)
    best = [whole for whole in fitting if shared[whole] == nearest]
    if len(best) > 1:
        raise FormatError(
            f"{quoted(path)} may be {' or '.join(map(repr, best[:3]))}; give all of it"
        )
    if best:
        return best[0], list(_walk(value, [*_steps(best[0])[: -len(keys)], *steps]))
    if found := list(_walk(value, steps)):
        return path, found
    raise FormatError(f"nothing is at {quoted(path, 120)}. {advice(value) or 'It holds no text'}")


def _read(source: Input) -> Iterator[Dialogue]:
    speaker_path, text_path = source.columns
    if source.json is None:
        raise FormatError("this is not valid JSON", 1)
    if not text_path:
        raise FormatError(f"--text-column is missing. {advice(source.json) or 'It holds no text'}")
    whole, texts = _found(source.json, text_path)
    named = _found(source.json, speaker_path, whole)[1] if speaker_path else []
    names = {place: str(name) for place, name, _ in named}
    depth = len(next(iter(names or [place for place, _, _ in texts] or [()])))
    if names and (len(names) < len(named) or not any(p[:depth] in names for p, _, _ in texts)):
        raise FormatError(
            f"{quoted(speaker_path or '', 120)} is not in the list that holds the text"
        )
    for _, own in groupby(texts, lambda text: text[0][: max(depth - 1, 0)]):
        turns = []
        for place, group in groupby(own, lambda text: text[0][:depth]):
            pieces = list(group)
            time = pick(pieces[0][2] or {}, _TIME_KEYS)
            text = " ".join(str(piece) for _, piece, _ in pieces)
            turns.append(
                Turn(
                    names.get(place),
                    text,
                    str(time) if isinstance(time, str | int | float) else None,
                )
            )
        yield Dialogue(oldest_first(turns), has_roles=_steps(speaker_path or "")[-1:] == ["role"])


def _has_the_text(source: Input) -> bool:
    """The options may be meant for the tables of the same folder."""
    with suppress(FormatError):
        return bool(
            source.json and source.columns.text and _found(source.json, source.columns.text)
        )
    return False


BY_PATH = Importer(_has_the_text, _read)
