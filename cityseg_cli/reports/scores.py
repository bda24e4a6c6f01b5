"""Scores as tables."""

import numpy as np
from rich.table import Table

from cityseg_cli.evaluation.metrics import Scores
from cityseg_cli.reports.tables import plain_table

WIDEST_MATRIX = 8  # classes; a larger confusion matrix is shown as its largest mistakes


def score_table(scores: Scores) -> Table:
    table = plain_table(["Class"], ["Points", "IoU", "Recall", "Precision"])
    for row in scores.classes:
        figures = ("-" if value is None else f"{value:.1f}" for value in (row.iou, row.recall, row.precision))
        table.add_row(row.name, f"{row.points:,}", *figures)
    return table


def confusion_table(scores: Scores) -> Table:
    matrix = np.array(scores.confusion)
    shown = np.flatnonzero(matrix.sum(0) + matrix.sum(1))
    if len(shown) <= WIDEST_MATRIX:
        table = plain_table(["True"], [scores.names[n] for n in shown], "Confusion: points by predicted class")
        for true in shown:
            table.add_row(scores.names[true], *(f"{count:,}" for count in matrix[true, shown]))
        return table
    np.fill_diagonal(matrix, 0)
    table = plain_table(["True", "Predicted"], ["Points"], "Largest confusions (--json has all)")
    for true, chosen in zip(*np.unravel_index(np.argsort(-matrix, axis=None)[:12], matrix.shape), strict=True):
        table.add_row(scores.names[true], scores.names[chosen], f"{matrix[true, chosen]:,}")
    return table
