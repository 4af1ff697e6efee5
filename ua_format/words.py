"""Splits chat text into sentences of words, as the corpora do, without Markdown or marks.

Code blocks, URLs, table rules and blobs end a sentence, so no mention can hold one. Every pattern
here takes time in proportion to the text, and a bounded amount of memory.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from dialcoref.ua_format.chats.marks import OPENERS, marks_at

Offsets = tuple[int, int]
"""Code points, end exclusive."""

_LONGEST = 1000
"""Characters in a word, or between two of a sentence. It also bounds each repeated group, since
`re` keeps a frame for every repetition."""

# Groups are made atomic with (?>…), as `(?:…)*+` matches wrongly in Debian 12's Python.
_LETTERS = rf"(?>(?:[^\W_]++|[\u0300-\u036f\u00ad]++){{1,{_LONGEST}}})"
_LINE_BREAK = r"\n\r\v\f\x85\u2028\u2029"
_LINE_START = rf"(?<![^{_LINE_BREAK}])[ \t]*+"
_EMOJI_TAIL = rf"(?>(?:[\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d[^\w\s]){{0,{_LONGEST}}})"
_TAGS = r"\U000e0020-\U000e007f"
_BLANK = rf"\x00-\t\x0e-\x20\x7f\xa0\u1680\u2000-\u200f\u202f\u205f\u3000\ufeff{_TAGS}"
_PATTERNS = {
    "barrier": "|".join(
        [
            r"```.*?```",
            rf"{_LINE_START}(?:```.*|~~~.*?(?:~~~|\Z))",
            # Quote, heading and list markers, then rules under headings and in tables.
            rf"{_LINE_START}(?>(?:>[ \t]*|(?:\#{{1,6}}|[-*+•]|\d{{1,3}}[.)]|\[[ xX]\])[ \t]+)"
            rf"{{1,{_LONGEST}}})",
            rf"{_LINE_START}[-=*_|:][-=*_|: \t]{{2,}}+(?![^{_LINE_BREAK}])",
            r"\]\((?>(?:[^()\s]|\([^()\s]{0,200}+\)){0,2000})(?: \"[^\"\n]{0,200}\")?\)",
            r"<(?:https?|mailto):[^<>\s]*+>",
            r"(?:(?i:https?|ftp)://|www\.)(?:[^\s<>\"]*[^\s<>\".,;:!?)*_'’”])?",
            r"</?(?:br|p|div|li|ul|ol|hr)\s?/?>",
            rf"\|++|[{_LINE_BREAK}](?:\s*[{_LINE_BREAK}])?",
        ]
    ),
    "code": r"`[^`\n]{1,200}+`",
    "mark": "|".join(
        [
            r"!?\[(?=[^\[\]\n]{0,300}+\]\()",
            r"(?<=\S)[*_]++|[*_]++(?=\S)|~~++|`++",
            r"\x1b\[[0-9;]{0,20}m",  # Colours in text copied from a terminal.
            r"</?(?:b|i|u|em|strong|code|sub|sup)>",
        ]
    ),
    # Else `re` would try every pattern at each of these, and hold the GIL all the while.
    "blanks": rf"[{_BLANK}]{{8,}}(?<!\x1b)|\x1b++(?!\[)",
    "abbreviation": r"(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Ltd|vs)\.|(?:[A-Za-z]\.){2,6}(?![a-z])",
    "word": (
        rf"{_LETTERS}(?>(?:(?:[_&@'’]|(?<=\d)[.,:/](?=\d)"
        rf"|\.(?=[a-z])(?!(?:i|it|he|she|we|they|you|the|this|that|and|but|so|can)\b)){_LETTERS})"
        rf"{{0,{_LONGEST}}})"
    ),
    "stop": r"[.!?…]++",
    "clitic": r"['’](?:s|m|d|re|ve|ll|em)\b",
    "symbol": rf"-{{2,}}|[^\s\x00-\x1f\x7f\u200b-\u200f\ufeff{_TAGS}]{_EMOJI_TAIL}",
}
_TOKEN = re.compile("|".join(f"(?P<{name}>{text})" for name, text in _PATTERNS.items()), re.DOTALL)
_CLITIC = re.compile(
    r"(?:n['’]t|['’](?:s|m|d|re|ve|ll)|(?<=^can)not|(?<=^gon|^wan)na|(?<=^got)ta)$", re.IGNORECASE
)
_WITHOUT_APOSTROPHE = {
    stem + ending: len(stem)
    for ending, stems in {
        "nt": "do does did ca wo is are was were have has had could would should ai",
        "m": "i",
        "s": "that what there he she",
        "re": "you they",
        "ve": "i you they we",
        "ll": "you they it",
    }.items()
    for stem in stems.split()
}
_CLOSERS = frozenset("\"'’”)]")
_LONGEST_CONTRACTION = 40


def _split_clitics(word: str, start: int) -> Iterator[Offsets]:
    cut = 0
    if len(word) <= _LONGEST_CONTRACTION:
        clitic = _CLITIC.search(word)
        cut = clitic.start() if clitic else _WITHOUT_APOSTROPHE.get(word.lower(), 0)
    if cut:
        yield from _split_clitics(word[:cut], start)
    yield start + cut, start + len(word)


def find_words(text: str) -> Iterator[tuple[Offsets, bool]]:
    """Each word, and whether it starts a sentence."""
    fresh, stopped_at, last_end = True, None, 0
    marks: list[Offsets] = []
    for token in _TOKEN.finditer(text):
        kind, (start, end) = token.lastgroup, token.span()
        while marks and marks[0][1] <= start:
            del marks[0]
        if not marks and text[start] in OPENERS:
            marks = marks_at(text, start)
        if marks and marks[0][0] <= start:
            kind = "mark"
        if kind == "barrier":
            fresh = True
        elif kind == "mark":
            stopped_at = end if stopped_at == start else stopped_at
        elif kind == "blanks" or end - start > _LONGEST:
            continue
        elif stopped_at == start and token[0] in _CLOSERS and start - last_end <= _LONGEST:
            yield (start, end), fresh
            fresh, stopped_at, last_end = False, end, end
        else:
            fresh = fresh or stopped_at is not None or start - last_end > _LONGEST
            if kind == "word":
                for word in _split_clitics(token[0], start):
                    yield word, fresh
                    fresh = False
            else:
                yield ((start + 1, end - 1) if kind == "code" else (start, end)), fresh
            # An ellipsis is a pause more often than an end.
            ends = kind == "stop" and (token[0] == "." or token[0][-1] in "!?")
            fresh, stopped_at, last_end = False, end if ends else None, end
