"""Tables for the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.table import Column, Table

from cityseg_cli.clouds.labels import NONE_OF_THEM

if TYPE_CHECKING:  # it imports torch
    from cityseg_cli.runs.files import Outcome
    from cityseg_cli.training.changes import ClassChange


def plain_table(words: Sequence[str], numbers: Sequence[str], rows: Sequence[Sequence[str]], title: str = "") -> Table:
    columns = [*map(Column, words), *(Column(name, justify="right", overflow="fold") for name in numbers)]
    table = Table(
        *columns, box=box.SIMPLE_HEAD, title=title, title_justify="left", pad_edge=False, collapse_padding=True
    )
    for row in rows:
        table.add_row(*row)
    return table


def label_table(legend: Sequence[str], meanings: Sequence[str], outcomes: Sequence["Outcome"]) -> Table:
    points, confidence, areas = (
        np.sum([getattr(outcome, name) for outcome in outcomes], axis=0) for name in ("points", "confidence", "areas")
    )
    rows = []
    for number, (words, meaning) in [*enumerate(zip(legend, meanings, strict=True), 1), (0, (NONE_OF_THEM, ""))]:
        mean = f"{confidence[number] / points[number]:.2f}" if confidence[number] else "-"
        figures = f"{points[number]:,}", f"{points[number] / points.sum():.1%}", f"{areas[number]:,.0f}", mean
        rows.append((str(number), words, meaning, *figures))
    return plain_table(["#", "Label", "Understood as"], ["Points", "Share", "Area m²", "Confidence"], rows)


def fine_tuning_table(changes: Sequence["ClassChange"]) -> Table:
    def cell(figures: tuple[float, float] | float | None) -> str:
        return "-" if figures is None else " to ".join(f"{figure:.1f}" for figure in np.atleast_1d(figures))

    rows = [(row.name, *map(cell, (row.share, row.recall, row.kept, row.kept_simulated))) for row in changes]
    columns = ["Share of\nyour clouds", "Recall of\nyour labels", "Kept in\nyour clouds", "Kept in\nsimulation"]
    return plain_table(["Class"], columns, rows, "Each class before and after, in percent")
