"""JSON Lines of chats, where a bad line is reported and the others go on."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from dialcoref.service.cli.console import complain, say
from dialcoref.ua_format.chats.logs import parse_messages
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.reading import STANDARD_INPUT

Read = TypeVar("Read")
_SAMPLE_LINES = 30


def _fields(line: bytes, number: int) -> dict[str, Any]:
    try:
        return jsonl.load([line.decode()], number)
    except UnicodeDecodeError:
        raise FormatError("this is not UTF-8 text") from None


def _has_speech(line: bytes, as_message: bool = False) -> bool:
    try:
        fields = _fields(line, 1)
        return any(message.text for message in parse_messages([fields] if as_message else fields))
    except FormatError:
        return False


class ChatLines:
    def __init__(self, file: Path | None, prompt: str = "") -> None:
        self.file = None if file is None or str(file) == "-" else file
        self.name = str(self.file or STANDARD_INPUT)
        if prompt and not self.file and sys.stdin.isatty():
            say(prompt)
        self.content = self.file.read_bytes() if self.file else sys.stdin.buffer.read()
        numbered = enumerate(self.content.splitlines(), 1)
        self.lines = [(number, line) for number, line in numbered if line.strip()]
        self.bad_lines = 0

    def holds_chats(self) -> bool:
        """Several, one a line. Bad lines do not hide that, even at the start."""
        sample = [line.strip() for _, line in self.lines[:_SAMPLE_LINES]]
        if len(sample) < 2 or sample[0].endswith((b"[", b"{")):
            return False
        opening_like_json = sum(line.startswith((b"{", b"[")) for line in sample)
        chats = sum(map(_has_speech, sample))
        messages = sum(_has_speech(line, as_message=True) for line in sample)
        return 2 * opening_like_json >= len(sample) and chats >= max(1, messages)

    def each(self, read: Callable[[int, dict[str, Any]], Read]) -> list[Read]:
        """`read` takes a line's number and fields, and may raise a `FormatError`."""
        if not self.lines:
            raise FormatError("the file is empty", file=self.name)
        if self.content.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise FormatError("this is UTF-16; save it as UTF-8", file=self.name)
        found = []
        for number, line in self.lines:
            try:
                found.append(read(number, _fields(line, number)))
            except FormatError as error:
                complain(FormatError(error.cause, number, self.name))
                self.bad_lines += 1
        return found
