"""Labelling one cloud with phrases, in two passes: every region is scored, and only then are things measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.cells import cell_key
from cityseg_cli.geometry.masks import dilated, nearest
from cityseg_cli.inference.cleaning import SAMPLE, is_picture
from cityseg_cli.inference.conditions.candidates import OTHERWISE, Candidates, Chain
from cityseg_cli.inference.conditions.layers import CELL, SIDE, Layers
from cityseg_cli.inference.conditions.measures import cells_like, tops
from cityseg_cli.inference.conditions.window import PlanWindow
from cityseg_cli.inference.regions import Region, region_corners
from cityseg_cli.inference.scores import Groups, Scores
from cityseg_cli.store.areas import LabelAreas
from cityseg_cli.store.buckets import Buckets
from cityseg_cli.store.prepared import COLUMN, Box, PreparedCloud, grown
from cityseg_cli.vocabulary.conditions import Colour, Form

WITHIN_FILE = 150  # metres around a region within which things are measured, where they are scored anyway
_STRAY = round(2 / CELL)  # cells from its noun within which a point takes after it
_HELD = np.dtype([("point", "u4"), ("number", "u2"), ("otherwise", "u2"), ("xyz", "f8", 3)])


class Selection:
    """Takes each point's label, and measures the labels' areas. Without phrases it does no more than that.

    Numbers past those of the labels stand for chains of terms, until `finish` has tried them.
    """

    def __init__(self, candidates: Candidates, groups: Groups, cloud: PreparedCloud, window: Box | None) -> None:
        _check_colour(candidates, cloud)
        self._candidates, self._cloud, self._window = candidates, cloud, window
        self._first, self._groups, self._chains = len(candidates.asked) + 1, groups, list[Chain]()
        self._new = candidates.new_groups(groups)
        if candidates.terms:
            chains = candidates.chains(groups)
            waiting = (chain for chain in chains if len(chain) > 1 or chain[0][1] == OTHERWISE)
            self._chains = sorted(dict.fromkeys(waiting), key=lambda chain: chain[-1][1] != OTHERWISE)
            numbers = [
                self._first + self._chains.index(each) if each in self._chains else each[0][1] for each in chains
            ]
            self._groups = replace(groups, labels=np.array(numbers))
        x, y = (cloud.columns[axis].tolist() or [0] for axis in "xy")
        self._box = grown(window or (min(x), min(y), max(x) + COLUMN, max(y) + COLUMN), round(candidates.reach * 1000))
        upright = {noun for noun in candidates.nouns if Form.of(noun, candidates.taxonomy) is Form.LINE}
        self._layers = Layers({noun: candidates.members(noun, groups) for noun in candidates.nouns}, upright)
        self._held, self._areas = Buckets(_HELD), LabelAreas(len(candidates.asked))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._layers.close()
        self._held.close()
        self._areas.__exit__()

    def corners(self, neighbours: Sequence[PreparedCloud]) -> NDArray[np.int64]:
        """Of the regions to score. Things reach past a crop, and into the neighbouring files."""
        if not self._chains:
            return region_corners(self._cloud, self._window)
        return np.unique(np.vstack([region_corners(cloud, self._box) for cloud in (self._cloud, *neighbours)]), axis=0)

    def widened(self, region: Region) -> Region:
        """With all that is within reach needed."""
        if not self._chains:
            return region
        xy, corner = region.scene.local.xyz[:, :2], np.array(region.corner)
        low, high = (np.reshape(self._box, (2, 2)) - region.scene.origin) / 1000
        inside = (xy >= np.maximum(low, corner)) & (xy < np.minimum(high, corner + SIDE * CELL))
        return replace(region, needed=region.needed | inside.all(1))

    def record(self, region: Region, scores: Scores) -> Scores:
        """Keeps the region's layers, and returns the scores to decide on."""
        if self._chains:
            self._layers.add(region, scores, self.without_new_things(scores) or scores)
        return replace(scores, groups=self._groups)

    def without_new_things(self, scores: Scores) -> Scores | None:
        """The scores that decide where a new thing fails its conditions, if any can."""
        if not self._new:
            return None
        others = scores.probabilities.index_fill(1, torch.tensor(self._new), 0)
        return replace(scores, probabilities=functional.normalize(others, p=1))

    def add(
        self,
        points: NDArray[np.intp],
        xyz: NDArray[np.float64],
        labels: NDArray[np.uint16],
        otherwise: NDArray[np.uint16],
    ) -> None:
        """`xyz` is in the survey's metres, and `otherwise` has the labels without new things."""
        if (waiting := labels >= self._first).any():
            held = np.empty(np.count_nonzero(waiting), _HELD)
            held["point"], held["xyz"] = points[waiting], xyz[waiting]
            held["number"], held["otherwise"] = labels[waiting], otherwise[waiting]
            self._held.add(held, cell_key(*(_cells(held) // SIDE).T))
            xyz, labels = xyz[~waiting], labels[~waiting]
        self._areas.add(xyz, labels)

    def finish(self, labels: NDArray[np.uint16]) -> list[float]:
        """Labels the points that waited. Returns the square metres of label 0, 1, 2, ..."""
        for _, held in self._held.drain():
            labels[held["point"]] = chosen = self._choose(held)
            self._areas.add(held["xyz"], chosen)
        return list(self._areas.square_metres().tolist())

    def _choose(self, held: NDArray[Any]) -> NDArray[np.uint16]:
        cells, margin = _cells(held), round(max(WITHIN_FILE, self._candidates.reach) / CELL)
        first, last = np.floor(np.reshape(self._box, (2, 2)) / 1000 / CELL).astype(np.int64)
        low, high = np.maximum(cells.min(0) - margin, first), np.minimum(cells.max(0) + margin, last)
        candidates = self._candidates
        window = PlanWindow(lambda noun: self._layers.read(noun, low, high), candidates.supports, candidates.taxonomy)
        chosen = held["number"].copy()
        for own, chain in enumerate(self._chains, start=self._first):  # those that lead to other chains come first
            rows = np.flatnonzero(chosen == own)
            for term, number in chain:
                if term is None:
                    chosen[rows] = held["otherwise"][rows] if number == OTHERWISE else number
                elif len(rows) and (holds := window.holds(term)).any():
                    mask, xyz = window.mask(term.noun), held["xyz"][rows] - [*low * CELL, 0]
                    at = cells_like(xyz, cells[rows] - low, tops(window.layer(term.noun)), mask)
                    meets = (holds[nearest(mask)] & dilated(mask, _STRAY)).take(at)
                    chosen[rows[meets]], rows = number, rows[~meets]
        return chosen


def _cells(held: NDArray[Any]) -> NDArray[np.int64]:
    return np.floor(held["xyz"][:, :2] / CELL + 1e-6).astype(np.int64)


def _check_colour(candidates: Candidates, cloud: PreparedCloud) -> None:
    """Grey alone is a copy of the intensity, in which a bright roof need not be white."""
    terms = ((label, each) for label in candidates.asked for term in label.terms for each in term.with_others())
    asking = next((label for label, term in terms if any(isinstance(each, Colour) for each in term.conditions())), None)
    if asking and len(voxels := cloud.records("context")):
        sample = voxels[:: len(voxels) // (25 * SAMPLE) + 1]
        if not (np.ptp(sample["colour"], axis=1).any() and is_picture(sample["colour"], sample["z"])):
            raise CitysegError(
                f"{cloud.facts.source}: '{asking.words}' asks for a colour, and this cloud has no true colours. "
                "Leave the colour out, or colour the cloud from an orthophoto first."
            )
