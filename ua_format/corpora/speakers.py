"""Which words before a colon name a speaker, and which only look as if they did."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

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
    |listen|look|remember
    |(?:step|option|example|method|phase|day|week|part|tip|case|level|chapter|section|figure|table
    |act|scene)\ \d+""",
    re.IGNORECASE | re.VERBOSE,
)
_CLAUSE_WORDS = frozenset(
    """i we you it he she they here there this these is are was were be have has me one try see
    said says told following follows like so but if then please here's it's that's""".split()
)
_PEOPLE = frozenset({"user", "you", "me", "human"})
BOT = (
    r"(?i:(?:ai )?assistant|(?:chat ?)?gpt|claude|gemini|copilot|bard|grok|deepseek|perplexity"
    r"|llama|mistral|(?:meta )?ai|(?:chat)?bot)(?:[ -]?\d[\w.-]{0,12})?"
)
_BOT = re.compile(BOT)
_GREETING = (
    r"(?i:(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks?|ok|okay|so|well|yes|yeah|no"
    r"|sure|bye|please|sorry|let's|u[hm])\b)"
)
# A short reply, an item of a list, or the heading of a scene.
_NO_NAME = re.compile(rf"{_GREETING}(?: (?i:you|all|everyone))?$|\d+[.)] |(?:INT|EXT)\.")
_SPEECH = re.compile(
    rf"^\W*{_GREETING}|^(?:I|We|You|He|She|It|They)\b"
    r"|\b(?:I(?= [a-z]|['’])|you|we|me|my|he|she|it|they|is|are|was|were)\b|[.?!…][\"'”’)]?$"
)
_TITLE_LINES, _TITLE_WORDS = 10, 14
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
    is_cut = (name.startswith("[") and "]" not in name) or (" (" in name and ")" not in name)
    return not (is_clause or is_cut or _ASIDE.fullmatch(name.strip()))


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
        and not _NO_NAME.match(text)
    )


def is_bot(name: str) -> bool:
    return bool(_BOT.fullmatch(name))


def is_role(name: str) -> bool:
    return name.lower() in _PEOPLE | UNSPOKEN or is_bot(name)


def user_among(names: Iterable[str]) -> str | None:
    return next((name for name in names if name.lower() in _PEOPLE), None)


def is_chatbot_paste(names: Iterable[str]) -> bool:
    distinct = set(names)
    return any(map(is_bot, distinct)) and user_among(distinct) is not None


def speakers_among(labels: Mapping[int, re.Match[str]], opens_with_text: bool) -> dict[int, str]:
    """By line, the names of the labels that open a turn. A chatbot's answer is full of others."""
    names = {n: match["name"].strip() for n, match in labels.items()}
    # A mail has one subject, and the subject of a study speaks again and again.
    subject = ("subject",) if sum(name.lower() == "subject" for name in names.values()) > 1 else ()
    names = {n: name for n, name in names.items() if may_be_name(name) or name.lower() in subject}
    first = next((n for n, name in names.items() if not is_header(name)), None)
    if first is None:
        return {}
    recurring = {name for n, name in names.items() if n > first}
    names = {n: name for n, name in names.items() if n >= first or name in recurring}
    roles = {n: name for n, name in names.items() if is_role(name)}
    bots = [n for n, name in roles.items() if is_bot(name)]
    if not bots:
        return names
    # An answer that compares chatbots sets their names in bold.
    is_bold = "**" in labels[min(roles)][0]
    if is_chatbot_paste(roles.values()) or (opens_with_text and first == bots[0]):
        names = roles
    plain = {name for n, name in names.items() if "**" not in labels[n][0]}
    return names if is_bold else {n: name for n, name in names.items() if name in plain}


def title_length(lines: Sequence[str]) -> int:
    """How many of the lines above the first turn are a title or a header, which nobody said."""
    others = 0
    for number, (above, line) in enumerate(zip(["", *lines], lines, strict=False)):
        field = label(line)
        if line.startswith("#") or (field and is_header(field["name"])):
            continue
        is_value = is_header(above.rpartition(" ")[2].rstrip(":")) and "," in line
        is_long = len(line.split()) > _TITLE_WORDS or (
            line[0].islower() and " " in line and not field
        )
        others += 1
        if others >= _TITLE_LINES or (not is_value and (is_long or _SPEECH.search(line))):
            return number
    return len(lines)


def count_turns(lines: Iterable[str]) -> int:
    """How many of these lines would open a turn of a transcript."""
    names = (match["name"] for match in map(label, lines) if match)
    return sum(may_be_name(name) and not is_header(name) for name in names)
