"""The `cityseg` command."""

import atexit
import gc
import io
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer

from cityseg_cli.commands.console import complain, say
from cityseg_cli.commands.demo import demo
from cityseg_cli.commands.doctor import doctor
from cityseg_cli.commands.evaluate import evaluate
from cityseg_cli.commands.export import export
from cityseg_cli.commands.info import info
from cityseg_cli.commands.preprocess import preprocess
from cityseg_cli.commands.relabel import relabel
from cityseg_cli.commands.report import report
from cityseg_cli.commands.review import review
from cityseg_cli.commands.segment import segment
from cityseg_cli.commands.simulate import simulate
from cityseg_cli.commands.taxonomy import taxonomy
from cityseg_cli.commands.teach import teach
from cityseg_cli.commands.train import train
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.machine import tune_process

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo, segment, teach, review, export, info, simulate, preprocess, relabel, train):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(report)
app.command()(doctor)
app.add_typer(taxonomy, name="taxonomy")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"cityseg {version('cityseg-cli')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Label city-scale point clouds in your own words."""


def _hide_flag_types(command: Any) -> None:
    """Typer would print <bool> beside each flag, as if it took a value."""
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_flag_types(subcommand)


def main() -> None:
    tune_process()
    atexit.register(gc.freeze)  # else Python spends time on collecting its libraries' objects as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not stop a run
    command = typer.main.get_command(app)
    _hide_flag_types(command)
    try:
        with explained():
            command(prog_name="cityseg")
    except CitysegError as error:
        complain(error)
        sys.exit(1)
