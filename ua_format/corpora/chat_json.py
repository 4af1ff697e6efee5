"""One dialogue as a JSON file: a list of messages, or an object like a line of JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from dialcoref.ua_format.corpora import base, jsonl
from dialcoref.ua_format.document import Document, Source

NAME = "json"
EXTENSIONS: tuple[str, ...] = (".json",)

extras = jsonl.extras


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    block = list(lines)
    if any(map(base.content, block)):
        yield block


def parse(lines: Sequence[str], first_line: int) -> Document:
    return jsonl.parse(lines, first_line, NAME)


def render(document: Document) -> str:
    return json.dumps(jsonl.as_dialogue(document), ensure_ascii=False, indent=2) + "\n"


def rewrite(document: Document, source: Source) -> str:
    return render(document).replace("\n", base.line_ending(source.lines))


def with_id(lines: Sequence[str], id: str) -> list[str]:
    return (json.dumps(jsonl.renamed(lines, id), ensure_ascii=False, indent=2) + "\n").splitlines(
        True
    )
