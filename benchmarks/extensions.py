"""Trains the extensions and prints the table of docs/extensions.md.

Usage: extensions.py DATA RUNS [THREADS], from a folder that holds the model `encoder`. Finished
runs are kept in RUNS.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from time import process_time

import msgspec
from accuracy import TEST_SETS, read_test_set

from dialcoref import score
from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.store.folder import ModelFolder
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.pipeline import Pipeline
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.resolver.frozen import frozen_encoder
from dialcoref.ua_format.scoring.links import pronoun_errors

METHODS = (
    *("plain", "attended-antecedent", "entity-equalization", "span-clustering"),
    *("cluster-merging", "cluster-merging-mean", "cluster-merging-easy-first"),
    *("syntax", "roles", "attention"),
)
SEEDS = (1, 2, 3)
DEV_SETS = ("light-dev", "persuasion-dev", "ami-dev")
TIMINGS = 6


def heads_milliseconds(runs: Path, documents: list, threads: int | None) -> dict[str, float]:
    """For 1,000 words in ONNX Runtime on one thread, without the encoder: the best of a few."""
    engines = {}
    for method in METHODS:
        folder = runs / f"{method}-{SEEDS[0]}"
        loaded = load(ModelChoice(folder, "cpu", threads=1, cache_dir=folder / "prepared"))
        loaded.backend.encode = frozen_encoder(ModelFolder.open("encoder"), "auto", threads)
        engines[method] = loaded.engine
    seconds = dict.fromkeys(METHODS, float("inf"))
    for _ in range(TIMINGS):
        for method, engine in engines.items():
            started = process_time()
            for document in documents:
                finish(engine, engine.begin(document))
            seconds[method] = min(seconds[method], process_time() - started)
    words = sum(len(document.words) for document in documents)
    return {method: 1e6 * best / words for method, best in seconds.items()}


def run(method: str, seed: int, data: Path, folder: Path, sets: dict, threads: int | None) -> dict:
    recipe = msgspec.structs.replace(load_recipe(f"extensions/{method}"), seed=seed)
    pipeline = Pipeline([recipe], data, folder, threads=threads, steps=[folder.parent / "steps"])
    manifest, task = pipeline.run(), pipeline.model.tasks["resolver"]
    evaluator = task.evaluator(task.loaded(task.trained[-1]))

    def resolved(name: str, higher_order: bool = True) -> list:
        decoding = msgspec.structs.replace(manifest.decoding, higher_order=higher_order)
        return evaluator.resolve(sets[name], decoding)

    answers = {name: resolved(name) for name in sets}
    conll = {name: score(sets[name], answers[name]).conll for name in sets}
    pairs = [pair for name in TEST_SETS for pair in zip(sets[name], answers[name], strict=True)]
    errors = asdict(pronoun_errors(pairs))
    figures = {
        "dev": mean(conll[name] for name in DEV_SETS),
        "test": mean(conll[name] for name in TEST_SETS),
        "confusions": errors["singular_to_plural"] + errors["plural_to_singular"],
        "mixed": errors["mixed_entities"],
    }
    if manifest.architecture.higher_order:
        figures["off"] = mean(score(sets[n], resolved(n, False)).conll for n in DEV_SETS)
    for measures in manifest.provenance["stages"][0].get("dev_trees", {}).values():
        figures |= measures
    return figures


def cell(runs: list[dict], name: str) -> str:
    values = [figures[name] for figures in runs if name in figures]
    if name in ("dev", "off", "test") and values:
        return f"{mean(values):.2f} ± {stdev(values):.2f}"
    return f"{mean(values):.1f}" if values else ""


def main(data: Path, runs: Path, threads: int | None = None) -> None:
    corpora = load_recipe("extensions/plain").corpora
    sets = {name: read_corpus(name, corpora[name], data) for name in DEV_SETS}
    sets |= {title: read_test_set(data, title) for title in TEST_SETS}
    found: dict[str, list[dict]] = {method: [] for method in METHODS}
    for seed in SEEDS:
        for method in METHODS:
            kept = runs / f"{method}-{seed}" / "figures.json"
            if not kept.exists():
                kept.write_text(json.dumps(run(method, seed, data, kept.parent, sets, threads)))
            found[method].append(json.loads(kept.read_text()))
    dev = [document for name in DEV_SETS for document in sets[name]]
    for method, milliseconds in heads_milliseconds(runs, dev, threads).items():
        found[method][0]["ms"] = milliseconds
    columns = ("dev", "off", "test", "confusions", "mixed", "ms", "uas", "las", "role_f1")
    print("| method | " + " | ".join(columns) + " |\n" + "|---" * (1 + len(columns)) + "|")
    for method, figures in found.items():
        print(f"| {method} | " + " | ".join(cell(figures, name) for name in columns) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
