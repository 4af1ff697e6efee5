"""File-to-file speed, start-up and peak memory. It runs in a fresh process of its own."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from time import perf_counter, process_time

import psutil

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice
from dialcoref.service.batch.files import Formats, Task
from dialcoref.service.batch.runners import LocalRunner
from dialcoref.ua_format.document import Document

GROWTH = 10


def peak_megabytes() -> float:
    if sys.platform == "linux":  # Unlike ru_maxrss, this does not inherit the parent's peak.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    memory = psutil.Process().memory_info()
    return int(getattr(memory, "peak_wset", memory.rss)) / 1e6


def _repeated(document: Document, times: int) -> Document:
    words, turns = len(document.words), document.sentences[-1].turn + 1
    sentences = (
        replace(s, start=s.start + n * words, end=s.end + n * words, turn=s.turn + n * turns)
        for n in range(times)
        for s in document.sentences
    )
    return Document(document.id, document.words * times, tuple(sentences))


def measure(
    choice: ModelChoice, files: list[Path], words: int, output: Path, sample: Document, layers: bool
) -> dict[str, float]:
    runner = LocalRunner(choice, Formats(None, None, layers=layers))
    loaded = runner.model
    tasks = [Task(file, output / f"{number}{file.suffix}") for number, file in enumerate(files)]
    started, started_cpu = perf_counter(), process_time()
    for _, failures in runner.run(tasks, lambda _: None):
        if failures:
            raise ModelError(str(failures[0]))
    seconds, cpu_seconds = perf_counter() - started, process_time() - started_cpu
    # On a CPU several windows are encoded at once, so the share is one of processor time.
    total = cpu_seconds if loaded.device == "cpu" else seconds
    figures = {
        "words": words,
        "words_per_second": words / seconds,
        "encoder_share": getattr(loaded.backend, "encoder_seconds", 0) / total,
        "peak_mb": peak_megabytes(),
    }

    def time(document: Document) -> float:
        started = perf_counter()
        loaded.resolve(document, layers=layers)
        return perf_counter() - started

    before, longer, after = time(sample), time(_repeated(sample, GROWTH)), time(sample)
    return figures | {"time_at_ten_times_the_length": longer / ((before + after) / 2)}
