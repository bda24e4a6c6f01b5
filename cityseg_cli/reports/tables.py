"""Tables for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.table import Column, Table

from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.taxonomy import Taxonomy

if TYPE_CHECKING:  # it imports torch
    from cityseg_cli.inference.run import Outcome


def plain_table(words: Sequence[str], numbers: Sequence[str], title: str | None = None) -> Table:
    columns = [*map(Column, words), *(Column(name, justify="right", overflow="fold") for name in numbers)]
    return Table(
        *columns, box=box.SIMPLE_HEAD, title=title, title_justify="left", pad_edge=False, collapse_padding=True
    )


def label_table(labels: Sequence[Label], taxonomy: Taxonomy, outcomes: Sequence[Outcome]) -> Table:
    points = np.sum([outcome.points for outcome in outcomes], axis=0)
    confidence = np.sum([outcome.confidence for outcome in outcomes], axis=0)
    table = plain_table(["#", "Label", "Understood as"], ["Points", "Share", "Confidence"])
    rows = [(n, label.words, ", ".join(taxonomy.describe(label.leaves))) for n, label in enumerate(labels, start=1)]
    for number, words, meaning in [*rows, (0, "none of them", "")]:
        mean = f"{confidence[number] / points[number]:.2f}" if points[number] else "-"
        table.add_row(str(number), words, meaning, f"{points[number]:,}", f"{points[number] / points.sum():.1%}", mean)
    return table
