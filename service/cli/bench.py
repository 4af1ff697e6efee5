"""`dialcoref bench`"""

from __future__ import annotations

import json
from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from dialcoref.service.cli import options
from dialcoref.service.cli.console import out, say, warn
from dialcoref.ua_format.chats.messages import Message, build_document, turns_as_messages
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.reading import read_documents
from dialcoref.ua_format.writing import write_documents

if TYPE_CHECKING:
    from dialcoref.model.loading import ModelChoice

_BASELINE = "distilbert/distilroberta-base"
_GROWTH_SAMPLE_WORDS = 1200
_OWN_DIALOGUE_TURNS = 160


class Part(StrEnum):
    FILES = "files"
    BASELINES = "baselines"
    TURNS = "turns"
    CLIENTS = "clients"


def _turns(documents: list[Document]) -> list[Message]:
    return [turn for document in documents for turn in turns_as_messages(document)[0]]


def _own_corpus(folder: Path) -> Path:
    """The project's chat dialogues, joined into documents of several windows."""
    from dialcoref.model.store.folder import SHIPPED

    files = (
        SHIPPED.parent / "training" / "chat" / name for name in ("assistance.txt", "errands.txt")
    )
    turns = _turns([document for file in files for document in read_documents(file)])
    starts = range(0, len(turns), _OWN_DIALOGUE_TURNS)
    joined = (build_document(str(at), turns[at : at + _OWN_DIALOGUE_TURNS]) for at in starts)
    write_documents(joined, folder / "chat.conllua")
    return folder / "chat.conllua"


def _baselines(
    choice: ModelChoice, device: str, documents: list[Document], speed: float
) -> dict[str, float]:
    from dialcoref.model.network.baseline import time_encoder
    from dialcoref.model.runtime.hardware import usable_cores
    from dialcoref.model.store.folder import ModelFolder

    texts = [" ".join(document.words) for document in documents]
    words, figures = sum(len(document.words) for document in documents), {}
    own = ModelFolder.open(choice.model).manifest.architecture.encoder.repository
    for name, repository in (("baseline", _BASELINE), ("own_encoder", own)):
        say(f"Timing {repository} in PyTorch.")
        try:
            seconds, window = time_encoder(
                repository, texts, device, choice.threads or usable_cores()
            )
        except (OSError, AssertionError) as error:  # No download, or a torch without CUDA.
            warn(f"cannot time {repository}: {error}")
            continue
        figures[f"{name}_words_per_second"] = words / seconds
        figures[f"{name}_window_ms"] = 1000 * window
        figures[f"times_{name}"] = speed * seconds / words
    return figures


def bench(
    files: Annotated[
        list[Path] | None, typer.Argument(help="By default the project's own chat dialogues.")
    ] = None,
    requests: Annotated[int, options.option("requests", "For each number of clients.", min=1)] = 96,
    skip: Annotated[
        list[Part] | None, options.option("skip", "Leave out this part. It can be repeated.")
    ] = None,
    no_layers: Annotated[bool, options.option("no-layers", "For the `files` part.")] = False,
    as_json: options.Json = False,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Measure speed, latency and memory on this machine."""
    from dialcoref.model.loading import load
    from dialcoref.service.bench import corpus, serving

    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(choice)  # Prepares the model, which is not what is being measured.
    about = {"model": loaded.name, "device": loaded.device, "precision": loaded.precision}
    has_encoder = loaded.backend is not None
    del loaded
    skipped, figures = set(skip or ()), dict[str, float]()
    with TemporaryDirectory() as folder:
        files = files or [_own_corpus(Path(folder))]
        documents = [document for file in files for document in read_documents(file)]
        if not (turns := _turns(documents)):
            raise FormatError("the files have no words")
        words = sum(len(document.words) for document in documents)
        sample = build_document("sample", turns[: 1 + len(turns) * _GROWTH_SAMPLE_WORDS // words])
        if Part.FILES not in skipped:
            say("Annotating.")
            task = choice, files, words, Path(folder) / "out", sample, not no_layers
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                figures = child.submit(corpus.measure, *task).result()
    is_compared = skipped.isdisjoint({Part.FILES, Part.BASELINES})
    if is_compared and not find_spec("transformers"):
        warn("the PyTorch baselines need the `train` extra")
    elif is_compared and has_encoder:
        figures |= _baselines(choice, str(about["device"]), documents, figures["words_per_second"])
    if not skipped >= {Part.TURNS, Part.CLIENTS}:
        say("Calling a server.")
        said = [{"name": t.name, "content": t.content} for t in turns]
        figures |= serving.measure(choice, said, requests, skipped)
    report = about | {
        name: round(value, 2 if value < 100 else None) for name, value in figures.items()
    }
    if as_json:
        print(json.dumps(report, indent=2))
        return
    table = Table(box=None, show_header=False)
    for name, value in report.items():
        table.add_row(name.replace("_", " "), str(value))
    out.print(table)
