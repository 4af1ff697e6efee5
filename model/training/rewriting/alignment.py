"""Turns a rewrite, which is free text, into the edits that would come closest to it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

from dialcoref.model.english import grammar
from dialcoref.model.english.lexicon import DEMONSTRATIVES, Form, form_of, plain
from dialcoref.model.english.terms import term_of
from dialcoref.model.rewriting.released import script
from dialcoref.model.rewriting.released.cues import Cues
from dialcoref.model.rewriting.released.script import FIRST_SPAN, INSERT, MISSING, STOP
from dialcoref.model.training.rewriting.pairs import UNKNOWN
from dialcoref.ua_format.document import Span
from dialcoref.ua_format.words import find_words

# CANARD and QReCC restore what was asked before, which other sets and users do not want.
_ASIDE = re.compile(
    r",? ?\b(?:besides|aside from|other than|in addition to|apart from)\b[^?]*", re.I
)
_POINTING = (Form.HE, Form.SHE, Form.IT, Form.THEY, Form.THIS, Form.THESE)
# Words that a rewrite changes for agreement or for its speaker, and that rules see to.
_ALIKE = {"are": "is", "am": "is", "were": "was", "have": "has", "do": "does", "an": "a"}
_ALIKE_IN_COPIES = dict.fromkeys(("i", "me", "we", "us"), "you") | dict.fromkeys(
    ("my", "our"), "your"
)


_DETERMINERS = grammar.POSSESSIVE_DETERMINERS | {"the", "a", "an"}
_LINKS = {link.lower(): link for link in script.LINKS}
_ELLIPSIS_OPENERS = {"what", "how", "about", "and"}


class Step(NamedTuple):
    choices: list[int]
    """All that are right, as the same words can stand in several places."""
    link: str
    article: str
    lower_case: bool | None = None


@dataclass(frozen=True)
class Site:
    gap: int
    replaced: int
    steps: list[Step]

    @property
    def action(self) -> int:
        return INSERT + self.replaced

    @property
    def has_words(self) -> bool:
        return self.steps[0].choices != [STOP]


@dataclass(frozen=True)
class Target:
    sites: list[Site]
    terms: set[str]
    """Those of the excerpt that the rewrite adds."""
    is_needy: bool
    is_exact: bool
    """The edits give nearly the rewrite. If not, other gaps may need edits too."""


def without_asides(turn: str, rewrite: str) -> str:
    """Empty if one opens the rewrite, since it is then unclear where it ends."""
    shorter = rewrite if _ASIDE.search(turn) else _ASIDE.sub("", rewrite)
    return shorter if len(shorter) > 1 else ""


def _is_pronoun(word: str) -> bool:
    return form_of([word]) in _POINTING or plain(word) in ("there", "one", "ones")


def _keys(words: Sequence[str]) -> list[str]:
    keys = []
    for index, word in enumerate(words):
        follows_pronoun = index > 0 and form_of(words[index - 1 : index]) != Form.NOMINAL
        full = follows_pronoun and grammar.spelled_out(word, words[index + 1 : index + 5])
        key = full or plain(word)
        keys.append(term_of(key) or _ALIKE.get(key, key))
    return keys


def _function_words(words: Sequence[str]) -> tuple[str, str]:
    lowered = [plain(word) for word in words]
    lowered = ["'s" if word == "'" else word for word in lowered]
    links = [word for word in lowered if word in script.LINKS]
    link = next((word for word in links if word != ","), "," * bool(links))
    link = _LINKS.get(" ".join(word for word in lowered if word not in _DETERMINERS), link)
    last = next((word for word in reversed(lowered) if not term_of(word) and word not in '"“'), "")
    if last == "the" or last in grammar.POSSESSIVE_DETERMINERS | DEMONSTRATIVES - {link}:
        return link, "the"
    return link, "a" * (last in ("a", "an"))


class _Aligner:
    def __init__(self, cues: Cues) -> None:
        self._cues, self._text = cues, cues.chat.document.words
        self.available = {cues.terms[w] for start, end in cues.spans for w in range(start, end)}
        self.available -= {""}
        self._by_words: dict[tuple[str, ...], list[int]] = {}
        keys = {word: self._key(self._text[word]) for word in cues.excerpt.words}
        for index, (start, end) in enumerate(cues.spans):
            words = tuple([keys[word] for word in range(start, end)])
            self._by_words.setdefault(words, []).append(index)
        self.unexplained = 0

    @staticmethod
    def _key(word: str) -> str:
        return term_of(word) or _ALIKE_IN_COPIES.get(
            plain(word), _ALIKE.get(plain(word), plain(word))
        )

    def _longest(self, keys: list[str], start: int, needed: int) -> tuple[Span, list[int]] | None:
        """The longest run of `keys` past `start` that holds `needed` and can be copied."""
        runs = (
            (first, end)
            for first in range(start, needed + 1)
            for end in range(needed + 1, min(len(keys), first + script.LONGEST_SPAN) + 1)
            if tuple(keys[first:end]) in self._by_words
        )
        run = max(runs, key=lambda run: run[1] - run[0], default=None)
        return (run, self._by_words[tuple(keys[run[0] : run[1]])]) if run else None

    def _step(self, before: Sequence[str], words: Sequence[str], spans: list[int]) -> Step:
        def is_exact(span: int) -> bool:
            start, end = self._cues.spans[span]
            return list(self._text[start + 1 : end]) == list(words[1:]) and (
                self._text[start] == words[0]
                or (self._opens_sentence(start) and self._text[start].lower() == words[0])
            )

        def has_same_ending(span: int) -> bool:
            return plain(self._text[self._cues.spans[span][1] - 1]) == plain(words[-1])

        spans = list(filter(is_exact, spans)) or list(filter(has_same_ending, spans)) or spans
        start = self._cues.spans[spans[-1]][0]
        is_open = self._opens_sentence(start) and self._text[start].istitle()
        choices = [span + FIRST_SPAN for span in spans]
        link, article = _function_words(before)
        if not article and link != "'s" and not has_same_ending(spans[-1]):
            article = "a" * (plain(self._text[start - 1]) in ("a", "an"))
        return Step(choices, link, article, words[0].islower() if is_open else None)

    def _opens_sentence(self, word: int) -> bool:
        return self._cues.chat.sentence_of(word).start == word

    def steps(self, words: Sequence[str], known: set[str], opens_sentence: bool) -> list[Step]:
        """Covers the terms of `words` that are not `known` with spans, from the left."""
        keys, steps, done = list(map(self._key, words)), list[Step](), 0
        for index, word in enumerate(words):
            if index < done or not (term := term_of(word)) or term in known:
                continue
            found = self._longest(keys, done, index) if len(steps) < script.MOST_PIECES else None
            if not found:
                self.unexplained += 1
                continue
            (first, end), spans = found
            step = self._step(words[done:first], words[first:end], spans)
            if step.link == "'s" and not steps:  # An owner who only spoke, or "What's".
                is_owned = bool(term_of(words[0]))
                step = step._replace(
                    link="" if is_owned else "is", article=step.article or "the" * is_owned
                )
            steps.append(step._replace(lower_case=None) if opens_sentence and not first else step)
            done = end
        rest = () if any(map(term_of, words[done:])) else words[done:]
        return [*steps, Step([STOP], *_function_words(rest))]

    def site(self, gap: int, old: Sequence[str], new: Sequence[str], opens: bool) -> Site | None:
        before = self.unexplained
        known = self._cues.asked - set(map(term_of, old))
        steps = self.steps(new, known, opens)
        pronouns = [index for index, word in enumerate(old) if _is_pronoun(word)]
        is_paraphrase = self.unexplained > before
        if UNKNOWN in new or (len(steps) == 1 and is_paraphrase and pronouns):
            steps, self.unexplained = [Step([MISSING], "", "")], before
        elif len(steps) == 1:
            self.unexplained += sum(map(bool, map(term_of, old)))
            (_, link, article, _), lowered = steps[0], [plain(word) for word in old]
            serves = link == "it" or (article == "the" and len(old) == 1 and pronouns)
            serves = serves or bool(old and link and set(lowered) <= _ELLIPSIS_OPENERS)
            is_all = len(new) == len(f"{link} {article}".split())
            if is_paraphrase or not (serves and is_all) or lowered == ["it"]:
                return None
        if old and (is_paraphrase or len(old) > script.MOST_REPLACED) and UNKNOWN not in new:
            self.unexplained += len(old) > 2
            gap, old = (gap + pronouns[-1], old[:1]) if pronouns else (gap + len(old), ())
        if not self._cues.allowed[gap, min(INSERT + len(old), script.ACTIONS - 1)]:
            self.unexplained += 2
            return None
        return Site(gap, len(old), steps)


def _onto_pronoun(sites: list[Site], dropped: list[int], turn: Sequence[str]) -> list[Site]:
    """ "its size" to "the size of Oslo" is taught as "Oslo's size"."""
    inserted = [site for site in sites if site.has_words and not site.replaced]
    if len(dropped) != 1 or len(inserted) != 1:
        return sites
    first, *middle, last = inserted[0].steps + inserted[0].steps[-1:] * (
        len(inserted[0].steps) == 1
    )
    link = "'s" * (plain(turn[dropped[0]]) in grammar.POSSESSIVE_DETERMINERS)
    steps = [first._replace(link=""), *middle, last._replace(link=link, article="")]
    others = [site for site in sites if site is not inserted[0] and site.gap != dropped[0]]
    return [*others, replace(inserted[0], gap=dropped[0], replaced=1, steps=steps)]


def align(cues: Cues, rewrite: str) -> Target:
    turn = cues.chat.document.words[cues.excerpt.turn.start : cues.excerpt.turn.stop]
    found = list(find_words(rewrite))
    wanted = [rewrite[start:end] for (start, end), _ in found]
    aligner, sites, dropped = _Aligner(cues), [], []
    had, wants = _keys(turn), _keys(wanted)
    changed = next(
        (n for n, pair in enumerate(zip(had, wants, strict=False)) if len({*pair}) > 1), 0
    )
    if had[changed] == "that" and wants[changed : changed + 1] == ["it"]:
        had[changed] = "this"  # Else "that true" to "it true that …" would keep the wrong word.
    opcodes = SequenceMatcher(None, had, wants, autojunk=False).get_opcodes()
    for kind, start, end, new_start, new_end in opcodes:
        old, new = list(turn[start:end]), wanted[new_start:new_end]
        while old and old[-1] in ".?!,":
            old.pop()
        if kind == "equal":
            continue
        site = aligner.site(start, old, new, bool(new) and found[new_start][1])
        sites += [site] if site else []
        if not (site and site.has_words):
            personal = (Form.HE, Form.SHE, Form.IT, Form.THEY)
            dropped += [start + n for n, word in enumerate(old) if form_of([word]) in personal]
    sites = [
        site for site in _onto_pronoun(sites, dropped, turn) if cues.allowed[site.gap, site.action]
    ]
    is_needy = any(site.has_words for site in sites)
    terms = set(map(term_of, wanted)) & aligner.available - cues.asked
    is_exact = aligner.unexplained <= is_needy and (is_needy or not dropped)
    return Target(sites if is_needy else [], terms, is_needy, is_exact)
