"""Makes annotated chats in which alike mentions are different things, and others the same one."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random

from dialcoref.model.training.patterns import filled
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.reading import parse_document

_SPEAKERS = (("user", "assistant"), ("user", "assistant"), ("A", "B"), ("Customer", "Agent"))
_PERSON = re.compile(r"\b(?:(I|[Mm]y|me|mine)|[Yy]our?)\b")
_OPENS_A_SENTENCE = re.compile(r"((?:^|[.?!] )\{+)([a-z])")


def _line(speakers: tuple[str, str], role: str, text: str) -> str:
    """Every "I" and "you" is marked too, so that patterns need not."""
    own = int(role != "U")
    text = _PERSON.sub(lambda m: f"[{m[0]}|speaker{own if m[1] else 1 - own}]", text)
    text = text.replace("[", "{").replace("]", "}")
    return f"{speakers[own]}: {_OPENS_A_SENTENCE.sub(lambda m: m[1] + m[2].upper(), text)}\n"


def generate(path: Path) -> Iterator[Document]:
    """The same chats on every run."""
    settings, random = tomllib.loads(path.read_text(encoding="utf-8")), Random(0)
    for number in range(settings["chats"]):
        pattern = settings["patterns"][number % len(settings["patterns"])]
        speakers = random.choice(_SPEAKERS)
        lines = (_line(speakers, *line) for line in filled(pattern, settings["pools"], random))
        header = f"# newdoc id = {path.stem}-{number}\n# entities = inline\n"
        yield parse_document(header + "".join(lines), "transcript")
