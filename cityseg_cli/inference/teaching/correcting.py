"""Mixing the examples' labels into the model's answer, each by its weight at a place, and wholly where it lies."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch import Tensor

from cityseg_cli.inference.scores import Groups
from cityseg_cli.inference.teaching.describing import base_leaves
from cityseg_cli.network.teaching import Meaning, Place, TaughtExample
from cityseg_cli.vocabulary.taxonomy import Taxonomy

LEAST_WEIGHT = 0.02  # under which an example is ignored
POINT_REACH, POINT_CORE = 1.0, 0.3  # metres around a point: on the same kind of surface, and on any
MATCH = 1.0  # metres within which a supervoxel is taken for one that an example reached
SAME_HEIGHT, SAME_COLOUR = 0.1, 12  # metres, and of 255: the median differences within which a survey is the same
USUAL_SHARE = 0.01  # of a base class's probability, which settles the leaf where the model gives a label none


def local_weights(example: TaughtExample, xyz: NDArray[Any], colour: NDArray[Any]) -> Tensor | None:
    """The weight that an example spread to these supervoxels, or None if they are not of its own survey.

    Neither a store nor an array has a CRS, and site grids share their numbers, so a survey is known by its points.
    """
    reached = example.reach.offsets.numpy() + np.array(example.statement.place.xyz)
    rows = np.flatnonzero(((xyz > reached.min(0) - MATCH) & (xyz < reached.max(0) + MATCH)).all(1))
    metres, nearest = KDTree(reached).query(xyz[rows], distance_upper_bound=MATCH)
    rows, nearest = rows[metres < MATCH], nearest[metres < MATCH]
    if not len(rows):
        return None
    # Many of them only border on what was reached, so each that was reached is compared with its closest.
    order = np.argsort(metres[metres < MATCH], kind="stable")
    closest = order[np.unique(nearest[order], return_index=True)[1]]
    rise = xyz[rows[closest], 2] - reached[nearest[closest], 2]
    shift = colour[rows[closest]] - example.reach.colour.float().numpy()[nearest[closest]]
    if np.median(abs(rise)) > SAME_HEIGHT or np.median(abs(shift).max(1)) > SAME_COLOUR:
        return None
    weights = torch.zeros(len(xyz))
    weights[rows] = example.reach.weights[nearest]
    return weights


def covered(
    examples: Sequence[TaughtExample], xyz: NDArray[Any], on_top: NDArray[np.bool_], kinds: NDArray[Any]
) -> Iterator[tuple[Meaning, NDArray[np.intp]]]:
    """The points that the examples lie on, the most particular last: large polygons, small ones, then points.

    The points must be in ascending order of X. Of two examples that are equally particular, the later counts.
    """
    statements = [example.statement for example in examples]
    for statement in sorted(
        (each for each in statements if each.place.rings), key=lambda each: -outline(each.place).area
    ):
        rows = inside(statement.place, xyz)
        yield statement.meaning, rows[on_top[rows]]
    nearest = np.full(len(xyz), np.inf, np.float32)
    for statement in (each for each in statements if not each.place.rings):
        rows = near(statement.place.xyz, xyz, POINT_REACH)
        if len(rows):
            metres = np.linalg.norm(xyz[rows] - statement.place.xyz, axis=1).astype(np.float32)
            same = (metres < POINT_REACH) & (kinds[rows] == kinds[rows[metres.argmin()]])
            taken = (same | (metres < POINT_CORE)) & (metres <= nearest[rows])
            nearest[rows[taken]] = metres[taken]
            yield statement.meaning, rows[taken]


def outline(place: Place) -> shapely.Geometry:
    return shapely.Polygon(place.rings[0], place.rings[1:]) if place.rings else shapely.Point(place.xyz[:2])


def _in_box(xyz: NDArray[Any], west: float, south: float, east: float, north: float) -> NDArray[np.intp]:
    first, last = (bisect(xyz[:, 0], x) for x in (west, east))
    y = xyz[first:last, 1]
    return np.flatnonzero((y > south) & (y <= north)) + first


def near(centre: Sequence[float], xyz: NDArray[Any], reach: float) -> NDArray[np.intp]:
    """Of points in ascending order of X, those in the square around a place."""
    return _in_box(xyz, centre[0] - reach, centre[1] - reach, centre[0] + reach, centre[1] + reach)


def inside(place: Place, xyz: NDArray[Any]) -> NDArray[np.intp]:
    """Of points in ascending order of X, those in a place's polygon."""
    shapely.prepare(shape := outline(place))
    rows = _in_box(xyz, *shape.bounds)
    return np.asarray(rows[shapely.intersects_xy(shape, xyz[rows, 0], xyz[rows, 1])])


def meaning_leaves(meaning: Meaning, taxonomy: Taxonomy) -> NDArray[np.bool_]:
    """The leaves that a place with this label may have."""
    return np.asarray(np.isin(np.arange(len(taxonomy.nodes)), meaning.leaves) != meaning.negated)


class Corrector:
    """For probabilities of these groups, none of which may straddle a base class or a meaning."""

    def __init__(self, groups: Groups, taxonomy: Taxonomy) -> None:
        self.groups, self.taxonomy = groups, taxonomy
        self.bases = torch.stack([self._flags(leaves) for leaves in base_leaves(taxonomy)], 1)

    def _flags(self, leaves: NDArray[Any]) -> Tensor:
        return torch.zeros(len(self.groups.labels)).index_fill_(0, torch.from_numpy(self.groups.within(leaves)), 1)

    def stated(self, probabilities: Tensor, meaning: Meaning) -> Tensor:
        """The probabilities, given that the label is true."""
        parents = [node.parent for node in self.taxonomy.nodes]
        tops = [leaf for leaf in meaning.leaves if parents[leaf] not in meaning.leaves]
        usual = [parents[top] for top in tops if parents[top] is not None] if meaning.negated else tops
        columns = self.groups.within(meaning_leaves(meaning, self.taxonomy))
        shares = probabilities[:, columns] + 1e-12
        if len(columns) > 1:
            prior = (probabilities @ self.bases + USUAL_SHARE) @ self.bases[columns].T * USUAL_SHARE
            shares += prior * self._flags(np.array(usual, np.intp))[columns]
        result = torch.zeros_like(probabilities)
        result[:, columns] = shares / shares.sum(1, keepdim=True)
        return result

    def mix(self, probabilities: Tensor, weights: Iterable[tuple[Meaning, Tensor]], of_row: Tensor) -> None:
        """In place. Each example has a weight for each supervoxel, and `of_row` is each row's supervoxel.

        The weights of one label add as squares, so that many weak likenesses do not make a strong one.
        """
        sums: dict[Meaning, Tensor] = {}
        for meaning, weight in weights:
            sums[meaning] = sums.get(meaning, 0) + weight.square() * (weight > LEAST_WEIGHT)
        total = torch.ones(len(probabilities))
        # What a place is not comes last, so that it leaves the place to what other examples make of it.
        for meaning in sorted(sums, key=lambda meaning: meaning.negated):
            weight = sums[meaning].sqrt()[of_row]
            rows = weight.nonzero()[:, 0]
            total[rows] += weight[rows]
            part = probabilities[rows]
            probabilities[rows] = part.lerp_(self.stated(part, meaning), (weight[rows] / total[rows])[:, None])
