"""TalkBank's CHAT and ELAN's annotation files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts.turns import (
    Dialogue,
    Importer,
    Input,
    Turn,
    clock,
    dialogue,
    joined_cues,
)

_MAIN_TIER = re.compile(r"^\*([^:\s]+):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
_BULLET = re.compile(r"\x15(\d{1,12})_\d+\x15")
_CODE = re.compile(
    r"\[[^\[\]]*\]|&[=*~+]\S*|&-?|\(\.+\)|\([\d:.]+\)|(?<!\S)0\S*(?<!\d)|(?<!\S)0(?!\S)|@\w[\w:]*"
    r"|(?<!\S)\+[^\w\s.?!]*|[<>()‡„⌈⌉⌊⌋↑↓ˈ]|(?<=\w):+(?=\w)"
)


def _utterance(tier: re.Match[str]) -> Turn:
    bullet = _BULLET.search(tier[2])
    words = _CODE.sub("", _BULLET.sub(" ", tier[2])).replace("_", " ").replace("+", " ").split()
    text = re.sub(r" (?=[.?!,])", "", " ".join(words))
    return Turn(
        tier[1],
        text if any(map(str.isalnum, text)) else "",
        bullet and clock(int(bullet[1]) / 1000),
    )


def _spoken_tiers(root: ElementTree.Element, wanted: str | None) -> list[ElementTree.Element]:
    tiers = [tier for tier in root.iter("TIER") if tier.find("*/ALIGNABLE_ANNOTATION") is not None]
    if wanted:
        return [
            t
            for t in tiers
            if wanted in (t.get("LINGUISTIC_TYPE_REF"), t.get("TIER_ID", "").partition("@")[0])
        ]
    tiers = [tier for tier in tiers if not tier.get("PARENT_REF")]
    owners = Counter(tier.get("PARTICIPANT") for tier in tiers if tier.get("PARTICIPANT"))
    if (
        max(owners.values(), default=0) > 1
        or len({t.get("LINGUISTIC_TYPE_REF") for t in tiers}) > 1
    ):
        listed = ", ".join(f"{t.get('TIER_ID')} ({t.get('LINGUISTIC_TYPE_REF')})" for t in tiers)
        raise FormatError(
            f"cannot tell which of the tiers {quoted(listed, 200)} hold speech. Name their tier or "
            "their type with --text-column"
        )
    return tiers


def _elan(source: Input) -> Iterator[Dialogue]:
    try:
        root = ElementTree.fromstring(source.text.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        line = error.position[0] if isinstance(error, ElementTree.ParseError) else 1
        raise FormatError(f"not valid XML: {str(error).partition(':')[0]}", line) from None
    # A slot without a time stands where it is listed.
    starts, latest = {}, 0
    for slot in root.iter("TIME_SLOT"):
        value = slot.get("TIME_VALUE", "")
        latest = starts[slot.get("TIME_SLOT_ID")] = (
            int(value) if value.isdecimal() and len(value) < 13 else latest
        )
    timed = [
        (
            starts.get(said.get("TIME_SLOT_REF1"), 0),
            tier.get("PARTICIPANT") or tier.get("TIER_ID"),
            said.findtext("ANNOTATION_VALUE") or "",
        )
        for tier in _spoken_tiers(root, source.columns.text)
        for said in tier.iter("ALIGNABLE_ANNOTATION")
    ]
    timed.sort(key=lambda annotation: annotation[0])
    yield dialogue(joined_cues(Turn(who, text, clock(at / 1000)) for at, who, text in timed))


CHA = Importer(
    lambda source: (
        source.filled[0].startswith(("@UTF8", "@Begin", "@Font", "@PID"))
        or bool(re.match(r"\*[A-Z0-9]{2,7}:\t", source.filled[0]))
    ),
    lambda source: [dialogue(map(_utterance, _MAIN_TIER.finditer(source.text)))],
)
ELAN = Importer(lambda source: "<ANNOTATION_DOCUMENT" in source.text[:1000], _elan)
