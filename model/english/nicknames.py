"""Whether two given names may be one person's."""

from __future__ import annotations

import re

# Only the short forms that spelling does not give away.
_FAMILIES = [
    frozenset(family.split("/"))
    for family in """
    alexander/alexandra/sandy/sasha ann/anna/anne/nancy anthony/tony barbara/babs charles/chuck
    catherine/katherine/kathryn/kate/katie/kitty dorothy/dot/dolly edward/ted/teddy/ned
    eleanor/helen/ellie/nell elizabeth/betty/betsy/bess/libby/lisa francis/francisco/frank/paco
    henry/harold/harry/hank/hal jacob/jake james/jim/jimmy/jamie john/jack jose/joseph/joe/pepe
    laurence/lawrence/larry margaret/maggie/meg/peggy mary/molly/polly michael/mike/mikey/mick
    nicholas/nicola/nicole/nick/nicky/nikki rebecca/becky richard/rick/ricky/dick
    robert/bob/bobby sara/sarah/sally stephen/steven/steve susan/sue/suzy theodore/ted/teddy
    thomas/tom/tommy victoria/vicky william/bill/billy zachary/zack
    """.split()
]
_ENDING = re.compile(r"(?<=..)(?:ie|ey|[eiy])$")


def _stem(name: str) -> str:
    """`benny` gives `ben`."""
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", name))


def may_be_one_name(one: str, other: str) -> bool:
    """Both are single words in lower case."""
    short, long = sorted((one, other), key=len)
    if _stem(short) == _stem(long) or any({short, long} <= family for family in _FAMILIES):
        return True
    stem = _stem(short)
    return len(short) < len(long) and (long.startswith(stem) or (len(stem) > 2 and stem in long))
