"""Where the party walls of a row of houses lie under its shared roof, from the marks they leave and their rhythm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cityseg_cli.export.objects.buildings.relief import Cells
from cityseg_cli.export.plane import Floats

WIDTHS = (3.6, 9.0)  # metres of a house in a row
_NARROWEST = 3.2  # metres between walls that are plain to see
_SURE = 0.68  # of the row's depth, along which such a wall shows
_RHYTHM, _LIKELY = 2.7, 2.0  # standard errors by which hints at even steps must stand out; if one wall is plain to see
_FEWEST_WALLS = 3  # in a rhythm: the two sides of an array or a dormer make none
_HINT, _CUT, _UNEVEN = 4.0, 2.3, 8.0  # the worth of a hint, and the costs of a wall and of a width's squared log ratio


@dataclass(frozen=True)
class Row:
    """A straight stretch of a roof."""

    cells: Cells
    axes: Floats  # (2, 2): along it and across it
    places: Floats  # metres along it, from end to end
    marks: Floats  # at each place, the share of its depth at which the roof changes
    hints: Floats  # the same with fainter changes, chimneys and the sides of extensions
    fronts: bool  # whether one of its long sides is free, as on a street

    @cached_property
    def sure_walls(self) -> list[float]:
        """With both ends."""
        walls = [self.places[0], self.places[-1]]
        for index in np.argsort(-self.marks, kind="stable")[: np.count_nonzero(self.marks > _SURE)]:
            if abs(np.subtract(walls, self.places[index])).min() > _NARROWEST:
                walls.append(self.places[index])
        return sorted(walls)

    @cached_property
    def rhythm(self) -> float | None:
        """The even step at which the hints stand out, if there is one."""
        step, length = self.places[1] - self.places[0], self.places[-1] - self.places[0]
        if length < 3 * WIDTHS[0]:
            return None
        inner = abs(self.places - self.places.mean()) < length / 2 - 0.6 * WIDTHS[0]
        peaks, places = ndimage.maximum_filter1d(self.hints, 2 * int(0.33 / step) + 1)[inner], self.places[inner]
        over = peaks - np.median(peaks)
        contrast = (over / (1.48 * np.median(abs(over)) + 0.04)).clip(-1, 2.5)  # one strong mark makes no rhythm
        widths = np.exp(np.arange(np.log(WIDTHS[0]), np.log(WIDTHS[1]), 0.3 / length))
        walls = places[0] + widths[:, None, None] * np.add.outer(np.arange(0, 1, 0.05), np.arange(length / WIDTHS[0]))
        within = walls <= places[-1]
        scores = (np.interp(walls, places, contrast - contrast.mean()) * within).sum(2) / np.sqrt(within.sum(2).clip(1))
        scores[within.sum(2) < _FEWEST_WALLS] = 0
        least = _LIKELY if len(self.sure_walls) > 2 else _RHYTHM
        return float(widths[scores.max(1).argmax()]) if scores.max() > least else None

    @property
    def widths(self) -> list[float]:
        """Of the houses that it shows by itself."""
        return [self.rhythm] * int(np.ptp(self.places) / self.rhythm) if self.rhythm else [*np.diff(self.sure_walls)]

    def walls(self, usual: float | None) -> list[float]:
        """`usual` is the width of the houses around. Walls keep to the hints, and near that or the row's own rhythm."""
        if not (width := self.rhythm or (usual if self.fronts else None)):
            return self.sure_walls[1:-1]
        gains = _HINT * (self.hints - np.median(self.hints) + 2 * (self.marks - 0.5).clip(0)) - _CUT
        totals, before = np.zeros(len(self.places)), np.zeros(len(self.places), np.intp)
        for end in range(1, len(self.places)):
            spans = self.places[end] - self.places[:end]
            costs = _UNEVEN * np.log(spans / width) ** 2 * np.maximum(spans / width / 2, 1)
            choices = np.where(spans > _NARROWEST, totals[:end] - costs, -np.inf)
            totals[end], before[end] = choices.max() + gains[end], choices.argmax()
        walls, index = [], before[-1]
        while index:
            walls.append(self.places[index])
            index = before[index]
        return walls[::-1]
