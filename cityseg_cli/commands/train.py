"""cityseg train"""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import err, out, progress, say
from cityseg_cli.commands.options import Conv, Device
from cityseg_cli.kernels.backends import Backend

REPORTS = 20  # lines in the course of a stage


def train(
    stores: Annotated[list[Path], typer.Argument(help="Stores that preprocess made.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run folder.")],
    stage: Annotated[int, typer.Option(min=1, max=2, help="1 for the base classes, then 2 for all classes.")],
    config: Annotated[
        str | None,
        typer.Option(help="A bundled config or a YAML file.", show_default="stage 1's, finetune or default"),
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the config: losses.hinge=0.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="Optimiser steps.", show_default="the config's")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Fit the schedule into this time.")] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a run folder, a weights file, or 'default'.")
    ] = None,
    taxonomy: Annotated[Path | None, typer.Option(help="A taxonomy file.", show_default="the model's")] = None,
    validate: Annotated[
        list[Path] | None, typer.Option(metavar="STORE", help="Held-out clouds.", show_default="the val split")
    ] = None,
    accumulate: Annotated[int, typer.Option(min=1, help="Take each batch in this many passes, to save memory.")] = 1,
    device: Device = "auto",
    conv: Conv = Backend.BUILTIN,
    resume: Annotated[bool, typer.Option("--resume", help="Continue this stage from where it was saved.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace this stage's earlier result.")] = False,
) -> None:
    """Train a model, one stage at a time.

    Example: cityseg train prepared/ --stage 1 --config tiny -o run/

    To fine-tune the bundled model: cityseg train prepared/ --stage 2 --init default -o run/
    """
    more = changes or (), validate or (), accumulate, conv
    options = cityseg_cli.TrainOptions(stage, config, steps, minutes, init, taxonomy, device, overwrite, resume, *more)
    history: list[cityseg_cli.Step] = []  # from the step of the last line
    changed: list[cityseg_cli.ClassChange] = []
    with progress(f"Stage {stage}") as advance:

        def report(step: cityseg_cli.Step) -> None:
            advance(step.progress - (history[-1].progress if history else 0))
            if not history:  # a resumed stage does not begin at 0
                history.append(cityseg_cli.Step() if step.number == 1 else step)
            if step is not history[0]:
                history.append(step)
            if step.loss is None:
                err.print(f"Step {step.number:,} was skipped: its loss or gradient was not finite")
            elif int(step.progress * REPORTS) > int(history[0].progress * REPORTS):
                speed = sum(done.voxels for done in history[1:]) / (step.seconds - history[0].seconds)
                loss = fmean(done.loss for done in history[1:] if done.loss is not None)
                err.print(f"{step.progress:4.0%}  step {step.number:,}  loss {loss:.3f}  {speed:,.0f} voxels/s")
                del history[:-1]
            if step.validation is not None:
                err.print(f"{step.progress:4.0%}  step {step.number:,}  validation mIoU {step.validation:.1f}")

        note = partial(err.print, soft_wrap=True)
        weights = cityseg_cli.train(stores, output, options, report, note, changed.extend)
    if changed:
        from cityseg_cli.reports.tables import fine_tuning_table

        out.print(fine_tuning_table(changed))
    if weights:
        say(f"Wrote {weights}")
