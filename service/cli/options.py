"""Options that several commands share. Each can also be set as `DIALCOREF_<OPTION>`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dialcoref.service.batch.folders import files_of
from dialcoref.ua_format.reading import READABLE
from dialcoref.ua_format.writing import EXTENSIONS

if TYPE_CHECKING:
    from dialcoref.model.loading import ModelChoice


def option(name: str, help: str, *short: str, **settings: Any) -> Any:
    settings.setdefault("envvar", "DIALCOREF_" + name.upper().replace("-", "_"))
    return typer.Option(f"--{name}", *short, help=help, show_envvar=False, **settings)


Model = Annotated[
    str, option("model", "`base`, `small`, `large`, `salience` or a model folder.", "-m")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], option("device", "Where the model runs.")]
Precision = Annotated[
    Literal["int8", "fp16", "fp32"] | None, option("precision", "By default int8, or fp16 on CUDA.")
]
Threads = Annotated[int | None, option("threads", "By default all usable cores.", min=1)]
CacheDir = Annotated[Path | None, option("cache-dir", "Where prepared models are kept.")]


def _one_of(names: Collection[str], **aliases: str) -> Callable[[str | None], str | None]:
    def checked(given: str | None) -> str | None:
        name = aliases.get(given.lower(), given.lower()) if given else None
        if name and name not in names:
            raise typer.BadParameter(f"choose from {', '.join(names)}")
        return name

    return checked


From = Annotated[
    str | None,
    option(
        "from",
        f"The input's layout, if it is misjudged: {', '.join(READABLE)}.",
        callback=_one_of(READABLE, vtt="webvtt", tsv="csv", eaf="elan"),
    ),
]
To = Annotated[
    str | None,
    option("to", f"The output's format: {', '.join(EXTENSIONS)}.", callback=_one_of(EXTENSIONS)),
]
SpeakerColumn = Annotated[
    str | None, option("speaker-column", "A table's heading or number, or a path in JSON.")
]
TextColumn = Annotated[str | None, option("text-column", "The same; in ELAN or a TextGrid, tiers.")]
InputFile = Annotated[Path | None, typer.Argument(help="By default standard input.")]
MinConfidence = Annotated[
    float | None, option("min-confidence", "Of an edit; by default the model's.", min=0, max=1)
]
Offsets = Annotated[Literal["codepoints", "utf16"], option("offsets", "For --json.")]
NoLayers = Annotated[
    bool, option("no-layers", "Leave out heads, types, bridging and deixis, which is quicker.")
]
Json = Annotated[bool, option("json", "Print JSON.")]
RedisUrl = Annotated[str | None, option("redis-url", "Such as redis://localhost:6379/0.")]


def model_choice(*settings: Any) -> ModelChoice:
    """From the values of `Model`, `Device`, `Precision`, `Threads` and `CacheDir`."""
    from dialcoref.model.loading import ModelChoice

    return ModelChoice(*settings)


def refuse_overwriting(output: Path, *inputs: Path) -> None:
    files = (file for path in inputs for file in files_of(path))
    if output.exists() and any(file.exists() and output.samefile(file) for file in files):
        raise typer.BadParameter("it is the input; choose another path", param_hint="--output")
