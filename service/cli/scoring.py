"""`dialcoref score` and `dialcoref compare`"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from dialcoref.service.batch.pairing import Side, pairs
from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, warn
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.scoring import bootstrap, links, scorer

Key = Annotated[Path, typer.Argument(help="The gold annotation: a file or a folder.")]
NoSingletons = Annotated[
    bool, options.option("no-singletons", "Leave out entities mentioned once.")
]
NoSplit = Annotated[bool, options.option("no-split", "Ignore split antecedents.")]
Matching = Annotated[
    scorer.Match, options.option("match", "What two mentions must share to be the same.")
]
CorefUD = Annotated[
    bool,
    options.option("corefud", "As CorefUD's scorer: --match head --no-singletons --no-split."),
]

_TITLES = {
    "muc": "MUC",
    "bcub": "B³",
    "ceafe": "CEAF-e",
    "ceafm": "CEAF-m",
    "lea": "LEA",
    "blanc": "BLANC",
}
_LAYER_MEASURES = {"bridging": "Bridging entity F1", "deixis": "Deixis CoNLL F1"}
_FEWEST_DOCUMENTS = 10


def _table(*columns: str) -> Table:
    table = Table(box=None)
    for column in columns:
        table.add_column(column, justify="right" if column else "left")
    return table


def _settings(
    no_singletons: bool, no_split: bool, match: scorer.Match, corefud: bool
) -> dict[str, Any]:
    return {
        "singletons": not (no_singletons or corefud),
        "split_antecedents": not (no_split or corefud),
        "match": "head" if corefud else match,
    }


def _scores(key: Side, response: Side, settings: dict[str, Any]) -> scorer.Scores:
    golds, guesses = tee(pairs(key, response))
    try:
        scores = scorer.score(
            (pair[0] for pair in golds), (pair[1] for pair in guesses), **settings
        )
    except FormatError as error:
        error.file = error.file or f"{key.path} and {response.path}"
        raise
    for warning in scores.warnings:
        warn(warning)
    return scores


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value, 2) for value in values]


def _interval(scores: scorer.Scores, baseline: scorer.Scores | None = None) -> list[float]:
    if (documents := len(scores.by_document)) < _FEWEST_DOCUMENTS:
        warn(f"an interval from {documents} documents is too narrow to trust")
    return _rounded(bootstrap.interval(scores, baseline))


def _rows(scores: Mapping[str, scorer.Score]) -> dict[str, dict[str, float]]:
    return {n: {k: round(v, 2) for k, v in asdict(s).items()} for n, s in scores.items()}


def _as_json(scores: scorer.Scores, **more: object) -> dict[str, Any]:
    report = {"conll": round(scores.conll, 2), **more, **_rows(scores.metrics)}
    if scores.bridging:
        levels = _rows(scores.bridging)
        report["bridging"] = {**levels.pop("entity"), **levels}
    return report | ({"deixis": _as_json(scores.deixis)} if scores.deixis else {})


def _print_layer(title: str, scores: Mapping[str, scorer.Score], conll: float | None) -> None:
    table = _table("", "Recall", "Precision", "F1")
    table.columns[0].header = title
    for name, score in scores.items():
        row = _TITLES.get(name, name.replace("non_", "non-").replace("_", " ").capitalize())
        table.add_row(row, *(f"{value:.2f}" for value in astuple(score)))
    if conll is not None:
        table.add_row(f"CoNLL{title and ', deixis'}", "", "", f"{conll:.2f}", style="bold")
    out.print(*[""] * bool(title), table)


def _layer_comparisons(a: scorer.Scores, b: scorer.Scores) -> dict[str, dict[str, Any]]:
    found = {}
    if a.bridging and b.bridging:
        bounds = bootstrap.interval(b, a, ["bridging_entity"])
        found["bridging"] = a.bridging["entity"].f1, b.bridging["entity"].f1, bounds
    if a.deixis and b.deixis:
        found["deixis"] = a.deixis.conll, b.deixis.conll, bootstrap.interval(b.deixis, a.deixis)
    return {
        layer: {
            "a": round(first, 2),
            "b": round(second, 2),
            "difference": round(second - first, 2),
            "interval": _rounded(bounds),
        }
        for layer, (first, second, bounds) in found.items()
    }


def _print_difference(report: Mapping[str, Any], measure: str) -> None:
    low, high = report["interval"]
    out.print(
        f" B - A: {report['difference']:+.2f} {measure} (95% interval {low:+.2f} to {high:+.2f})"
    )


def score(
    key: Key,
    response: Annotated[Path, typer.Argument(help="A system's annotation of the same words.")],
    no_singletons: NoSingletons = False,
    no_split: NoSplit = False,
    match: Matching = "exact",
    corefud: CorefUD = False,
    with_interval: Annotated[
        bool, options.option("bootstrap", "Add a 95% interval over documents.")
    ] = False,
    as_json: options.Json = False,
    from_format: options.From = None,
) -> None:
    """Score an annotation as the official Universal Anaphora scorer does."""
    settings = _settings(no_singletons, no_split, match, corefud)
    scores = _scores(Side(key, from_format), Side(response, from_format), settings)
    interval = {"conll_interval": _interval(scores)} if with_interval else {}
    if as_json:
        print(json.dumps(_as_json(scores, **interval), indent=2))
        return
    _print_layer("", scores.metrics, scores.conll)
    for low, high in interval.values():
        out.print(f" 95% interval for CoNLL F1: {low:.2f} to {high:.2f}")
    if scores.bridging:
        _print_layer("Bridging", scores.bridging, None)
    if deixis := scores.deixis:
        shown = {name: deixis.metrics[name] for name in scorer.CONLL_METRICS}
        _print_layer("Discourse deixis", shown, deixis.conll)


def compare(
    key: Key,
    a: Annotated[Path, typer.Argument(help="One system's annotation.")],
    b: Annotated[Path, typer.Argument(help="Another's.")],
    no_singletons: NoSingletons = False,
    no_split: NoSplit = False,
    match: Matching = "exact",
    corefud: CorefUD = False,
    as_json: options.Json = False,
    from_format: options.From = None,
) -> None:
    """Tell whether B is better than A, and where they differ."""
    gold, *systems = (Side(path, from_format) for path in (key, a, b))
    settings = _settings(no_singletons, no_split, match, corefud)
    first, second = (_scores(gold, side, settings) for side in systems)
    of_a, of_b = (partial(pairs, gold, side) for side in systems)
    layers = _layer_comparisons(first, second)
    turned = [
        links.turned_links(right, one, other)
        for (right, one), (_, other) in zip(of_a(), of_b(), strict=True)
    ]
    report: dict[str, Any] = {
        "a": {"conll": round(first.conll, 2), **asdict(links.pronoun_errors(of_a()))},
        "b": {"conll": round(second.conll, 2), **asdict(links.pronoun_errors(of_b()))},
        "difference": round(second.conll - first.conll, 2),
        "interval": _interval(second, first),
        "links_turned_right": sum(right for right, _ in turned),
        "links_turned_wrong": sum(wrong for _, wrong in turned),
    }
    if as_json:
        print(json.dumps(report | layers, indent=2))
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
    for layer, own in layers.items():
        table.add_row(_LAYER_MEASURES[layer], str(own["a"]), str(own["b"]))
    out.print(table, "")
    _print_difference(report, "CoNLL F1")
    for layer, own in layers.items():
        _print_difference(own, _LAYER_MEASURES[layer])
    out.print(
        f" Links turned right: {report['links_turned_right']}, "
        f"turned wrong: {report['links_turned_wrong']}"
    )
