"""`dialcoref train`"""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialcoref.model.errors import ModelError
from dialcoref.service.cli import options
from dialcoref.service.cli.console import err, progress_bar, say
from dialcoref.service.cli.options import option

if TYPE_CHECKING:
    from dialcoref.model.training.pipeline import Planned

_STEPS_A_LINE = 20


def _print(plan: Sequence[Planned]) -> None:
    width = max(len(step.name) for step in plan)
    for step in plan:
        reads = ", ".join(f"{unit}: {count:,}" for unit, count in step.reads.items())
        print(f"{step.name:{width}}  {step.digest}  {step.state:10}  {reads}".rstrip())


def train(
    recipes: Annotated[
        list[str],
        typer.Argument(
            help="A TOML file, or a shipped recipe such as `fine-tune`. Of several, each goes on "
            "from the model that the one before made."
        ),
    ],
    data: Annotated[Path, option("data", "The folder that the recipe's files are in.")],
    output: Annotated[
        Path | None, option("output", "The model folder. Run again to resume.", "-o")
    ] = None,
    plan: Annotated[
        bool, option("plan", "Only list the steps, which are done, and how much each reads.")
    ] = False,
    until: Annotated[
        str | None, option("until", "Run only this step and those that it needs.")
    ] = None,
    steps: Annotated[
        list[Path] | None,
        option(
            "steps",
            "A folder of finished steps that runs can share, in place of OUTPUT/checkpoints. "
            "Of several, the first takes the new steps.",
        ),
    ] = None,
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
    if not (output or plan):
        raise typer.BadParameter("name the model folder", param_hint="--output")
    from dialcoref.model.training.pipeline import Pipeline
    from dialcoref.model.training.recipe import load_chain

    chain = load_chain(recipes, start_from, seed)
    pipeline = Pipeline(chain, data, output or Path(), device, threads, steps or ())
    if plan:
        _print(pipeline.plan(until))
        return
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

        pipeline.run(on_step, until)
    say(f"Stopped after {until}." if until else f"Done. Use it with --model {output}")
