"""NIST's STM, with a line for each segment, and CTM, with one for each word."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts.turns import Dialogue, Importer, Input, Timed, in_time_order

_SECONDS = r"(?:\d{1,7}(?:\.\d*)?|\.\d+)"
_RECORDING = r"(?P<file>[^\s:]+)\s+(?P<channel>\w{1,2}|(?i:ch(?:annel)?_?\d|<?NA>?))\s+"
_TIMES = rf"(?P<start>{_SECONDS})\s+(?P<second>{_SECONDS})"
_STM = re.compile(rf"{_RECORDING}(?P<speaker>\S+)\s+{_TIMES}(?:\s+<[^<>\s]*>)?(?:\s+(?P<text>.*))?")
_CTM = re.compile(
    rf"{_RECORDING}{_TIMES}\s+(?P<text>\S+)"
    r"(?:\s+(?:-?[\d.]+(?:e-?\d+)?|<?NA>?)(?:\s+(?P<type>\S+)(?:\s+(?P<speaker>\S+))?)?)?"
)
_ALTERNATIVES = re.compile(r"\{ ([^{}/]*+)/[^{}]*\}")
# Regions that are not scored, noises, pronunciation variants, and brackets on optional words.
_UNSPOKEN = re.compile(
    r"(?i:ignore_time_segment_in_scoring)|<[^<>\s]*>|\[[^\[\]\s]*\]|\{[^{}\s]*\}"
    r"|(?<![^\s(])%[^\W\d]+|(?<=\w)\(\d\)|[()]|(?<!\S)@(?!\S)"
)
_NOT_WORDS = ("non-lex", "misc", "noscore")
_SAMPLE_LINES = 20


def _rows(source: Input) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, source.lines), 1)
    return ((number, line) for number, line in lines if line and not line.startswith(";;"))


def _importer(name: str, row: re.Pattern[str], fields: str) -> Importer:
    def recognises(source: Input) -> bool:
        sample = [line for _, (_, line) in zip(range(_SAMPLE_LINES), _rows(source), strict=False)]
        matches = [match for match in map(row.fullmatch, sample) if match]
        is_plausible = any("." in m["start"] + m["second"] for m in matches)
        has_words = any(any(map(str.isalpha, _said(match))) for match in matches)
        is_named = source.suffix == f".{name}"
        return 2 * len(matches) > len(sample) and (is_named or (is_plausible and has_words))

    def read(source: Input) -> Iterator[Dialogue]:
        files: dict[str, list[Timed]] = {}
        for number, line in _rows(source):
            if not (match := row.fullmatch(line)):
                raise FormatError(f"expected `{fields}`, not {quoted(line)}", number)
            start, second = float(match["start"]), float(match["second"])
            speaker = (
                match["speaker"]
                if match["speaker"] not in (None, "NA", "<NA>")
                else match["channel"]
            )
            end = start + second if row is _CTM else second
            files.setdefault(match["file"], []).append(Timed(start, end, speaker, _said(match)))
        for file, said in files.items():
            # One channel may hold any number of voices.
            if row is _CTM and len({word.speaker for word in said}) == 1:
                said = [word._replace(speaker=None) for word in said]
            yield Dialogue(in_time_order(said), file)

    return Importer(recognises, read)


def _said(row: re.Match[str]) -> str:
    if row.groupdict().get("type") in _NOT_WORDS:
        return ""
    return _UNSPOKEN.sub("", _ALTERNATIVES.sub(r"\1", row["text"] or ""))


STM = _importer("stm", _STM, "file channel speaker start end text")
CTM = _importer("ctm", _CTM, "file channel start duration word")
