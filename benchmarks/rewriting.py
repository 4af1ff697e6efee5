"""Prints the rewriting tables of docs/accuracy.md, or the times of docs/performance.md."""

import argparse
import json
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

import msgspec

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.store.folder import shipped_names
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.rewriter import measure
from dialcoref.model.training.rewriter.layouts import read_corpus

SETS = ("real-dev", "written-dev", "cast-2020", "cast-2021")
COLUMNS = "saved", "wrong", "repaired", "precision", "recall", "f1"
TEXT_ONLY = RewriteOptions(entities=False)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def turns_of(name, data, **settings):
    corpus = msgspec.structs.replace(load_recipe("base").corpora[name], **settings)
    return list(measure.cases(read_corpus(name, corpus, data)))


def print_times(models, turns):
    """The models take turns, so that a drifting machine slows them alike."""
    times = {name: [] for name in models}
    for turn in turns:
        for name, model in models.items():
            started = perf_counter()
            model.rewrite(turn.chat)
            times[name].append(1000 * (perf_counter() - started))
    row("Rewriter", "p50 ms", "p95 ms")
    row(*["---"] * 3)
    for name, own in times.items():
        row(name, round(median(own)), round(quantiles(own, n=20)[-1]))


def print_scores(name, model_name, turns, rewrites):
    texts = [rewrite.text for rewrite in rewrites]
    scores = measure.report(turns, rewrites) | measure.restored_terms(turns, texts)
    error = measure.calibration_error(turns, rewrites)
    row(name, len(turns), model_name, *map(scores.get, COLUMNS), error)
    for label in sorted({turn.label for turn in turns if turn.label}):
        own = [pair for pair in zip(turns, rewrites, strict=True) if pair[0].label == label]
        row(f"  {label}", len(own), model_name, *measure.report(*zip(*own, strict=True)).values())


def keep_answers(path, turns, rewrites):
    with path.open("w", encoding="utf-8") as file:
        for turn, own in zip(turns, rewrites, strict=True):
            chat = [(message.speaker, message.text) for message in turn.chat.messages]
            answer = {"text": own.text, "verdict": own.verdict, "confidence": own.confidence}
            marks = {"label": turn.label, "needs_repair": turn.needs_repair}
            line = {"chat": chat, **answer, **marks, "is_right": turn.is_right(own.text)}
            print(json.dumps(line), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=shipped_names(), help="Names or folders.")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--times", action="store_true", help="Time the real turns instead.")
    parser.add_argument("--answers", type=Path, help="A folder for every answer, to read or grade.")
    given = parser.parse_args()
    models = {
        name: load(ModelChoice(name, "cpu", threads=given.threads, rewrites=True))
        for name in given.models
    }
    if given.times:
        print_times(models, turns_of("real-dev", given.data))
        return
    row("Set", "Turns", "Rewriter", *COLUMNS, "calibration error")
    row(*["---"] * (4 + len(COLUMNS)))
    for name in given.sets:
        turns = turns_of(name, given.data)
        if name.startswith("cast"):
            theirs = [t.reference for t in turns_of(name, given.data, layout="cast-automatic")]
            scores = measure.restored_terms(turns, theirs)
            row(name, len(turns), "the organisers'", *(scores.get(c, "") for c in COLUMNS))
        for model_name, model in models.items():
            rewrites = [model.rewrite(turn.chat, TEXT_ONLY) for turn in turns]
            print_scores(name, model_name, turns, rewrites)
            if given.answers:
                given.answers.mkdir(parents=True, exist_ok=True)
                keep_answers(given.answers / f"{model.name}-{name}.jsonl", turns, rewrites)


if __name__ == "__main__":
    main()
