"""cityseg doctor"""

from typing import Annotated

import typer
from rich.text import Text

from cityseg_cli.commands.console import err, out, say
from cityseg_cli.commands.options import Device

STYLES = {"ok": "green", "absent": "yellow", "broken": "bold red"}


def doctor(
    dino: Annotated[
        bool, typer.Option("--fetch-dino", help="Only download DINOv2 (88 MB), for use without a network.")
    ] = False,
    siglip: Annotated[
        bool, typer.Option("--fetch-siglip", help="Only download SigLIP 2 (1.5 GB), for use without a network.")
    ] = False,
    clip: Annotated[
        bool, typer.Option("--fetch-clip", help="Only download CLIP (571 MB), for use without a network.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Check the device, kernels, extras and cached models.

    Example: cityseg doctor --device cuda
    """
    from cityseg_cli.doctor import check_health, fetch_clip, fetch_dino, fetch_siglip

    models = ("DINOv2", dino, fetch_dino), ("SigLIP 2", siglip, fetch_siglip), ("CLIP", clip, fetch_clip)
    for name, wanted, fetch in models:
        if wanted:
            err.print(f"Fetching {name}, unless it is cached.")
            say(f"{name} is in {fetch()}")
    if dino or siglip or clip:
        say("For an offline machine, copy the folder to where `cityseg doctor` on that machine looks for it.")
        say("Set HF_HUB_OFFLINE=1 there, so that it does not wait for the network.")
        return
    broken = False
    for finding in check_health(device):
        state = f"{finding.state:8}", STYLES[finding.state]
        out.print(Text.assemble(f"{finding.name:15}", state, finding.detail), soft_wrap=True)
        broken |= finding.state == "broken"
    if broken:
        raise typer.Exit(1)
