"""Prints the rewriting tables of docs/accuracy.md. Usage: rewriting.py DATA [MODEL...]"""

import sys
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

import msgspec

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.store.folder import shipped_names
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.rewriter import measure
from dialcoref.model.training.rewriter.layouts import read_corpus

SETS = ("real-dev", "written-dev", "cast-2020", "cast-2021")
COLUMNS = "saved", "wrong", "repaired", "precision", "recall", "f1"
TIMES = "p50 ms", "p95 ms"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def timed(model, turns):
    """With `entities`, as a caller gets by default."""
    rewrites, times = [], []
    for turn in turns:
        started = perf_counter()
        rewrites.append(model.rewrite(turn.chat))
        times.append(1000 * (perf_counter() - started))
    return rewrites, (round(median(times)), round(quantiles(times, n=20)[-1]))


def main(data: Path, names: list[str]) -> None:
    corpora = load_recipe("base").corpora
    models = {name: load(ModelChoice(name, "cpu", rewrites=True)) for name in names}
    row("Set", "Turns", "Rewriter", *COLUMNS, "calibration error", *TIMES)
    row(*["---"] * (4 + len(COLUMNS) + len(TIMES)))
    for name in SETS:
        turns = list(measure.cases(read_corpus(name, corpora[name], data)))
        if name.startswith("cast"):
            automatic = msgspec.structs.replace(corpora[name], layout="cast-automatic")
            theirs = [t.reference for t in measure.cases(read_corpus(name, automatic, data))]
            scores = measure.restored_terms(turns, theirs)
            row(name, len(turns), "the organisers'", *(scores.get(c, "") for c in COLUMNS))
        for model_name, model in models.items():
            rewrites, times = timed(model, turns)
            texts = [rewrite.text for rewrite in rewrites]
            scores = measure.report(turns, rewrites) | measure.restored_terms(turns, texts)
            error = measure.calibration_error(turns, rewrites)
            row(name, len(turns), model_name, *map(scores.get, COLUMNS), error, *times)
            for label in sorted({turn.label for turn in turns if turn.label}):
                own = [pair for pair in zip(turns, rewrites, strict=True) if pair[0].label == label]
                row(
                    f"  {label}",
                    len(own),
                    model_name,
                    *measure.report(*zip(*own, strict=True)).values(),
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or shipped_names())
