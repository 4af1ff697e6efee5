"""The line that opens each document in brat's text. It has what the text cannot hold itself.

brat counts code points and INCEpTION counts UTF-16 units. They agree only where no character takes
two units, so each such character is written as a box, and listed here.
"""

from __future__ import annotations

import re
from typing import NamedTuple, Self

_BOX = "\u25a1"
_BOXED = re.compile(f"[{_BOX}\U00010000-\U0010ffff]")
_POINT = r"U\+(?:25A1|(?:[1-9A-F]|10)[0-9A-F]{4})"
_HEADING = re.compile(rf"# (\[tokenised\] )?(?:\[((?:{_POINT} ?)++)\] )?(.*)")


def boxed(text: str) -> str:
    return _BOXED.sub(_BOX, text)


class Heading(NamedTuple):
    id: str
    is_tokenised: bool
    """Spaces alone divide its words."""
    characters: str
    """What its boxes stand for, in order."""

    @classmethod
    def of(cls, id: str, is_tokenised: bool, text: str) -> Self:
        return cls(id, is_tokenised, "".join(_BOXED.findall(text)))

    @classmethod
    def parse(cls, line: str) -> Self | None:
        if not (match := _HEADING.fullmatch(line.strip())):
            return None
        characters = (chr(int(point, 16)) for point in (match[2] or "").split("U+")[1:])
        heading = cls(match[3], bool(match[1]), "".join(characters))
        count = heading.id.count(_BOX)
        return cls(heading.unboxed(heading.id), heading.is_tokenised, heading.characters[count:])

    def line(self) -> str:
        points = " ".join(f"U+{ord(c):04X}" for c in [*_BOXED.findall(self.id), *self.characters])
        tags = filter(None, ["tokenised" * self.is_tokenised, points])
        return f"# {''.join(f'[{tag}] ' for tag in tags)}{boxed(self.id)}"

    def unboxed(self, text: str) -> str:
        characters = iter(self.characters)
        return re.sub(_BOX, lambda _: next(characters, _BOX), text)
