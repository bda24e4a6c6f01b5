"""cityseg segment"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import complain, exit_if_failed, out, progress, say
from cityseg_cli.commands.options import Columns, Conv, Crs, Device, Inputs, Model, Units, Up, Votes, ZUnits
from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.options import Route, SegmentOptions, parse_crop
from cityseg_cli.kernels.backends import Backend


def segment(
    inputs: Inputs,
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
    resume: Annotated[bool, typer.Option("--resume", help="Skip files that this same command has done.")] = False,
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
    up: Up = None,
    columns: Columns = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Draw a PNG beside each output, or one of all if FILE.png follows.")
    ] = False,
    crop: Annotated[
        str | None,
        typer.Option(metavar="WINDOW", help="Try a part first: a side in metres, or WEST,SOUTH,EAST,NORTH."),
    ] = None,
    taxonomy: Annotated[Path | None, typer.Option(help="An edited taxonomy file.", show_default="the model's")] = None,
    route: Annotated[
        Route, typer.Option(help="What finds a new thing: the graph encoder, CLIP's view, or both.")
    ] = Route.VIEW,
    no_picture: Annotated[
        bool,
        typer.Option("--no-picture", help="Tell surfaces apart by the model alone, without DINOv2. Less accurate."),
    ] = False,
) -> None:
    """Label every point, in your own words.

    Example: cityseg segment tile.las --labels "roof,solar panel"

    Example: cityseg segment tile.las --labels "red roofs,trees taller than 10 m,cars on the road"

    Example: cityseg segment tile.las --labels "tennis court" --crop 100 --preview

    Example: cityseg segment tiles/ -o classified/ --resume
    """
    options = SegmentOptions(
        model=model,
        device=device,
        votes=votes,
        reclassify=reclassify,
        las14=las14,
        reading=cityseg_cli.ReadOptions(units, z_units, crs, columns=columns, up=up),
        conv=conv,
        taxonomy=taxonomy,
        route=route,
        crop=None if crop is None else parse_crop(crop),
        picture=not no_picture,
    )
    picture = next((name for name in inputs if preview and name.lower().endswith(".png")), None)
    with progress("Segmenting") as advance:
        run = cityseg_cli.segment(
            [name for name in inputs if name != picture],
            None if labels is None else ",".join(labels),
            output,
            options,
            overwrite=overwrite,
            resume=resume,
            preview=picture or preview,
            workers=workers,
            scheduler=scheduler,
            advance=advance,
            on_start=partial(_announce, labels is not None),
            on_file=lambda result: complain(result) if isinstance(result, CitysegError) else say(_describe(result)),
        )
    for path in run.previews:
        say(f"Wrote {path}")
    if run.outcomes:
        from cityseg_cli.reports.tables import label_table

        out.print(label_table(run.legend, run.meanings, run.outcomes))
    if kept := sum(outcome.kept for outcome in run.outcomes):
        say(f"{kept:,} points kept the class that they had, in place of their label's code. --reclassify changes them.")
    exit_if_failed(list(run.failures), len(run.sources))


def _announce(asked: bool, run: "cityseg_cli.Run") -> None:
    """A long run should not be the way to learn that a word was misread."""
    for words, meaning in zip(run.legend, run.meanings, strict=True):
        if asked and words.casefold() != meaning:
            say(f"Reading '{words}' as: {meaning}")
    if run.resumed:
        say(f"{run.resumed} of {len(run.sources)} files are already done")


def _describe(outcome: "cityseg_cli.Outcome") -> str:
    skipped = f"; {outcome.skipped:,} noise or withheld points were left unlabelled" if outcome.skipped else ""
    skipped += f"; {outcome.noise:,} were found to be noise" if outcome.noise else ""
    wrote = f"Wrote {outcome.destination}: {sum(outcome.points):,} points, read in {outcome.units}{skipped}"
    if outcome.blind_to_panels < 0.01:
        return wrote
    where = "it" if outcome.blind_to_panels > 0.99 else f"{outcome.blind_to_panels:.0%} of it"
    return f"{wrote}\nSolar panels cannot be found in {where}: that takes colour, and 4 points a square metre."
