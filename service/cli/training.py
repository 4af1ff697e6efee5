"""`dialcoref train`"""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dialcoref.model.errors import ModelError
from dialcoref.service.cli import options
from dialcoref.service.cli.console import err, progress_bar, say
from dialcoref.service.cli.options import option

_STEPS_A_LINE = 20


def train(
    recipes: Annotated[
        list[str],
        typer.Argument(
            help="A TOML file, or a shipped recipe such as `fine-tune`. Of several, each goes on "
            "from the model that the one before made."
        ),
    ],
    data: Annotated[Path, option("data", "The folder that the recipe's files are in.")],
    output: Annotated[Path, option("output", "The model folder. Run again to resume.", "-o")],
    seed: Annotated[
        int | None, option("seed", "In place of the recipe's.", min=0, max=2**31)
    ] = None,
    start_from: Annotated[
        str | None, option("start-from", "The model to go on from, in place of the recipe's.")
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Train a model by a recipe's stages."""
    if not find_spec("torch"):
        raise ModelError("training needs the `train` extra: pip install '.[train]' in the checkout")
    from dialcoref.model.training.trainers import TRAINERS, chain

    links = chain(recipes, output, start_from, seed)
    losses: list[float] = []
    with progress_bar() as progress:
        bar = progress.add_task("")

        def on_step(stage: str, done: int, total: int, loss: float | None) -> None:
            line = f"{stage}: step {done} of {total}"
            if loss is not None:
                losses.append(loss)
                line += f", loss {sum(losses) / len(losses):.3f}"
            progress.update(bar, description=line, completed=done, total=total)
            if (
                done % (_STEPS_A_LINE if loss is not None else 1 + total // 10) == 0
                or done == total
            ):
                losses.clear()
                if not err.is_terminal:
                    say(line)

        for recipe, folder in links:
            TRAINERS[recipe.trains](recipe, data, folder, device, threads).train(on_step)
    say(f"Done. Use it with --model {output}")
