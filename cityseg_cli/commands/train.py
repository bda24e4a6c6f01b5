"""cityseg train"""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from cityseg_cli.commands.console import err, progress, say
from cityseg_cli.commands.model_options import Device

REPORTS = 20  # lines in the course of a stage


def train(
    stores: Annotated[list[Path], typer.Argument(help="Stores that preprocess made.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run folder.")],
    stage: Annotated[int, typer.Option(min=1, max=2, help="1 for the base classes, then 2 for all classes.")],
    config: Annotated[
        str | None, typer.Option(help="A bundled config or a YAML file.", show_default="stage 1's, or else default")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="Optimiser steps.", show_default="the config's")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Fit the schedule into this time.")] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a run folder, a weights file, or 'default'.")
    ] = None,
    taxonomy: Annotated[Path | None, typer.Option(help="A taxonomy file.", show_default="the model's")] = None,
    device: Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace this stage's earlier result.")] = False,
) -> None:
    """Train a model, one stage at a time.

    Example: cityseg train prepared/ --stage 1 --config tiny -o run/
    """
    from cityseg_cli.training import run
    from cityseg_cli.training.loop import Step

    options = run.TrainOptions(stage, config, steps, minutes, init, taxonomy, device, overwrite)
    history = [Step(number=0, progress=0, seconds=0, voxels=0, loss=0, rate=0)]
    with progress(f"Stage {stage}") as advance:

        def report(step: Step) -> None:
            advance(step.progress - history[-1].progress)
            history.append(step)
            if int(step.progress * REPORTS) > int(history[0].progress * REPORTS):
                speed = sum(done.voxels for done in history[1:]) / (step.seconds - history[0].seconds)
                loss = fmean(done.loss for done in history[1:])
                err.print(f"{step.progress:4.0%}  step {step.number:,}  loss {loss:.3f}  {speed:,.0f} voxels/s")
                del history[:-1]

        weights = run.train(stores, output, options, report)
    if weights:
        say(f"Wrote {weights}")
