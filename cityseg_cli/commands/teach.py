"""cityseg teach"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import out, progress, say
from cityseg_cli.commands.options import Columns, Crs, Device, Inputs, Model, NoPicture, Units, Up, ZUnits

MOST_LINES = 15  # of each list


def teach(
    inputs: Inputs,
    examples: Annotated[
        Path, typer.Option(help="Labelled points or polygons: CSV with x,y,z,label, GeoJSON, GeoPackage or Shapefile.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model to write: NAME.safetensors.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier taught model.")] = False,
    model: Model = "default",
    device: Device = "auto",
    no_picture: NoPicture = False,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Correct a model, or teach it a new class, with a few examples.

    Example: cityseg teach tile.las --examples clicks.csv -o site.safetensors
    """
    from cityseg_cli.reports.tables import plain_table
    from cityseg_cli.training.teaching.usage import segment_command

    reading = cityseg_cli.ReadOptions(units, z_units, crs, columns=columns, up=up)
    options = cityseg_cli.SegmentOptions(model=model, device=device, reading=reading, picture=not no_picture)
    with progress("Encoding") as advance:
        summary = cityseg_cli.teach(inputs, examples, output, options, overwrite=overwrite, advance=advance)
    for name, parent in summary.new_classes.items():
        say(f"New class: {name}, under {parent}")
    _list("Outside every cloud, and not used", [_describe(example) for example in summary.outside])
    _list(
        "Contradict each other (the smaller shape counts, then the later)",
        [" and ".join(map(_describe, pair)) for pair in summary.contradictions],
    )
    moved = [(*pair, area) for pair, area in summary.moved.items() if area >= 0.5]
    rows = [(before, after, f"{area:,.0f}") for before, after, area in moved[:MOST_LINES]]
    if rest := moved[MOST_LINES:]:
        rows.append((f"{len(rest)} other pairs", "", f"{sum(area for *_, area in rest):,.0f}"))
    if rows:
        out.print(plain_table(["Was", "Is now"], ["Area m²"], rows))
    else:
        say("No label changed: the model agreed with the examples already.")
    say(f"Wrote {output}, which holds {summary.examples:,} example{'s' * (summary.examples != 1)}. To use it:")
    say(f"  {segment_command(inputs, replace(options, model=output, labels=summary.legend))}")


def _describe(example: "cityseg_cli.Example") -> str:
    return f"'{example.label}' {'around' if example.rings else 'at'} {example.x:.10g}, {example.y:.10g}"


def _list(title: str, lines: list[str]) -> None:
    if lines:
        more = [f"and {len(lines) - MOST_LINES:,} more"] if len(lines) > MOST_LINES else []
        say("\n  ".join([f"{title}:", *lines[:MOST_LINES], *more]))
