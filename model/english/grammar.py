"""What must change around a pronoun when a name takes its place."""

from __future__ import annotations

from collections.abc import Sequence

from dialcoref.model.english.lexicon import plain

PREPOSITIONS = frozenset("of in for to on at with about from by as than during after".split())
MODIFIER_OPENERS = PREPOSITIONS | set("near under behind that which who whose where".split())
POSSESSIVE_DETERMINERS = frozenset("my your our his her its their".split())
_CLITICS = {"re": "are", "ve": "have", "ll": "will"}
_ADVERBS = frozenset("already also always just never not now often only really still ever".split())
# Participles that follow "has" far more often than "is", whatever comes next.
_ONLY_AFTER_HAS = frozenset("been got gotten had become come arrived happened won begun".split())
_PARTICIPLES = frozenset(
    """taken given made done seen written eaten broken chosen driven forgotten spoken stolen shown
    known thrown bought brought built caught found heard held kept left lost met paid put read run
    said sent sold spent taught told thought gone grown drawn worn""".split()
)
_OBJECT_OPENERS = POSSESSIVE_DETERMINERS | set(
    "a an the this that these those some no two three many me you him us them it".split()
)
_IRREGULAR_PLURALS = frozenset(
    """people children men women police feet teeth mice geese cattle sheep fish deer data bacteria
    fungi cacti criteria staff folk both""".split()
)
_SINGULAR_AUXILIARY = {"are": "is", "were": "was", "have": "has", "do": "does"}
_PRESENT_VERBS = frozenset(
    """accept allow charge close come deliver get give go keep know like live look make need offer
    open own pay provide require run say seem sell send serve ship
    stay take use want work""".split()
)


def spelled_out(clitic: str, following: Sequence[str]) -> str | None:
    """`'s`, `'re`, `'ve`, `'ll` or `'d` after a pronoun, as a word. None for anything else."""
    ending = plain(clitic).removeprefix("'")
    if ending not in ("s", "d"):
        return _CLITICS.get(ending)
    verb, after, *_ = [plain(word) for word in following if plain(word) not in _ADVERBS] + ["", ""]
    is_participle = verb in _PARTICIPLES or (verb.endswith("ed") and not verb.endswith("eed"))
    if ending == "d":
        return "had" if is_participle or verb in _ONLY_AFTER_HAS or verb == "better" else "would"
    takes_object = after in _OBJECT_OPENERS and verb not in ("called", "named", "considered")
    return "has" if verb in _ONLY_AFTER_HAS or (is_participle and takes_object) else "is"


def is_plural(name: str) -> bool:
    """Errs towards the plural, which leaves a verb as it was typed."""
    words = name.lower().split()
    end = next((n for n, word in enumerate(words) if n and word in PREPOSITIONS), len(words))
    # Any word before a preposition counts, since the head may not be the last: "pans made of tin".
    return any(
        word in _IRREGULAR_PLURALS
        or word == "and"
        or (word.endswith("s") and not word.endswith(("ss", "us", "is", "'s")))
        for word in words[:end]
    )


def singular_auxiliary(word: str) -> str | None:
    singular = _SINGULAR_AUXILIARY.get(word.lower())
    return singular and (singular.capitalize() if word[0].isupper() else singular)


def singular_verb(word: str) -> str | None:
    if word in _PRESENT_VERBS:
        return word + ("es" if word == "go" else "s")
    return singular_auxiliary(word)


def possessive(name: str, plural: bool) -> str:
    return name + ("'" if plural and name.endswith("s") else "'s")


def ends_in_a_plural(name: str) -> bool:
    """As "the Ravens" and "Venus flytraps" do, but not "Paris" or "James"."""
    first, last = name.split()[0], name.split()[-1]
    return is_plural(last) and (last.islower() or first.lower() == "the")
