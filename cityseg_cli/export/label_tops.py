"""A window of the survey from above: the highest point of each label in each cell."""

from collections.abc import Collection
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.export.squares import RasterWindow, Squares
from cityseg_cli.geometry.masks import closed
from cityseg_cli.geometry.overhead import shown_cells

# A point packed so that the highest is the largest, and 0 is no point: millimetres of Z over _DEPTH, then a byte each
# for its tone, its place across and up the cell, and its confidence.
Tops = NDArray[np.int64]
_DEPTH = 2**30
_PIXELS = (0.1, 0.125, 0.16, 0.2, 0.25, 0.32, 0.4, 0.5, 0.64, 0.8, 1, 1.6, 2, 4)
_GAP_METRES, _GAP_CELLS = 0.5, 2  # half the width of the gaps between points that are bridged


def natural_pixel(spacing: float) -> float:
    """About one point to a cell. With more, every outline would grow by the cells that it only grazes."""
    return min(_PIXELS, key=lambda pixel: abs(np.log(pixel / spacing)))


def gap_reach(pixel: float, spacing: float) -> int:
    return round(max(_GAP_METRES, _GAP_CELLS * spacing) / pixel)


def elevations(tops: Tops) -> NDArray[np.float32]:
    return (((tops >> 32) - _DEPTH) / 1000).astype(np.float32)


def places_and_confidences(tops: Tops) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    return ((tops >> 16 & 255) + 0.5) / 256, ((tops >> 8 & 255) + 0.5) / 256, (tops & 255) / 255


def tones(tops: Tops) -> NDArray[np.int64]:
    return tops >> 24 & 255


class LabelTops:
    """An empty cell among points shows the nearest occupied one."""

    def __init__(self, squares: Squares, window: RasterWindow, labels: int, reach: int) -> None:
        self.window = window
        size = window.shape[0] * window.shape[1]
        tops, low = np.zeros((labels + 1, size), np.int64), np.full(size, np.inf, np.float32)
        present = np.zeros(labels + 1, bool)
        for batch in squares.read(window):
            packed = (batch.z.astype(np.float64) * 1000 + _DEPTH).clip(1, 2 * _DEPTH - 1).astype(np.int64) << 32
            packed |= batch.tone.astype(np.int64) << 24
            packed |= (batch.across * 256).astype(np.int64) << 16 | (batch.up * 256).astype(np.int64) << 8
            np.maximum.at(tops.reshape(-1), batch.label.astype(np.intp) * size + batch.cell, packed | batch.confidence)
            np.minimum.at(low, batch.cell, np.ascontiguousarray(batch.z))
            present[batch.label] = True
        self.tops: dict[int, Tops] = {label: tops[label] for label in np.flatnonzero(present).tolist()}  # flat
        self.low = low
        occupied = np.isfinite(low).reshape(window.shape)
        self.surveyed = closed(occupied, reach)
        self._shown = shown_cells(occupied, self.surveyed)

    def filled(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.take(self._shown)

    def highest(self, labels: Collection[int]) -> Tops:
        """Flat: the highest point of any of these labels."""
        present = [tops for label, tops in self.tops.items() if label in labels]
        return reduce(np.maximum, present) if present else np.zeros(len(self.low), np.int64)

    def top_labels(self, labels: Collection[int]) -> NDArray[np.uint16]:
        """Which of these labels is uppermost, or 0."""
        highest, chosen = self.highest(labels), np.zeros(len(self.low), np.uint16)
        for label in sorted(self.tops.keys() & labels):
            chosen[(self.tops[label] == highest) & (highest > 0)] = label
        return self.filled(chosen)
