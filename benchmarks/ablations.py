"""Trains the ablations and prints their table. Usage: ablations.py DATA RUNS

Steps that are already in RUNS are not run again.
"""

import sys
from pathlib import Path

from accuracy import TEST_SETS, read_test_set

from dialcoref import Resolver, score
from dialcoref.model.training.pipeline import Pipeline
from dialcoref.model.training.recipe import load_recipe
from dialcoref.ua_format.scoring import bootstrap

ABLATIONS = ("no-singletons", "no-speakers", "mixed")


def scores_of(name: str, data: Path, runs: Path) -> list:
    recipe = load_recipe(f"ablations/{name}")
    Pipeline([recipe], data, runs / name, steps=[runs / "steps"]).run()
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
