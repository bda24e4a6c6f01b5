"""`cityseg info`: what the tool understands of a file."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from cityseg_cli.clouds.paths import find_inputs
from cityseg_cli.clouds.source import ReadOptions
from cityseg_cli.commands.cloud_options import Crs, LabelField, Units, ZUnits
from cityseg_cli.errors import CitysegError

if TYPE_CHECKING:
    from cityseg_cli.clouds.summary import Summary


def info(
    inputs: Annotated[list[str], typer.Argument(help="Point cloud files, folders or globs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list with one object for each file.")] = False,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
    label_field: LabelField = None,
) -> None:
    """Show units, density, colour, classes and damage of point clouds."""
    from cityseg_cli.clouds.summary import summarise

    options = ReadOptions(units, z_units, crs, label_field)
    errors = Console(stderr=True)
    paths = track(find_inputs(inputs), "Reading", console=errors, transient=True, disable=not errors.is_terminal)
    summaries = [summarise(path, options) for path in paths]
    readable = [summary for summary in summaries if not summary.problem]
    if as_json:
        typer.echo(json.dumps([asdict(summary) for summary in summaries], indent=2))
    else:
        _print(readable)
    if problems := [summary.problem for summary in summaries if summary.problem]:
        raise CitysegError("\n".join(dict.fromkeys(problems)))


def _print(summaries: list["Summary"]) -> None:
    console = Console()
    for summary in summaries:
        console.print(Text(summary.path, style="bold"), soft_wrap=True)
        table = Table(show_header=False, box=None)
        table.add_column(style="dim", no_wrap=True)
        table.add_column(overflow="fold")
        for name, value in _facts(summary).items():
            if value:
                table.add_row(name, Text(value))
        console.print(table)
    if len(summaries) > 1:
        console.print(Text(f"{sum(summary.points or 0 for summary in summaries):,} points in {len(summaries)} files"))


def _facts(summary: "Summary") -> dict[str, str | None]:
    corners = zip("XYZ", summary.minimum or (), summary.maximum or (), strict=True)
    return {
        "Format": summary.format,
        "Points": f"{summary.points:,}, {summary.points_per_square_metre:g} per square metre",
        "Units": summary.units,
        "CRS": summary.crs or "not named",
        "Bounds": "\n".join(f"{axis} {low:.10g} to {high:.10g}" for axis, low, high in corners),
        "Size": " x ".join(f"{side:,.1f}" for side in summary.size_metres or ()) + " m",
        "Colour": summary.colour or "none",
        "Intensity": " to ".join(f"{end:g}" for end in summary.intensity or ()) or "none",
        "Returns": f"up to {summary.most_returns} a pulse" if summary.most_returns else "none",
        "Classes": "; ".join(f"{code}: {count:,}" for code, count in summary.classes.items()) or "none",
        "Withheld": f"{summary.withheld:,}" if summary.withheld else None,
        "Fields": ", ".join(summary.fields),
        "Labels": "; ".join(f"{number}: {words}" for number, words in enumerate(summary.legend or (), 1)),
        "Notes": "\n".join(summary.notes),
    }
