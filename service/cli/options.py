"""Options that several commands share. Each can also be set as `DIALCOREF_<OPTION>`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from dialcoref.model.loading import ModelChoice

FormatName = Literal["conll-ua", "corefud", "conll-2012", "jsonl", "json", "transcript"]


def option(name: str, help: str, *short: str, **settings: Any) -> Any:
    settings.setdefault("envvar", "DIALCOREF_" + name.upper().replace("-", "_"))
    return typer.Option(f"--{name}", *short, help=help, show_envvar=False, **settings)


Model = Annotated[str, option("model", "`base`, `small`, `salience` or a model folder.", "-m")]
Device = Annotated[Literal["auto", "cpu", "cuda"], option("device", "Where the model runs.")]
Precision = Annotated[
    Literal["int8", "fp16", "fp32"] | None, option("precision", "By default int8, or fp16 on CUDA.")
]
Threads = Annotated[int | None, option("threads", "By default all usable cores.", min=1)]
CacheDir = Annotated[Path | None, option("cache-dir", "Where prepared models are kept.")]
From = Annotated[FormatName | None, option("from", "The input's format, if it is misjudged.")]
To = Annotated[FormatName | None, option("to", "The output's format.")]
Json = Annotated[bool, option("json", "Print JSON.")]
RedisUrl = Annotated[str | None, option("redis-url", "Such as redis://localhost:6379/0.")]


def model_choice(*settings: Any) -> ModelChoice:
    """From the values of `Model`, `Device`, `Precision`, `Threads` and `CacheDir`."""
    from dialcoref.model.loading import ModelChoice

    return ModelChoice(*settings)


def refuse_overwriting(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise typer.BadParameter("it is the input; choose another path", param_hint="--output")
