"""WebAnno TSV 3, as INCEpTION exports it, with its coreference layers.

A row is a token, or with an id such as `1-3.1` a part of one. After its offsets and its text, each
layer of the header has a column for each feature.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.transcripts import standoff
from dialcoref.ua_format.transcripts.brat import from_utf16
from dialcoref.ua_format.transcripts.standoff import Arc, Mark, plain, relation_of
from dialcoref.ua_format.transcripts.standoff_text import Text, check_length
from dialcoref.ua_format.transcripts.turns import Importer, Input
from dialcoref.ua_format.words import Offsets

_FORMAT = "#FORMAT=WebAnno TSV 3"
_LAYER = re.compile(r"#T_(SP|CH|RL)=([^|]*)\|?(.*)")
_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,9})-(\d{1,9})\t")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"t": "\t", "n": "\n", "r": "\r"}
_STACKED = re.compile(r"(?:\\.|[^|\\])++")
_NUMBERED = re.compile(r"(.*?)(?:\[(\d+)(?:_(\d+))?\])?", re.DOTALL)
_OF_COREFERENCE = re.compile("coref|anaph|mention|markable|referent", re.IGNORECASE)
_BUILT_IN = "de.tudarmstadt."
_FIRST_FEATURE = 3


class _Layer(NamedTuple):
    kind: str
    name: str
    features: list[str]
    column: int

    @property
    def base(self) -> str:
        """The layer whose spans a relation joins."""
        return self.features[-1].removeprefix("BT_") if self.kind == "RL" else ""

    @property
    def is_of_coreference(self) -> bool:
        return bool(_OF_COREFERENCE.search(self.name.rpartition(".")[2]))


class _Row(NamedTuple):
    offsets: Offsets
    cells: list[str]
    line: int

    def stack(self, layer: _Layer) -> Iterator[tuple[str, ...]]:
        """Each annotation of the layer on this row, as its value for each feature."""
        cells = self.cells[layer.column : layer.column + len(layer.features)]
        if cells[0] == "_":
            return
        stacks = [_STACKED.findall(cell) for cell in cells]
        for rank in range(len(stacks[0])):
            yield tuple(stack[rank] if rank < len(stack) else "*" for stack in stacks)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)


def _numbered(value: str) -> tuple[str, str, str]:
    """`name[1_2]` as its three parts. A number that is missing is 0, and `*` is no name."""
    match = _NUMBERED.fullmatch(value)
    assert match
    return "" if match[1] == "*" else _unescaped(match[1]), match[2] or "0", match[3] or "0"


def _layers(lines: Sequence[str]) -> list[_Layer]:
    layers, column = [], _FIRST_FEATURE
    for match in filter(None, map(_LAYER.match, lines)):
        layers.append(_Layer(match[1], match[2].strip(), match[3].strip().split("|"), column))
        column += len(layers[-1].features)
    return layers


class _Body:
    """Puts the text together from its sentences. The file lacks what stood between them."""

    def __init__(self, width: int) -> None:
        self._width, self._sentences = width, list[str]()
        self._said: list[str] = []
        self._start = self._position = self._end_in_file = 0
        self._token: Offsets = 0, 0
        self._token_in_file, self._in_token = 0, from_utf16("")
        self._words: list[list[Offsets]] = []
        self.rows: list[_Row] = []

    def add(self, line: str, number: int) -> None:
        if line.startswith("#Text="):
            self._said.append(_unescaped(line.removeprefix("#Text=")))
        elif row := _ROW.match(line):
            cells, start, end = line.split("\t"), int(row[2]), int(row[3])
            if len(cells) < self._width:
                raise FormatError(f"the header asks for {self._width} cells in a row", number)
            if self._said:
                self._open_sentence(is_apart=start != self._end_in_file)
            offsets = self._part(start, end) if row[1] else self._word(cells[2], start, end, number)
            self.rows.append(_Row(offsets, cells, number))
        elif line.strip() and not line.startswith("#"):
            raise FormatError(f"expected a row of WebAnno TSV, found {quoted(line)}", number)

    def _open_sentence(self, is_apart: bool) -> None:
        self._start += len(self._sentences[-1]) if self._sentences else 0
        self._sentences.append(" " * (is_apart and bool(self._sentences)) + "\n".join(self._said))
        self._said, self._position = [], 0
        self._words.append([])

    def _word(self, cell: str, start: int, end: int, line: int) -> Offsets:
        """It is looked for, as tools that write the format count their offsets in several ways."""
        word = _unescaped(cell)
        at = self._sentences[-1].find(word, self._position) if self._sentences and word else -1
        if at < 0:
            raise FormatError(f"the token {quoted(word)} is not in the #Text line above it", line)
        self._position, self._end_in_file = at + len(word), end
        self._token = self._start + at, self._start + self._position
        self._token_in_file, self._in_token = start, from_utf16(word)
        self._words[-1].append(self._token)
        return self._token

    def _part(self, start: int, end: int) -> Offsets:
        inside = (self._in_token(max(0, at - self._token_in_file)) for at in (start, end))
        first, last = (min(self._token[1], self._token[0] + at) for at in inside)
        return first, last

    def text(self, marks: Sequence[Mark]) -> Text:
        """A token is divided where an annotation begins or ends in it."""
        cuts = sorted({at for mark in marks for at in mark.pieces[0]}, reverse=True)

        def divided(start: int, end: int) -> Iterator[Offsets]:
            inside = []
            while cuts and cuts[-1] < end:
                inside.append(cuts.pop())
            return pairwise([start, *(cut for cut in inside if cut > start), end])

        words = [[part for word in own for part in divided(*word)] for own in self._words if own]
        return Text("".join(self._sentences), words)


class _Spans:
    """The annotations of one layer of spans or chains."""

    def __init__(self, layer: _Layer, rows: Sequence[_Row]) -> None:
        self._prefix, self._on_row = layer.name.removeprefix("webanno.custom."), dict[str, str]()
        self.marks: dict[str, Mark] = {}
        self._chains: dict[str, dict[str, int]] = {}
        for row in rows:
            for values in row.stack(layer):
                named = dict(zip(map(str.lower, layer.features), values, strict=True))
                link = named.pop("referencerelation", "") if layer.kind == "CH" else ""
                place = link.rpartition("->")[2] if link else _numbered(values[0])[1]
                self._add(row, place, {name: _numbered(value)[0] for name, value in named.items()})
                if link:
                    chain = self._chains.setdefault(place.partition("-")[0], {})
                    chain.setdefault(self.id(row.cells[0], place), row.line)

    def id(self, row: str, number: str) -> str:
        """Without a number, it is the one annotation on that row."""
        if number == "0":
            return self._on_row.get(row, f"{self._prefix} on {row}")
        return f"{self._prefix}[{number}]"

    def _add(self, row: _Row, number: str, features: dict[str, str]) -> None:
        id = self._on_row[row.cells[0]] = self.id(row.cells[0], number)
        labels = frozenset(map(plain, features.values()))
        mark = self.marks.get(id) or Mark(
            (row.offsets,), labels, row.line, features.get("type") or None
        )
        start, end = mark.pieces[0]
        self.marks[id] = mark._replace(
            pieces=((min(start, row.offsets[0]), max(end, row.offsets[1])),)
        )

    def has_label(self, label: str) -> bool:
        return any(label in mark.labels for mark in self.marks.values())

    def links(self) -> Iterator[Arc]:
        for chain in self._chains.values():
            yield from (Arc("coref", id, before, chain[id]) for before, id in pairwise(chain))


def _arcs(layer: _Layer, rows: Sequence[_Row], spans: _Spans) -> Iterator[Arc]:
    """A relation is on the row of its target, and names the row of its source."""
    for row in rows:
        for *values, origin in row.stack(layer):
            source_row, source, target = _numbered(origin)
            labels = [label for value in values if (label := _numbered(value)[0])]
            known = next(filter(relation_of, labels), None)
            label = known or ("coref" if layer.is_of_coreference or not labels else labels[0])
            yield Arc(label, spans.id(source_row, source), spans.id(row.cells[0], target), row.line)


def _candidates(layers: Sequence[_Layer]) -> list[_Layer]:
    """Not INCEpTION's own tags, named entities and dependencies, unless a user links them."""
    own = [layer for layer in layers if layer.kind == "CH" or not layer.name.startswith(_BUILT_IN)]
    bases = {layer.base for layer in own} - {layer.name for layer in own}
    return own + [layer for layer in layers if layer.kind == "SP" and layer.name in bases]


