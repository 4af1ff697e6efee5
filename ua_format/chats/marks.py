"""Transcription marks: what a transcriber wrote down and nobody said.

Brackets also hold speech, as in "[the dog] bit him" and "Dear {name}", so a mark is known by its
words.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

# These are marks in round brackets too.
_SOUND = """(?:(?:laugh|cough|sigh|gasp|groan|grunt|sniff|snort|scoff|yawn|whisper|cheer|scream
    |shout|moan|stutter|stammer)(?:s|ing)?|(?:chuckl|giggl|sneez|mumbl|sniffl|inhal|exhal)(?:es?|ing)
    |sob(?:s|bing)?|laughter|applause|cries|crying|sings|claps|clapping|pause|silence
    |clear(?:s|ing)?[ _-](?:\\w{3,5}[ ])?throat|throat[ _-]?clear(?:ing)?|cross[ _-]?talk
    |inaudibl[ey]|unintelligible|indiscernible|indistinct(?:ly)?|unclear|overlapping)"""
_NOISE = f"""(?:{_SOUND}|disfmarker|(?:non)?vocalsound|gap|music|noises?|breath(?:es|ing|s)?|static
    |lip[ _-]?smack|blank_audio|sil|unk|spn|foreign|phonetic|overlap|chatter(?:ing)?|singing
    |sic|speaking[ ](?:in[ ])?[a-z]+|(?:slam|ring|beep|bark|creak|knock|click|honk)(?:s|ing)
    |slamming|buzz(?:es|ing)|beep|bleep)"""
_SUBJECT = r"(?!(?:the|an?|my|your)[ ])(?:[^\W\d_]{1,20}+[ _-]){0,3}?"
_QUALIFIER = r"(?:[ ](?:[a-z]{2,20}(?:ly|ing)|plays|starts|stops|continues|fades|out|[\d:.]{3,12}))"
_ANY = rf"[ ]?(?i:{_SUBJECT}{_NOISE}{_QUALIFIER}{{0,2}})[ ]?"
OPENERS = frozenset("[({<xy")
"""The characters that a mark can start with."""
_MARK = re.compile(
    rf"""\[{_ANY}\](?!\() | \{{{_ANY}\}} | <{_ANY}> | \(\((?:{_ANY}|[ ]?)\)\) | \(\.{{1,3}}\)
    | \([ ]?(?i:(?:(?:all|both|s?he|they|audience|long|short)[ ])?{_SOUND}{_QUALIFIER}?)[ ]?\)
    | xxx(?<!\Sxxx)(?![\w@/-]|\.\w) | yyy(?<!\Syyy)(?![\w@/-]|\.\w)
    # Switchboard's braces hold words that were said.
    | \{{[ACDEF][ ](?=[A-Za-z][A-Za-z ,.?!'’-]{{0,200}}+(\}}))""",
    re.VERBOSE,
)
_LONGEST = 210
_CANDIDATE = re.compile(r"[\[({<](?=[ (]?[\w.)])|xxx|yyy")


def marks_at(text: str, start: int) -> list[tuple[int, int]]:
    """The mark that starts here, if any, and then the brace that closes it, if it has one."""
    mark = _MARK.match(text, start)
    return [mark.span(), *[mark.span(1)] * bool(mark[1])] if mark else []


def find_marks(text: str) -> Iterator[tuple[int, int]]:
    """In order, and never overlapping."""
    end = 0
    for opener in _CANDIDATE.finditer(text):
        for start, stop in marks_at(text, opener.start()) if opener.start() >= end else ():
            yield start, (end := stop)


def without_marks(text: str) -> str:
    edges = [0, *(edge for mark in find_marks(text) for edge in mark), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def is_in_marks(text: str, start: int, end: int) -> bool:
    """Whether this stretch touches a mark, and holds no letter or digit outside one."""
    if end - start > _LONGEST:
        return False
    first = max(0, start - _LONGEST)
    near = [(first + a, first + b) for a, b in find_marks(text[first : end + _LONGEST])]
    edges = [start, *(edge for a, b in near if a < end and b > start for edge in (a, b)), end]
    rest = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    return len(edges) > 2 and not any(map(str.isalnum, rest))


def marked_words(words: Sequence[str]) -> set[int]:
    """Which of a corpus' own tokens are a mark, or a piece of one."""
    marks = list(find_marks(" ".join(words)))
    ends = list(accumulate(len(word) + 1 for word in words)) if marks else []
    return {
        word
        for start, end in marks
        for word in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)
        if start <= ends[word] - len(words[word]) - 1 and ends[word] - 1 <= end
    }
