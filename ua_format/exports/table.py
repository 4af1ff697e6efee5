"""A table with a row for each mention, for spreadsheets and data frames."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from itertools import zip_longest

from dialcoref.ua_format.chats.answer import OffsetCounter, mention_at
from dialcoref.ua_format.chats.messages import as_messages, plain_text
from dialcoref.ua_format.corpora.base import BYTE_ORDER_MARK
from dialcoref.ua_format.document import Document, reading_order
from dialcoref.ua_format.exports.controls import without_controls
from dialcoref.ua_format.layers import bridges_among, deixis_links

SEPARATORS = {"csv": ",", "tsv": "\t"}
_HEADINGS = "document turn speaker time text start end entity name confidence".split()
_HEADINGS += "head type bridges_to stands_for".split()
_OPENS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip(" ").startswith(_OPENS_A_FORMULA) + without_controls(cell)


def _lines(rows: Iterable[Iterable[object]], format: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=SEPARATORS[format]).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def header(format: str) -> str:
    """Without the mark, Excel does not take the file for UTF-8."""
    return BYTE_ORDER_MARK + _lines([_HEADINGS], format)


def render(document: Document, format: str) -> str:
    placed, count = as_messages(document)[1], OffsetCounter("codepoints")
    sentence_of = {word: s for s in document.sentences for word in range(s.start, s.end)}
    numbers = {e.id: n for n, e in enumerate((e for e in document.entities if e.referring), 1)}
    anchors = {b.anaphor: numbers.get(e.id) for b, e in bridges_among(document, document.entities)}
    statements = {
        link.anaphor: " ".join(plain_text(document, said) for said in link.antecedents)
        for link in deixis_links(document)
    }
    rows = {}
    for entity in document.entities:
        name = entity.name or mention_at(placed, entity.spans[0], count).text
        for span, confidence in zip_longest(entity.spans, entity.confidences):
            mention, sentence = mention_at(placed, span, count), sentence_of[span[0]]
            rows[reading_order(span), entity.id] = (
                document.id,
                sentence.turn + 1,
                sentence.speaker,
                sentence.time,
                mention.text,
                mention.start,
                mention.end,
                numbers.get(entity.id),
                name if entity.referring else None,
                confidence and round(confidence, 3),
                document.words[document.heads[span]] if span in document.heads else None,
                entity.type,
                anchors.get(span),
                statements.get(span),
            )
    return _lines((rows[key] for key in sorted(rows)), format)