def _coreference(
    layers: Sequence[_Layer], rows: Sequence[_Row]
) -> tuple[dict[str, Mark], list[Arc]]:
    """Of the layers whose kind, name or labels show that they hold it."""
    by_name = {layer.name: _Spans(layer, rows) for layer in layers if layer.kind != "RL"}
    wanted = {layer.name for layer in layers if layer.kind == "CH" or layer.is_of_coreference}
    wanted |= {name for name, spans in by_name.items() if spans.has_label("mention")}
    arcs: list[Arc] = []
    for layer in layers:
        if layer.base in by_name:
            own = list(_arcs(layer, rows, by_name[layer.base]))
            if {layer.name, layer.base} & wanted or any(relation_of(arc.label) for arc in own):
                wanted.add(layer.base)
                arcs += own
        elif layer.base and layer.is_of_coreference:
            raise FormatError(f"{quoted(layer.name)} joins spans of no layer in the header")
    chosen = [spans for name, spans in by_name.items() if name in wanted]
    arcs += (arc for spans in chosen for arc in spans.links())
    return {id: mark for spans in chosen for id, mark in spans.marks.items()}, arcs


def _read(source: Input) -> Iterator[Document]:
    check_length((line for line in source.lines if _ROW.match(line)), source.max_words)
    declared = _layers(source.lines)
    body = _Body(_FIRST_FEATURE + sum(len(layer.features) for layer in declared))
    for number, line in enumerate(source.lines, 1):
        body.add(line, number)
    layers = _candidates(declared)
    values = (value for layer in layers for row in body.rows for value in row.stack(layer))
    check_length(values, source.max_words)
    marks, arcs = _coreference(layers, body.rows)
    return standoff.read(body.text([*marks.values()]), marks, arcs, source.max_words)


WEBANNO = Importer(lambda source: source.filled[0].startswith(_FORMAT), _read)
