"""CoNLL-UA, the Universal Anaphora format of the CODI-CRAC and ARRAU corpora."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from dialcoref.ua_format.corpora import base
from dialcoref.ua_format.corpora.markables import Markables, read_bridges, with_types, written_cells
from dialcoref.ua_format.document import (
    UNTITLED,
    Document,
    Source,
)
from dialcoref.ua_format.errors import FormatError, quoted

NAME = "conll-ua"
EXTENSIONS: tuple[str, ...] = (".conllua",)

HEADER = (
    "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC "
    "IDENTITY BRIDGING DISCOURSE_DEIXIS REFERENCE NOM_SEM"
)
_FORM, _IDENTITY, _BRIDGING, _DEIXIS, _REFERENCE, _NOM_SEM = 1, 10, 11, 12, 13, 14
_OPENER = "(EntityID="
_OTHER_ATTRIBUTES = re.compile(r"\|(SemType=|Genericity=|Rel=(?!undersp-rel))")
_MIN_ID_WIDTH = 4


with_id = base.with_newdoc


def split(lines: Iterable[str]) -> Iterator[list[str]]:
    return base.split_before(lines, base.is_newdoc)


def _cells(text: str) -> list[str]:
    """A row's cells, padded to all columns but NOM_SEM."""
    if text.isprintable():  # Spaces are its only separators, as in the corpora.
        cells = text.split()
    else:
        cells = [cell.strip(" ") or "_" for cell in text.split("\t")]
        if len(cells) <= _IDENTITY or " " in "".join(cells[_FORM + 1 :]):
            cells = re.split(r"[ \t]+", text)
    return cells + ["_"] * (_NOM_SEM - len(cells))


def _check_row(text: str, cells: list[str], line: int) -> None:
    if not cells[0].isdecimal() or cells[0] == text:
        raise FormatError(
            f"expected a CoNLL-UA row (a word's number, then the word), found {quoted(text)}", line
        )
    if text.count(_OPENER) == cells[_IDENTITY].count(_OPENER):
        return
    for column, cell in enumerate(cells):
        if column not in (_FORM, _IDENTITY, _DEIXIS) and _OPENER in cell:
            raise FormatError(
                f"IDENTITY must be column {_IDENTITY + 1}, but is column {column + 1}", line
            )


class _Row(NamedTuple):
    word: int
    line: int
    cells: list[str]


def _with_layers(
    document: Document, identity: Markables, rows: Sequence[_Row]
) -> tuple[Document, list[str]]:
    """Also any doubts. A fault in these columns does not stop identity being read."""
    doubts, bridges, deixis = identity.builder.doubts(document), [], Markables("DISCOURSE_DEIXIS")
    for _, line, cells in rows:
        for link in read_bridges(cells[_BRIDGING], identity.spans):
            if isinstance(link, str):
                doubts.append(f"has a bridge to no markable, {quoted(link)}, on line {line}")
            else:
                bridges.append(link)
    try:
        for word, line, cells in rows:
            deixis.read(cells[_DEIXIS], word, cells[0], line)
        statements = deixis.finish()
    except FormatError as error:
        statements = ()
        doubts.append(f"has discourse deixis that is not read, on line {error.line}: {error.cause}")
    typed = (row.cells[_NOM_SEM] for row in rows if len(row.cells) > _NOM_SEM)
    layered = replace(
        document,
        entities=with_types(document.entities, typed, identity.spans),
        bridges=tuple(dict.fromkeys(bridges)),
        deixis=statements,
        heads=identity.heads,
    )
    return layered, doubts


