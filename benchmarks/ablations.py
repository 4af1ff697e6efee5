"""Trains the ablations and prints their table. Usage: ablations.py DATA RUNS

Models that are already in RUNS are not trained again.
"""

import sys
from pathlib import Path

from accuracy import TEST_SETS, read_test_set

from dialcoref import Resolver, score
from dialcoref.model.store.folder import MANIFEST
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.trainer import Trainer
from dialcoref.ua_format.scoring import bootstrap

ABLATIONS = ("no-singletons", "no-speakers", "mixed")


def scores_of(name: str, data: Path, runs: Path) -> list:
    if not (runs / name / MANIFEST).exists():
        Trainer(load_recipe(f"ablations/{name}"), data, runs / name).train()
    resolver = Resolver(runs / name, device="cpu")
    keys = [read_test_set(data, title) for title in TEST_SETS]
    return [score(key, [resolver.resolve(d.with_entities(())) for d in key]) for key in keys]


def main(data: Path, runs: Path) -> None:
    print("| Recipe | " + " | ".join(TEST_SETS) + " |\n|---|---|---|---|")
    reference = scores_of("reference", data, runs)
    print("| reference | " + " | ".join(f"{scores.conll:.2f}" for scores in reference) + " |")
    for name in ABLATIONS:
        cells = []
        for scores, baseline in zip(scores_of(name, data, runs), reference, strict=True):
            low, high = bootstrap.interval(scores, baseline)
            cells.append(f"{scores.conll - baseline.conll:+.1f} ({low:+.1f} to {high:+.1f})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
