"""ELAN's annotation files and Praat's TextGrids, in which speech is on some of the tiers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Timed, in_time_order


def _kinds(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})s?(?![a-z])", re.IGNORECASE)


_SPEECH = _kinds(
    """tx txt text orth? orthography orthographic transcript transcription utt utterance speech
    sentence phrase ipu word"""
)
_NOT_SPEECH = _kinds(
    """ref id segnum ft translation gloss gls ge mb morph morpheme pos phone phoneme phon phonetic
    ipa syllable tone break note comment gesture gaze noise event pause act tag"""
)
_SINGLE_WORDS = _kinds("word")
_IDENTIFIER = re.compile(r"\S*\d\S*")
_PAUSES = ("sp", "sil", "spn", "#", "<p:>", "_", "+")
# Praat's long and short texts hold the same strings and numbers, with or without labels.
_PRAAT_VALUE = re.compile(
    r'(?P<text>(?>(?:"[^"]*+"){1,1000}))|!.*|\[\d*\]'
    r"|(?<![\w.])(?P<number>-?\d{1,9}(?:\.\d*)?(?:[eE]-?\d\d?)?)(?![\w.])"
)
_LISTED_TIERS, _DEEPEST = 30, 30


class _Tier(NamedTuple):
    name: str
    said: list[Timed]
    owner: str | None = None
    type: str = ""
    ancestors: tuple[str, ...] = ()

    @property
    def speaker(self) -> str | None:
        """Its owner, else its name less what says which kind of tier it is."""
        if self.owner or "@" in self.name:
            return self.owner or self.name.partition("@")[2]
        return _NOT_SPEECH.sub("", _SPEECH.sub("", self.name)).strip(" -_.:()") or None

    def may_be_speech(self, parents: set[str]) -> bool:
        """A tier of ids holds only the times for those that depend on it."""
        name = self.name.partition("@")[0]
        if self.name in parents and all(_IDENTIFIER.fullmatch(said.text) for said in self.said):
            return False
        return not _NOT_SPEECH.search(name if _SPEECH.search(name) else f"{name} {self.type}")

    def answers_to(self, wanted: str) -> bool:
        kinds = _SPEECH.findall(self.name)
        return wanted in (self.name, self.type, self.name.partition("@")[0], *kinds)


def _without_dependents(tiers: list[_Tier]) -> list[_Tier]:
    names = {tier.name for tier in tiers}
    return [tier for tier in tiers if names.isdisjoint(tier.ancestors)]


def _guessed(tiers: list[_Tier]) -> list[_Tier]:
    """Empty unless each speaker has one likely tier, and these are alike but not parallel."""
    parents = {name for tier in tiers for name in tier.ancestors}
    likely = _without_dependents([tier for tier in tiers if tier.may_be_speech(parents)])
    whole = {
        tier.speaker
        for tier in likely
        if _SPEECH.search(tier.name) and not _SINGLE_WORDS.search(tier.name)
    }
    likely = [t for t in likely if t.speaker not in whole or not _SINGLE_WORDS.search(t.name)]
    spans = Counter(said[:2] for tier in likely for said in set(tier.said))
    are_parallel = (
        len(likely) > 1 and 2 * len(spans) <= spans.total() and not all(t.owner for t in likely)
    )
    are_alike = len({(tier.type, bool(_SPEECH.search(tier.name))) for tier in likely}) == 1
    is_one_each = len({tier.speaker for tier in likely}) == len(likely)
    return likely if are_alike and is_one_each and not are_parallel else []


def _dialogue(tiers: Iterable[_Tier], wanted: str | None) -> list[Dialogue]:
    filled = [tier for tier in tiers if tier.said]
    if not wanted:
        chosen, cause = _guessed(filled), "cannot tell which of the tiers {} hold speech"
    else:
        names = [name.strip() for name in wanted.split(",")]
        chosen = [tier for tier in filled if tier.name == wanted] or _without_dependents(
            [tier for tier in filled if any(map(tier.answers_to, names))]
        )
        cause = "--text-column names none of the tiers {}"
    if filled and not chosen:
        listed = ", ".join(quoted(tier.name, 80) for tier in filled[:_LISTED_TIERS])
        raise FormatError(
            f"{cause.format(listed)}. Name them with --text-column, with commas between them"
        )
    spoken: list[Timed] = []
    for tier in chosen:
        speaker = tier.speaker
        spoken += [said._replace(speaker=speaker) for said in tier.said]
    return [Dialogue(in_time_order(spoken))]


def _elan_times(root: ElementTree.Element) -> dict[str | None, float]:
    """A slot without a time stands where it is listed."""
    times, latest = {}, 0.0
    for slot in root.iter("TIME_SLOT"):
        value = slot.get("TIME_VALUE", "")
        latest = int(value) / 1000 if value.isdecimal() and len(value) < 13 else latest
        times[slot.get("TIME_SLOT_ID")] = latest
    return times


def _elan_tiers(root: ElementTree.Element) -> Iterator[_Tier]:
    times, tiers = _elan_times(root), {tier.get("TIER_ID", ""): tier for tier in root.iter("TIER")}
    by_id = {said.get("ANNOTATION_ID"): said for said in root.iterfind("TIER/ANNOTATION/*")}

    def timed(said: ElementTree.Element) -> Timed:
        """A referring annotation has the time of the one that it refers to."""
        *_, aligned = _chain(said, "ANNOTATION_REF", by_id)
        start, end = (times.get(aligned.get(f"TIME_SLOT_REF{n}"), 0.0) for n in (1, 2))
        return Timed(start, end, None, (said.findtext("ANNOTATION_VALUE") or "").strip())

    for name, tier in tiers.items():
        lineage = list(_chain(tier, "PARENT_REF", tiers))
        yield _Tier(
            name,
            [said for said in map(timed, tier.iterfind("ANNOTATION/*")) if said.text],
            next(filter(None, (own.get("PARTICIPANT") for own in lineage)), None),
            tier.get("LINGUISTIC_TYPE_REF", ""),
            tuple(own.get("TIER_ID", "") for own in lineage[1:]),
        )


def _chain(
    element: ElementTree.Element, link: str, by_id: Mapping[Any, ElementTree.Element]
) -> Iterator[ElementTree.Element]:
    """It and what it depends on. A damaged file may have a cycle."""
    for _ in range(_DEEPEST):
        yield element
        if (id := element.get(link)) is None or id not in by_id:
            return
        element = by_id[id]


def _elan(source: Input) -> list[Dialogue]:
    try:
        root = ElementTree.fromstring(source.text.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        line = error.position[0] if isinstance(error, ElementTree.ParseError) else 1
        raise FormatError(f"not valid XML: {str(error).partition(':')[0]}", line) from None
    return _dialogue(_elan_tiers(root), source.columns.text)


def _praat_tiers(text: str) -> Iterator[_Tier]:
    values = (match for match in _PRAAT_VALUE.finditer(text) if match.lastgroup)

    def take(kind: str) -> str:
        match = next(values, None)
        if match is None or match.lastgroup != kind:
            line = text.count("\n", 0, match.start() if match else len(text)) + 1
            raise FormatError(f"this is not a whole TextGrid: a {kind} is missing", line)
        return match[kind][1:-1].replace('""', '"') if kind == "text" else match[kind]

    def number() -> float:
        return float(take("number"))

    for kind in ("text", "text", "number", "number"):
        take(kind)
    for _ in range(int(number())):
        has_intervals, name = take("text") == "IntervalTier", take("text")
        (_, _, size), said = (number(), number(), number()), []
        for _ in range(int(size)):
            start, end = number(), number() if has_intervals else None
            if (label := take("text").strip()) and end is not None and label not in _PAUSES:
                said.append(Timed(start, end, None, label))
        yield _Tier(name, said)
    if extra := next(values, None):
        line = text.count("\n", 0, extra.start()) + 1
        raise FormatError("the TextGrid holds more than its sizes say", line)


ELAN = Importer(lambda source: "<ANNOTATION_DOCUMENT" in source.text[:1000], _elan)
TEXTGRID = Importer(
    lambda source: '"ooTextFile' in source.filled[0] and '"TextGrid"' in source.text[:200],
    lambda source: _dialogue(_praat_tiers(source.text), source.columns.text),
)
