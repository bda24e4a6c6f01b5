"""What the commands share for talking to the user: results on stdout, progress and errors on stderr."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from cityseg_cli.errors import CitysegError

# Without markup, brackets in users' words and file names stay as they are.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str) -> None:
    out.print(text, soft_wrap=True)


def complain(error: CitysegError) -> None:
    err.print(f"Error: {error}", style="red", soft_wrap=True)


@contextmanager
def progress(description: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    """A bar with the time left. Yields the function that advances it."""
    columns = TextColumn(description, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal, speed_estimate_period=600) as bar:
        task = bar.add_task("", total=total)
        yield lambda amount: bar.advance(task, amount)


def exit_if_failed(failed: Sequence[Path], total: int) -> None:
    if failed and total > 1:
        err.print(f"{len(failed)} of {total} files failed: {', '.join(map(str, failed))}", soft_wrap=True)
    if failed:
        raise typer.Exit(1)
