"""What the importers of JSON share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Turn


def objects(value: Any) -> list[dict[str, Any]]:
    """A list of objects, or a lone object as one."""
    items = value if isinstance(value, list) else [value]
    return items if items and all(isinstance(item, dict) for item in items) else []


def first_in(holder: Any, key: str) -> dict[str, Any]:
    """The object that a field holds, or the first of those that it lists. Else an empty one."""
    value = holder.get(key) if isinstance(holder, dict) else None
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, dict) else {}


def pick(item: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def moment(seconds: Any) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(float(seconds), UTC).isoformat(timespec="seconds")


@contextmanager
def expecting(layout: str) -> Iterator[None]:
    """Within it, an importer takes each field to be as its layout has it."""
    try:
        yield
    except FormatError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, OSError) as error:
        is_missing = isinstance(error, KeyError)
        cause = f"the field {error} is missing" if is_missing else "a field is not as expected"
        raise FormatError(f"this is not a whole {layout}: {cause}") from None


def _checked(turn: Turn) -> Turn:
    if not all(isinstance(field, str | None) for field in turn) or turn.text is None:
        raise TypeError
    return turn


def checked(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """With all their turns read, and with ids that differ, as titles need not."""
    seen: Counter[str] = Counter()
    for turns, id, has_roles in dialogues:
        if id not in (None, ""):
            seen[name := str(id)] += 1
            id = name if seen[name] == 1 else f"{name} ({seen[name]})"
        yield Dialogue(list(map(_checked, turns)), id, has_roles)


def importer(
    layout: str,
    fits: Callable[[dict[str, Any]], object],
    read: Callable[[list[Any]], Iterable[Dialogue]],
) -> Importer:
    """`fits` judges the file's first object, and `read` gets them all."""

    def recognises(source: Input) -> bool:
        return any(map(fits, objects(source.json)[:1]))

    def dialogues(source: Input) -> list[Dialogue]:
        with expecting(layout):
            if not recognises(source):
                raise ValueError
            return list(checked(read(objects(source.json))))

    return Importer(recognises, dialogues)
