"""cityseg review"""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import progress, say
from cityseg_cli.commands.options import Columns, Crs, Device, Model, NoPicture, Units, Up, ZUnits


def review(
    cloud: Annotated[str, typer.Argument(help="A point cloud file.")],
    labels: Annotated[
        list[str] | None,
        typer.Option("--labels", "-l", metavar="WORDS", help="The labels to start with.", show_default="common ones"),
    ] = None,
    examples: Annotated[
        Path | None, typer.Option(help="The CSV that keeps your clicks.", show_default="NAME.cityseg.examples.csv")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="For all that is written.", show_default="the cloud's"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier results without asking.")] = False,
    model: Model = "default",
    device: Device = "auto",
    no_picture: NoPicture = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1.", show_default="a free one")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Correct the labels by clicking in a browser, and keep a model that has learned from it.

    Example: cityseg review tile.las
    """
    reading = cityseg_cli.ReadOptions(units, z_units, crs, columns=columns, up=up)
    options = cityseg_cli.SegmentOptions(model=model, device=device, reading=reading, picture=not no_picture)
    options = options.with_labels(",".join(labels) if labels else None)
    with progress("Labelling") as advance:
        server = cityseg_cli.open_review(
            cloud, examples, output, options, port=port, overwrite=overwrite, advance=advance
        )
    with server, suppress(KeyboardInterrupt):
        say(f"Open {server.url}\nEvery click is saved at once. Press Ctrl+C here to stop.")
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[server.url_for_one_use()], daemon=True).start()
        server.wait()
