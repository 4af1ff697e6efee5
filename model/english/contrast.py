"""Whether two noun phrases say outright that they are different things."""

from __future__ import annotations

from functools import lru_cache

from dialcoref.model.english.lexicon import FUNCTION_WORDS

_OPPOSED = """old,older,previous,original,former new,newer,current,revised,updated
    first,1st second,2nd third,3rd fourth,4th fifth,5th
    first last
    previous,last next
    earlier later
    draft final
    big,bigger,large,larger small,smaller,little
    long,longer short,shorter
    cheap,cheaper expensive
    left right
    upper,top lower,bottom
    front back,rear
    inner,internal,indoor outer,external,outdoor
    north south east west
    public private
    personal work,business
    paid unpaid
    morning afternoon evening
    daily weekly monthly yearly,annual
    spring summer autumn winter
    monday tuesday wednesday thursday friday saturday sunday
    january february march april may june july august september october november december
    red orange yellow green blue purple pink brown black white grey,gray"""
_SIDES = [
    {word: side for side, words in enumerate(line.split()) for word in words.split(",")}
    for line in _OPPOSED.splitlines()
]
_LONGEST_WORDS, _TELLING_LETTERS = 6, 20


def _is_label(word: str) -> bool:
    return word[0].isupper() or word[0].isdecimal()


@lru_cache(maxsize=1 << 12)
def _contrast(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    mine, theirs = ([word.lower() for word in words] for words in (one, other))
    # Only a last word tells names apart: "Senator Reed" may well be "Tom Reed".
    if mine[-1] != theirs[-1]:
        if mine[:-1] != theirs[:-1] or not (_is_label(one[-1]) and _is_label(other[-1])):
            return False
        short, long = sorted((mine[-1], theirs[-1]), key=len)
        # "Uncle Tom" may be "Uncle Tommy", but "room 1" is not "room 12".
        return short[0].isdecimal() or not long.startswith(short.rstrip("."))
    for sides in _SIDES:
        own, others = ({sides[w] for w in words[:-1] if w in sides} for words in (mine, theirs))
        if own and others and own.isdisjoint(others):
            return True
    return False


def telling_words(words: tuple[str, ...]) -> tuple[str, ...]:
    """Empty if the phrase is too short or too long to contrast with another."""
    if not 1 < len(words) <= _LONGEST_WORDS:
        return ()
    kept = [w for w in words if w[:1].isalnum() and w.lower() not in FUNCTION_WORDS]
    return tuple([word[:_TELLING_LETTERS] for word in kept]) if len(kept) > 1 else ()


def contrast(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Of two `telling_words`: they end in other names or numbers, or have opposed modifiers."""
    return bool(one and other) and _contrast(one, other)
