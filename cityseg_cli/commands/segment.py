"""cityseg segment"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cityseg_cli.commands.cloud_options import Crs, Units, ZUnits
from cityseg_cli.commands.console import complain, exit_if_failed, out, progress, say
from cityseg_cli.commands.model_options import Conv, Device, Model, Votes
from cityseg_cli.errors import CitysegError
from cityseg_cli.kernels.backends import Backend

if TYPE_CHECKING:
    from cityseg_cli.inference.run import Outcome


def segment(
    inputs: Annotated[list[str], typer.Argument(help="Point cloud files, folders or globs.", show_default=False)],
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--labels",
            "-l",
            metavar="WORDS",
            help='What to find: "roof,solar panel". With codes, "roof=6", they also go into the classification.',
            show_default="the ASPRS classes",
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="PATH", help="A file or a folder.", show_default="NAME.cityseg.EXT"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier outputs.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Skip files whose output is there.")] = False,
    reclassify: Annotated[bool, typer.Option("--reclassify", help="Also change points that have a class.")] = False,
    las14: Annotated[bool, typer.Option("--las14", help="Upgrade to LAS 1.4, which holds codes above 31.")] = False,
    model: Model = "default",
    device: Device = "auto",
    conv: Conv = Backend.BUILTIN,
    votes: Votes = 1,
    workers: Annotated[int, typer.Option(min=1, help="Processes that share the files, and the GPUs.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
) -> None:
    """Label every point, in your own words.

    Example: cityseg segment tile.las --labels "roof,solar panel"
    """
    from cityseg_cli.clouds.paths import find_inputs, plan_outputs, without_outputs
    from cityseg_cli.clouds.source import ReadOptions
    from cityseg_cli.vocabulary.labels import split_labels

    words = None if labels is None else ",".join(labels)
    if words is not None:
        split_labels(words)  # refuse a bad list before torch takes its time to load
    if overwrite and resume:
        raise CitysegError("--resume keeps earlier outputs and --overwrite replaces them. Give one of the two.")
    target = None if output is None else Path(output)
    sources = without_outputs(find_inputs(inputs), target)
    is_folder = output is not None and (output.endswith(("/", os.sep)) or any(Path(name).is_dir() for name in inputs))
    planned = plan_outputs(sources, target, is_folder, overwrite or resume)

    from cityseg_cli.inference.batch import segment_files
    from cityseg_cli.inference.run import FileSegmenter, SegmentOptions
    from cityseg_cli.inference.workers import open_executor
    from cityseg_cli.reports.tables import label_table

    reading = ReadOptions(units, z_units, crs)
    segmenter = FileSegmenter(SegmentOptions(words, model, device, votes, reclassify, las14, reading, conv))
    todo = {
        source: path
        for source, path in zip(sources, planned, strict=True)
        if not (resume and segmenter.done(source, path))
    }
    if len(todo) < len(sources):
        say(f"{len(sources) - len(todo)} of {len(sources)} files are already done")
    outcomes, failed, size = [], [], sum(source.stat().st_size for source in todo)
    with open_executor(min(workers, len(todo)), scheduler) as executor, progress("Segmenting", size) as advance:
        for source, result in segment_files(segmenter, sources, todo, executor, advance):
            if isinstance(result, CitysegError):
                complain(result)
                failed.append(source)
            else:
                say(describe(result))
                outcomes.append(result)
    if outcomes:
        out.print(label_table(segmenter.labels, segmenter.taxonomy, outcomes))
    exit_if_failed(failed, len(sources))


def describe(outcome: Outcome) -> str:
    skipped = f"; {outcome.skipped:,} noise or withheld points were left unlabelled" if outcome.skipped else ""
    return f"Wrote {outcome.destination}: {sum(outcome.points):,} points, read in {outcome.units}{skipped}"