def parse(lines: Sequence[str], first_line: int) -> Document:
    texts = [base.content(line) for line in lines]
    # Where sentences have ids, a stray blank line is not a boundary.
    blank_ends_sentence = not any(base.comment(text)[0] == "sent_id" for text in texts)
    builder, markables, document_id = base.TextBuilder(), Markables("IDENTITY"), UNTITLED
    layered = []
    for line, text in enumerate(texts, first_line):
        if text.startswith("#"):
            key, value = base.comment(text)
            if base.is_newdoc(text):
                document_id = value or UNTITLED
            elif key in ("turn_id", "setting"):
                # The speaker may be named on the line before the turn's id.
                named_just_now = builder.at_turn_start and key == "turn_id"
                builder.start_turn(builder.speaker if named_just_now else None)
            elif key == "speaker" and (value or None) != builder.speaker:
                builder.start_turn(value or None)
            elif key == "sent_id":
                builder.end_sentence()
        elif text:
            cells = _cells(text)
            _check_row(text, cells, line)
            markables.read(cells[_IDENTITY], len(builder.words), cells[0], line)
            if cells[_BRIDGING] != "_" or cells[_DEIXIS] != "_" or len(cells) > _NOM_SEM:
                layered.append(_Row(len(builder.words), line, cells))
            builder.words.append(cells[_FORM])
        elif blank_ends_sentence:
            builder.end_sentence()
    document = builder.build(document_id, markables.finish())
    document, doubts = _with_layers(document, markables, layered)
    return document.read_from(NAME, lines, first_line, doubts)


def _annotated_rows(document: Document, rows: Sequence[list[str]]) -> Iterator[list[str]]:
    """Each sentence's, padded as in the corpora. An empty NOM_SEM leaves two trailing spaces."""
    *columns, types = written_cells(document, [row[0] for row in rows])
    for sentence in document.sentences:
        words = range(sentence.start, sentence.end)
        # REFERENCE names markables that no longer exist.
        own = [[*rows[w][:_IDENTITY], *[c.get(w, "_") for c in columns], "_"] for w in words]
        widths = [max(map(len, column)) for column in zip(*own, strict=True)]
        widths[0] = max(widths[0], _MIN_ID_WIDTH)
        template = "".join([f"%-{width + 2}s" for width in widths])
        yield [template % tuple(row) + types.get(w, "") for w, row in zip(words, own, strict=True)]


def render(document: Document) -> str:
    unknown = ["_"] * (_IDENTITY - 2)
    rows = [[str(n), base.one_cell(word), *unknown] for n, word in enumerate(document.words, 1)]
    written = _annotated_rows(document, rows)
    name = base.one_line(document.id)
    lines = [f"# newdoc id = {name}"]
    turn = None
    for number, sentence in enumerate(document.sentences, 1):
        if sentence.turn != turn:
            turn = sentence.turn
            lines.append(f"# turn_id = {name}-t{turn + 1}")
            if sentence.speaker:
                lines.append(f"# speaker = {base.one_line(sentence.speaker)}")
        lines.append(f"# sent_id = {name}-{number}")
        lines.append(f"# text = {base.one_line(document.text((sentence.start, sentence.end)))}")
        lines += [*next(written), ""]
    return "\n".join(lines) + "\n"


def rewrite(document: Document, source: Source) -> str:
    texts = [base.content(line) for line in source.lines]
    rows = [_cells(text)[:_NOM_SEM] for text in texts if text and not text.startswith("#")]
    for row in rows:
        row[_FORM] = base.one_cell(row[_FORM])
    written = chain.from_iterable(_annotated_rows(document, rows))
    lines = [next(written) if text and not text.startswith("#") else text for text in texts]
    if not any(map(base.is_newdoc, texts)):
        # The official scorer skips rows that belong to no document.
        after_header = int(base.comment(lines[0])[0] == "global.columns")
        lines.insert(after_header, f"# newdoc id = {base.one_line(document.id)}")
    ending = base.line_ending(source.lines)
    return ending.join(lines) + ending


def extras(source: Source) -> set[str]:
    columns = dict.fromkeys(range(_FORM + 1, _IDENTITY), "lemmas, tags and syntax")
    columns[_REFERENCE] = "the REFERENCE column"
    found = set()
    for text in map(base.content, source.lines):
        if text and not text.startswith("#"):
            cells = _cells(text)
            found |= {columns[i] for i, cell in enumerate(cells) if i in columns and cell != "_"}
            if _OTHER_ATTRIBUTES.search(text):
                found.add("markable attributes")
    return found
