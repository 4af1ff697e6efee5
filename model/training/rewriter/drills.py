"""Makes chats from patterns and pools of words, for kinds of turn that public sets lack."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from dialcoref.model.training.patterns import Lines, capitalised, filled

_ORDINALS = "first second third fourth fifth".split()
_NUMERALS = "1st 2nd 3rd 4th 5th".split()
_LIST_STYLES = (
    "{number}. {item}",
    "{number}. **{item}**: {remark}",
    "{number}. **{item}** - {remark}",
    "{number}) {item} - {remark}",
    "- {item}",
    "- **{item}**: {remark}",
    "* {item} ({aside})",
    "### {number}. {item}\\n{remark}",
    "**{item}**\\n{remark}",
)


def _shown(items: list[str], words: dict[str, Any], random: Random) -> str:
    opening = random.choice(words["openings"])
    if random.random() < 0.2:
        return f"{opening} {', '.join(items[:-1])} {random.choice(['and', 'or'])} {items[-1]}."
    if random.random() < 0.12:
        return " ".join([opening, *(f"{number}. {item}" for number, item in enumerate(items, 1))])
    style, remarks = random.choice(_LIST_STYLES), random.sample(words["remarks"], len(items))
    rows = [
        style.format(
            number=number,
            item=capitalised(item.removeprefix("the ")),
            remark=remark,
            aside=remark.lower().removesuffix("."),
        )
        for number, (item, remark) in enumerate(zip(items, remarks, strict=True), 1)
    ]
    return "\\n".join([opening, "", *rows, "", random.choice(words["closings"])])


def _pointer(index: int, count: int, noun: str, random: Random) -> str:
    ordinal, number = _ORDINALS[index], index + 1
    wordings = [f"the {ordinal} one"] * 4 + [f"the {ordinal} {noun}", f"the {ordinal} option"]
    wordings += [f"the {ordinal}", f"the {_NUMERALS[index]} one", f"number {number}"]
    wordings += [f"option {number}", f"#{number}"]
    if number == count:
        wordings += ["the last one"] * 4 + ["the last", f"the last {noun}", "the final one"]
    if count == 2:
        wordings += [("the former", "the latter")[index]] * 5
    return random.choice(wordings)


def _list_chat(words: dict[str, Any], random: Random) -> Lines:
    request, noun, pool = random.choice(words["topics"]).split("/")
    items = random.sample(pool.split(", "), random.choice((2, 3, 3, 3, 4, 5)))
    lines = [("U", request), ("A", _shown(items, words, random))]
    first, second = random.sample(range(len(items)), 2)
    one, other = (f"[{_pointer(n, len(items), noun, random)}>{items[n]}]" for n in (first, second))
    question = random.choice(words["questions"])
    slots = {"one": one, "other": other, "name": items[first], "noun": noun}
    slots["two"] = f"[the first two>{items[0]} and {items[1]}]"
    slots["last_two"] = f"[the last two>{items[-2]} and {items[-1]}]"
    lines.append(("U", capitalised(question.format(**slots))))
    if "{other}" not in question and "two}" not in question and random.random() < 0.5:
        named = {"one": f"[it>{items[first]}]", "other": other}
        later = random.choice([q for q in words["questions"][:30] if "{other}" not in q])
        follow_up = later.format(one=random.choice(list(named.values())))
        lines += [("A", random.choice(words["remarks"])), ("U", capitalised(follow_up))]
    return lines


def generate(path: Path) -> Iterator[tuple[str, Lines]]:
    """The same chats on every run."""
    settings, random = tomllib.loads(path.read_text(encoding="utf-8")), Random(0)
    for number in range(settings["chats"]):
        if "lists" in settings:
            lines = _list_chat(settings["lists"], random)
        else:
            pattern = settings["patterns"][number % len(settings["patterns"])]
            lines = filled(pattern, settings["pools"], random)
        yield f"{path.stem}-{number}", lines
