"""Which words before a colon name a speaker, and which only look as if they did."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable

from dialcoref.ua_format.corpora.stamps import STAMP

LONGEST_NAME_WORDS = 5
# Runs of spaces are possessive: shared out with the name, a long one would take minutes.
_LABEL = re.compile(
    rf"(?:(?P<time>{STAMP})(?:[ \t]+[-–—|])?[ \t]++)?(?:\*\*)?"
    r"(?P<name>(?![-*+>{\"]|#\D|\d+[.)] )[^:：{|\t]{0,60}?)(?:\*\*)?"
    rf"(?:[ \t]++(?P<time_after>{STAMP}))?(?:\*\*)?[ \t]*+"
    r"(?:(?<!\d):|:(?!\d)|：)(?!//|\\)(?:\*\*(?=\s|$))?[ \t]*"
    rf"(?:(?P<time_within>(?=[\[(]){STAMP})[ \t]*)?"
)
_HEADER = re.compile(
    r"""(?:(?:meeting|recording|file|audio|interview|start|end)\ )?
    (?:title|date|time|name|id|length)
    |location|place|venue|duration|subject|topic|participants|attendees|present|speakers|file|source
    |project|language|agenda|meeting|recorded(?:\ on|\ by)?|transcri(?:pt|ber|bed\ by)|url|created
    |exported|model|channel|description|keywords|summary""",
    re.IGNORECASE | re.VERBOSE,
)
_ASIDE = re.compile(
    r"""(?:(?:important|final|quick|side|pro|key)\ )?(?:notes?|tips?|points?)|n\.?b\.?|p\.?s\.?
    |warning|caution|important|edit|update|hint|reminder|disclaimer|summary|conclusion|tl;dr|todo
    |for\ example|examples?|e\.g\.|explanation|usage|input|output|results?|reason|pros|cons|error
    |ingredients|instructions|sources?|references|subject|re|price|link
    |(?:step|option|example|method|phase|day|week|part|tip|case|level)\ \d+""",
    re.IGNORECASE | re.VERBOSE,
)
_CLAUSE_WORDS = frozenset(
    """i we you it he she they here there this these is are was were be have has me one try see
    said says told following follows like so but if then please here's it's that's""".split()
)
_PEOPLE = frozenset({"user", "you", "me", "human"})
_BOTS = frozenset("assistant chatgpt gpt claude gemini copilot bard ai bot chatbot".split())
UNSPOKEN = frozenset({"system", "developer", "tool"})
_PARTICLES = frozenset("van von de der da di la le bin al el of the".split())


def label(text: str) -> re.Match[str] | None:
    match = _LABEL.match(text.replace("\xa0", " "))
    return match if match and len(match["name"].split()) <= LONGEST_NAME_WORDS else None


def is_header(name: str) -> bool:
    return bool(_HEADER.fullmatch(name.strip()))


def may_be_name(name: str) -> bool:
    """False for "Note" and for "Here are three options"."""
    words = name.lower().split()
    is_clause = len(words) > 1 and not name.istitle() and not _CLAUSE_WORDS.isdisjoint(words)
    return not (is_clause or _ASIDE.fullmatch(name.strip()))


def is_name(text: str) -> bool:
    """Stricter, for a name that has no colon to mark it."""
    words = re.sub(r"\([^()]*\)", "", text).split()
    words = [word for word in words[:-1] if word not in _PARTICLES] + words[-1:]
    is_capitalised = len(words) == 1 or all(not word[0].islower() for word in words)
    is_short = 0 < len(words) < LONGEST_NAME_WORDS and any(map(str.isalpha, text))
    return (
        is_short
        and is_capitalised
        and text[-1] not in ".?!,;"
        and text[0].isalnum()
        and may_be_name(text)
    )


def is_chatbot_paste(names: Iterable[str]) -> bool:
    lowered = {name.lower() for name in names}
    return not (lowered.isdisjoint(_PEOPLE) or lowered.isdisjoint(_BOTS))


def speakers_among(names: Collection[str]) -> set[str]:
    """From the name of each label in a transcript. An answer of a chatbot is full of others."""
    found = {name for name in names if may_be_name(name)}
    if not is_chatbot_paste(found):
        return found
    counts, roles = Counter(names), _PEOPLE | _BOTS | UNSPOKEN
    return {name for name in found if name.lower() in roles or counts[name] > 1}


def count_turns(lines: Iterable[str]) -> int:
    """How many of these lines would open a turn of a transcript."""
    names = (match["name"] for match in map(label, lines) if match)
    return sum(may_be_name(name) and not is_header(name) for name in names)
