"""`dialcoref score` and `dialcoref compare`"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, warn
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.files import read_documents
from dialcoref.ua_format.scoring import bootstrap, links, scorer

Key = Annotated[Path, typer.Argument(help="The gold annotation.")]
NoSingletons = Annotated[
    bool, options.option("no-singletons", "Leave out entities mentioned once.")
]
NoSplit = Annotated[bool, options.option("no-split", "Ignore split antecedents.")]

_TITLES = {
    "muc": "MUC",
    "bcub": "B³",
    "ceafe": "CEAF-e",
    "ceafm": "CEAF-m",
    "lea": "LEA",
    "blanc": "BLANC",
}
_FEWEST_DOCUMENTS = 10


def _table(*columns: str) -> Table:
    table = Table(box=None)
    for column in columns:
        table.add_column(column, justify="right" if column else "left")
    return table


def _scores(
    key: Path, response: Path, format: str | None, no_singletons: bool, no_split: bool
) -> scorer.Scores:
    sides = read_documents(key, format), read_documents(response, format)
    try:
        scores = scorer.score(*sides, singletons=not no_singletons, split_antecedents=not no_split)
    except FormatError as error:
        error.file = error.file or f"{key} and {response}"
        raise
    for warning in scores.warnings:
        warn(warning)
    return scores


def _interval(scores: scorer.Scores, baseline: scorer.Scores | None = None) -> list[float]:
    if (documents := len(scores.by_document)) < _FEWEST_DOCUMENTS:
        warn(f"an interval from {documents} documents is too narrow to trust")
    return [round(bound, 2) for bound in bootstrap.interval(scores, baseline)]


def score(
    key: Key,
    response: Annotated[Path, typer.Argument(help="A system's annotation of the same words.")],
    no_singletons: NoSingletons = False,
    no_split: NoSplit = False,
    with_interval: Annotated[
        bool, options.option("bootstrap", "Add a 95% interval over documents.")
    ] = False,
    as_json: options.Json = False,
    from_format: options.From = None,
) -> None:
    """Score an annotation as the official Universal Anaphora scorer does."""
    scores = _scores(key, response, from_format, no_singletons, no_split)
    rows = {n: {k: round(v, 2) for k, v in asdict(s).items()} for n, s in scores.metrics.items()}
    interval = {"conll_interval": _interval(scores)} if with_interval else {}
    if as_json:
        print(json.dumps({"conll": round(scores.conll, 2), **interval, **rows}, indent=2))
        return
    table = _table("", "Recall", "Precision", "F1")
    for name, row in rows.items():
        title = _TITLES.get(name, name.replace("non_", "non-").replace("_", " ").capitalize())
        table.add_row(title, *(f"{value:.2f}" for value in row.values()))
    table.add_row("CoNLL", "", "", f"{scores.conll:.2f}", style="bold")
    out.print(table)
    for low, high in interval.values():
        out.print(f" 95% interval for CoNLL F1: {low:.2f} to {high:.2f}")


def compare(
    key: Key,
    a: Annotated[Path, typer.Argument(help="One system's annotation.")],
    b: Annotated[Path, typer.Argument(help="Another's.")],
    no_singletons: NoSingletons = False,
    no_split: NoSplit = False,
    as_json: options.Json = False,
    from_format: options.From = None,
) -> None:
    """Tell whether B is better than A, and where they differ."""

    def pairs(response: Path) -> Iterator[tuple[Document, Document]]:
        return scorer.paired_documents(
            read_documents(key, from_format), read_documents(response, from_format)
        )

    first, second = (_scores(key, side, from_format, no_singletons, no_split) for side in (a, b))
    turned = [
        links.turned_links(gold, one, other)
        for (gold, one), (_, other) in zip(pairs(a), pairs(b), strict=True)
    ]
    report: dict[str, Any] = {
        "a": {"conll": round(first.conll, 2), **asdict(links.pronoun_errors(pairs(a)))},
        "b": {"conll": round(second.conll, 2), **asdict(links.pronoun_errors(pairs(b)))},
        "difference": round(second.conll - first.conll, 2),
        "interval": _interval(second, first),
        "links_turned_right": sum(right for right, _ in turned),
        "links_turned_wrong": sum(wrong for _, wrong in turned),
    }
    if as_json:
        print(json.dumps(report, indent=2))
        return
    table = _table("", "A", "B")
    titles = (
        "CoNLL F1",
        "Singular pronoun linked to plural",
        "Plural pronoun linked to singular",
        "Entities that mix pronouns",
    )
    for title, name in zip(titles, report["a"], strict=True):
        table.add_row(title, str(report["a"][name]), str(report["b"][name]))
    out.print(table)
    low, high = report["interval"]
    out.print(
        f"\n B - A: {report['difference']:+.2f} CoNLL F1 (95% interval {low:+.2f} to {high:+.2f})"
    )
    out.print(
        f" Links turned right: {report['links_turned_right']}, "
        f"turned wrong: {report['links_turned_wrong']}"
    )
