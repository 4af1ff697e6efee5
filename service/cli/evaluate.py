"""`dialcoref evaluate`"""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from rich.table import Column, Table

from dialcoref.service.cli import options
from dialcoref.service.cli.chat_lines import ChatLines
from dialcoref.service.cli.console import out, progress_bar, safe
from dialcoref.service.cli.rewrite import Of, UnsureBelow
from dialcoref.ua_format.chats.logs import MessageError, parse_messages
from dialcoref.ua_format.chats.messages import Message, Whose, last_spoken
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.writing import atomic_output

if TYPE_CHECKING:
    from dialcoref.service.evaluation.report import Report

_Pair = tuple[int, list[Message], list[str], str]
"""A line's number, its messages up to the turn, its context, and the language model's rewrite."""


def _pair(number: int, fields: dict[str, Any], of: Whose) -> _Pair:
    from dialcoref.model.rewriting.chat import context_strings

    messages, reference = parse_messages(fields), fields.get("rewrite")
    if not isinstance(reference, str) or not reference.strip():
        raise MessageError("rewrite", "expected the text that the language model made of the turn")
    if (index := last_spoken(messages, of)) is None:
        raise MessageError("messages", "there is no turn to rewrite")
    return number, messages[: index + 1], context_strings(fields.get("context") or ()), reference


def _show(report: Report) -> None:
    out.print(
        f"{safe(report.model)} saves {report.saved}% of {report.turns} calls at --unsure-below "
        f"{report.unsure_below:g}, and {report.wrong}% of the saved turns differ.\n"
    )
    headings = "unsure below", "saved", "differ", "at most"
    table = Table(*(Column(heading, justify="right") for heading in headings), "", box=None)
    for point in report.curve:
        notes = {"now": point.unsure_below == report.unsure_below}
        notes["recommended"] = point == report.recommended
        shares = point.saved, *((point.wrong, point.wrong_at_most) if point.saved else ())
        table.add_row(
            f"{point.unsure_below:.3f}",
            *[*(f"{share:.1f}%" for share in shares), "", ""][:3],
            ", ".join(note for note, holds in notes.items() if holds),
        )
    out.print(table)
    if best := report.recommended:
        out.print(
            f"\nFor {report.max_wrong:g}% that differ, use --unsure-below {best.unsure_below:g}: "
            f"it saves {best.saved}%. With this many turns, the true share may be up to "
            f"{best.wrong_at_most}%."
        )
    else:
        out.print(f"\nNo threshold saves a call with at most {report.max_wrong:g}% that differ.")
    for case in report.worst:
        out.print(f"\nLine {case.line}, confidence {case.confidence:.3f}", style="bold")
        rows = {"turn": case.turn, "dialcoref": case.text, "yours": case.reference}
        rows |= {"missing": ", ".join(case.missing), "extra": ", ".join(case.extra)}
        for name, text in rows.items():
            if text:
                out.print(f"  {name:<10} {safe(' '.join(text.split()))}")


def evaluate(
    log: Annotated[
        Path, typer.Argument(help='JSON Lines of `{"messages", "rewrite"}`; `-` is standard input.')
    ],
    as_json: options.Json = False,
    plot: Annotated[Path | None, options.option("plot", "Draw the curve in this SVG file.")] = None,
    max_wrong: Annotated[
        float,
        options.option("max-wrong", "The percent of saved turns that may differ.", min=0, max=100),
    ] = 5,
    worst: Annotated[int, options.option("worst", "How many differences to show.", min=0)] = 10,
    unsure_below: UnsureBelow = None,
    of: Of = "last",
    min_confidence: options.MinConfidence = None,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Tell how many of a language model's rewrites could be saved, and how many would differ."""
    from dialcoref.model.loading import load
    from dialcoref.model.rewriting.chat import Chat
    from dialcoref.model.rewriting.options import RewriteOptions
    from dialcoref.service.evaluation.comparison import compare
    from dialcoref.service.evaluation.plot import curve_svg
    from dialcoref.service.evaluation.report import report

    if plot and plot.suffix.lower() != ".svg":
        raise typer.BadParameter("name an .svg file", param_hint="--plot")
    lines = ChatLines(log)
    if not (pairs := lines.each(lambda number, fields: _pair(number, fields, of))):
        raise FormatError("no line can be evaluated", file=lines.name)
    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(replace(choice, cache_mb=64, rewrites=True))
    wishes, turns = RewriteOptions(min_confidence, entities=False), []
    with progress_bar() as progress:
        for number, messages, context, reference in progress.track(pairs, description="Rewriting"):
            rewrite = loaded.rewrite(Chat.of(messages, context), wishes)
            *history, turn = (message.text for message in messages)
            names = {message.name for message in messages if message.name}
            earlier = "\n".join([*context, *history, *names])
            turns.append(compare(number, earlier, turn, rewrite, reference))
    threshold = loaded.unsure_below if unsure_below is None else unsure_below
    found = report(loaded.name, turns, lines.bad_lines, threshold, max_wrong, worst)
    if as_json:
        print(json.dumps(msgspec.to_builtins(found), indent=2))
    else:
        _show(found)
    if plot:
        with atomic_output(plot) as stream:
            stream.write(curve_svg(found).encode())
    if lines.bad_lines:
        raise typer.Exit(1)
