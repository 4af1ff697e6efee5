"""`dialcoref annotate`"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from dialcoref.service.cli import options
from dialcoref.service.cli.console import complain, progress_bar, say
from dialcoref.service.cli.options import option
from dialcoref.ua_format.transcripts.turns import Columns


def annotate(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files or folders.")],
    output: Annotated[
        str, option("output", "A file for one file, else a folder.", "-o", metavar="PATH")
    ],
    to_format: options.To = None,
    from_format: options.From = None,
    speaker_column: options.SpeakerColumn = None,
    text_column: options.TextColumn = None,
    gold_mentions: Annotated[
        bool, option("gold-mentions", "Link the input's own mentions, and add none.")
    ] = False,
    no_layers: options.NoLayers = False,
    force: Annotated[bool, option("force", "Redo files that are already done.")] = False,
    server: Annotated[
        str | None, option("server", "Run as jobs on this server.", metavar="URL")
    ] = None,
    api_key: Annotated[str | None, option("api-key", "For --server.")] = None,
    patience: Annotated[
        int, option("patience", "Seconds to wait for a server that is down.", min=0)
    ] = 300,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Annotate files, replacing any annotation that they had."""
    from dialcoref.model.runtime.prepare import default_cache_dir
    from dialcoref.service.batch.errors import ServerError
    from dialcoref.service.batch.files import Formats, UsageError, plan_files
    from dialcoref.service.batch.ledger import Ledger
    from dialcoref.service.batch.runners import LocalRunner, RemoteRunner, Runner

    columns = Columns(speaker_column, text_column)
    formats = Formats(from_format, to_format, columns, gold_mentions, not no_layers)
    try:
        tasks = plan_files(inputs, Path(output), output.endswith(("/", os.sep)), formats)
    except UsageError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    try:
        if server:
            from dialcoref.service.batch.patient import JobClient

            runner: Runner = RemoteRunner(JobClient(server, api_key, patience), formats)
        else:
            choice = options.model_choice(model, device, precision, threads, cache_dir)
            runner = LocalRunner(choice, formats)
        ledger = Ledger(cache_dir or default_cache_dir(), (runner.digest, precision, formats))
        pending = [task for task in tasks if force or not ledger.is_done(task)]
        failed = 0
        with progress_bar() as progress:
            bar = progress.add_task("Annotating", total=sum(task.size for task in pending))
            for task, errors in runner.run(pending, lambda size: progress.advance(bar, size)):
                for failure in errors:
                    complain(failure)
                failed += bool(errors)
                if not errors:
                    ledger.record(task)
    except ServerError as error:
        complain(error)
        raise typer.Exit(1) from None
    counts = {
        "annotated": len(pending) - failed,
        "skipped as already done": len(tasks) - len(pending),
        "failed": failed,
    }
    say("Files: " + ", ".join(f"{count} {what}" for what, count in counts.items() if count) + ".")
    if failed:
        raise typer.Exit(1)
