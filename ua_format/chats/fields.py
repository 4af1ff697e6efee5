"""The fields of a dictionary or of an SDK's object, read alike."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from dialcoref.ua_format.errors import FormatError

PLAIN = (str, bytes, int, float, list, tuple, type(None))
"""Values that have no fields."""
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_TELLING_CHARACTERS = 100


class MessageError(FormatError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"`{field}`: {cause}")
        self.field = field


def get(holder: Any, key: str) -> Any:
    value = holder.get(key) if isinstance(holder, Mapping) else getattr(holder, key, None)
    return value.value if isinstance(value, Enum) else value


def first(holder: Any, keys: Iterable[str]) -> tuple[str, Any]:
    """The first of these keys that has a value, with that value."""
    return next(((k, v) for k in keys if (v := get(holder, k)) is not None), ("", None))


def filled(holder: Any) -> set[str]:
    """The keys that have a value."""
    fields = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    return {str(key) for key, value in fields.items() if value is not None}


def words_of(label: str) -> list[str]:
    """`toolCall`, `tool-call` and `TOOL_CALL` have the same."""
    return [word.lower() for word in _WORD.findall(label[:_TELLING_CHARACTERS])]
