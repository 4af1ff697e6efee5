"""Prints the rewriting tables of docs/accuracy.md. Usage: rewriting.py DATA [MODEL...]"""

import sys
from pathlib import Path

import msgspec

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.store.folder import shipped_names
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.rewriting import measure
from dialcoref.model.training.rewriting.pairs import read_chats

SETS = ("cast-2020", "cast-2021", "own-dev", "own-test")
COLUMNS = """precision recall f1 repaired left_alone wrong_unflagged unsure standalone_right
rewritten_right""".split()


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(data: Path, names: list[str]) -> None:
    corpora = load_recipe("base-rewriter").corpora
    models = {name: load(ModelChoice(name, "cpu", cache_mb=16, rewrites=True)) for name in names}
    row("Set", "Rewriter", *COLUMNS, "calibration error")
    row(*["---"] * (3 + len(COLUMNS)))
    for name in SETS:
        turns = list(measure.follow_ups(read_chats(name, corpora[name], data)))
        needy, alone = (
            sum(map(bool, flags))
            for flags in zip(*((t.wanted, t.is_standalone) for t in turns), strict=True)
        )
        title = f"{name} ({len(turns)} turns: {needy} to repair, {alone} standalone)"
        if name.startswith("cast"):
            automatic = msgspec.structs.replace(corpora[name], layout="cast-automatic")
            theirs = [t.reference for t in measure.follow_ups(read_chats(name, automatic, data))]
            row(title, "the organisers'", *measure.restored_terms(turns, theirs).values())
        for model_name, model in models.items():
            rewrites = [model.rewrite(turn.chat) for turn in turns]
            scores = measure.report(turns, rewrites)
            error = measure.calibration_error(turns, rewrites)
            row(title, model_name, *(scores[column] for column in COLUMNS), error)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or shipped_names())
