"""GUM's layers: heads from its trees, deixis from its links to clauses, and gumbridge's links."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.training.corpora.arrau_style import in_arrau_style, is_clause
from dialcoref.model.training.corpora.trees import ParsedDocument
from dialcoref.ua_format.document import Bridge, Document, Span
from dialcoref.ua_format.layers import Deixis, deixis_entities

_WORD_ROW = re.compile(r"\d+-\d+\t")
_NUMBER = re.compile(r"\[(\d+)\]")
_ENDS = re.compile(r"\[(\d+)_(\d+)\]")
_WORD, _ENTITY, _RELATION, _SOURCE = 2, 3, 7, 8


def read_gumbridge(path: Path, document: Document) -> Iterator[Bridge]:
    """WebAnno TSV. A link is on its anchor's row, as `[anaphor_anchor]`."""
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if _WORD_ROW.match(line)]
    # It is from another release of GUM, in which a few words are split otherwise.
    same = SequenceMatcher(None, [row[_WORD] for row in rows], document.words, autojunk=False)
    word_at = {a + n: b + n for a, b, size in same.get_matching_blocks() for n in range(size)}
    spans: dict[str, Span] = {}
    for at, word in word_at.items():
        for number in _NUMBER.findall(rows[at][_ENTITY]):
            spans[number] = spans.get(number, (word,))[0], word + 1
    for row in rows:
        for kind, source in zip(row[_RELATION].split("|"), row[_SOURCE].split("|"), strict=True):
            ends = _ENDS.search(source)
            if kind.startswith("bridge") and ends and {*ends.groups()} <= spans.keys():
                yield Bridge(spans[ends[1]], spans[ends[2]])


def _deixis(document: ParsedDocument) -> Iterator[Deixis]:
    tree, starts = document.tree, [sentence.start for sentence in document.sentences]
    for entity in document.entities:
        for before, span in pairwise(entity.spans):
            is_neuter = form_of(document.words[span[0] : span[1]]) in (Form.IT, Form.THIS)
            if is_neuter and is_clause(tree, before, tree.head_of(before)):
                sentence = document.sentences[bisect_right(starts, before[0]) - 1]
                yield Deixis(span, ((sentence.start, sentence.end),))


def with_layers(document: ParsedDocument, arrau_style: bool) -> Document:
    text = in_arrau_style(document) if arrau_style else document
    heads = {span: document.tree.head_of(span) for e in text.entities for span in e.spans}
    deixis = tuple(deixis_entities(_deixis(document)))
    return replace(text, heads=heads, bridges=document.bridges, deixis=deixis)
