"""Tables for the terminal."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.table import Column, Table

from cityseg_cli.evaluation.metrics import Scores
from cityseg_cli.inference.run import Outcome
from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.taxonomy import Taxonomy

WIDEST_MATRIX = 8  # classes; a larger confusion matrix is shown as its largest mistakes


def _table(words: Sequence[str], numbers: Sequence[str], title: str | None = None) -> Table:
    columns = [*map(Column, words), *(Column(name, justify="right", overflow="fold") for name in numbers)]
    return Table(
        *columns, box=box.SIMPLE_HEAD, title=title, title_justify="left", pad_edge=False, collapse_padding=True
    )


def label_table(labels: Sequence[Label], taxonomy: Taxonomy, outcomes: Sequence[Outcome]) -> Table:
    points = np.sum([outcome.points for outcome in outcomes], axis=0)
    confidence = np.sum([outcome.confidence for outcome in outcomes], axis=0)
    table = _table(["#", "Label", "Understood as"], ["Points", "Share", "Confidence"])
    rows = [(n, label.words, ", ".join(taxonomy.describe(label.leaves))) for n, label in enumerate(labels, start=1)]
    for number, words, meaning in [*rows, (0, "none of them", "")]:
        mean = f"{confidence[number] / points[number]:.2f}" if points[number] else "-"
        table.add_row(str(number), words, meaning, f"{points[number]:,}", f"{points[number] / points.sum():.1%}", mean)
    return table


def score_table(scores: Scores) -> Table:
    table = _table(["Class"], ["Points", "IoU", "Recall", "Precision"])
    for row in scores.classes:
        figures = ("-" if value is None else f"{value:.1f}" for value in (row.iou, row.recall, row.precision))
        table.add_row(row.name, f"{row.points:,}", *figures)
    return table


def confusion_table(scores: Scores) -> Table:
    matrix = np.array(scores.confusion)
    shown = np.flatnonzero(matrix.sum(0) + matrix.sum(1))
    if len(shown) <= WIDEST_MATRIX:
        table = _table(["True"], [scores.names[n] for n in shown], "Confusion: points by predicted class")
        for true in shown:
            table.add_row(scores.names[true], *(f"{count:,}" for count in matrix[true, shown]))
        return table
    np.fill_diagonal(matrix, 0)
    table = _table(["True", "Predicted"], ["Points"], "Largest confusions (--json has all)")
    for true, chosen in zip(*np.unravel_index(np.argsort(-matrix, axis=None)[:12], matrix.shape), strict=True):
        table.add_row(scores.names[true], scores.names[chosen], f"{matrix[true, chosen]:,}")
    return table
