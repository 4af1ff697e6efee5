"""Closed word classes, and the keys by which mentions are compared with names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum


class Form(IntEnum):
    """What kind of expression a mention is. Trained models depend on the values."""

    NOMINAL = 0
    I = 1  # noqa: E741
    WE = 2
    YOU = 3
    HE = 4
    SHE = 5
    IT = 6
    THEY = 7
    THIS = 8
    THESE = 9
    OTHER_PRONOUN = 10


_FORMS = {
    word: form
    for form, words in {
        Form.I: "i me my mine myself im",
        Form.WE: "we us our ours ourselves 's",
        Form.YOU: "you your yours yourself yourselves u ur ya ye thou thee thy thine y'all",
        Form.HE: "he him his himself",
        Form.SHE: "she her hers herself",
        Form.IT: "it its itself",
        Form.THEY: "they them their theirs themselves 'em em",
        Form.THIS: "this that",
        Form.THESE: "these those",
        Form.OTHER_PRONOUN: "here there one what which who where",
    }.items()
    for word in words.split()
}
ARTICLES = frozenset({"a", "an", "the"})
_ROLES = frozenset(
    """user assistant agent bot ai human model system customer client support speaker host guest
    interviewer caller operator doctor patient teacher student manager dr mr mrs ms""".split()
)
FORMS_OF_ADDRESS = _ROLES | frozenset(
    """mum mom mummy mommy mother dad daddy father son sis bro grandma grandpa auntie uncle sir
    madam ma'am miss boss chief captain coach doc professor officer honey darling dear love babe
    sweetie mate buddy dude man pal friend lord lady king queen majesty""".split()
)
_NOT_IN_KEYS = ARTICLES | {"s"}
_LETTERS_OR_DIGITS = re.compile(r"[^\W_]+")
DEMONSTRATIVES = frozenset({"this", "that", "these", "those"})
FUNCTION_WORDS = (
    ARTICLES
    | _FORMS.keys()
    | frozenset(
        ["of", "in", "on", "to", "for", "with", "and", "or", "at", "by", "from", "is", "are", "s"]
    )
    | frozenset(["some", "any", "all", "no", "uh", "um"])
)


def plain(word: str) -> str:
    return word.replace("’", "'").lower()


def form_of(words: Sequence[str]) -> Form:
    if len(words) != 1 or words[0] == "US":
        return Form.NOMINAL
    if words[0] in ("Ill", "Ive"):  # CODI-CRAC's "I'll" and "I've"
        return Form.I
    return _FORMS.get(plain(words[0]), Form.NOMINAL)


def name_key(words: Sequence[str]) -> str:
    """`The King's` and `king` have the same key."""
    parts = _LETTERS_OR_DIGITS.findall(" ".join(words).lower())
    return " ".join([part for part in parts if part not in _NOT_IN_KEYS])


def speaker_keys(name: str) -> list[str]:
    """How a speaker may be called: in full, then by first or last name. Never by a pronoun."""
    full = name_key([re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)])
    keys = [full, name_key([name]), full.partition(" ")[0], full.rpartition(" ")[2]]
    return [
        key
        for key in dict.fromkeys(keys)
        if len(key) > 1 and not key.isdecimal() and key not in FUNCTION_WORDS
    ]


def own_name_keys(name: str) -> list[str]:
    """Of `speaker_keys`, the full name and the first. None for a label such as `Agent 2`."""
    words = name.split()
    if not all(
        word.isalpha() and word[0].isupper() and word.lower() not in _ROLES for word in words
    ):
        return []
    return [name_key(words), name_key(words[:1])]
