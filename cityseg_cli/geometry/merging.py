"""Cutting a raster into segments, by merging neighbours while that lowers the Mumford-Shah energy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

from cityseg_cli.geometry.masks import Mask


@dataclass(frozen=True)
class Segments:
    sizes: NDArray[np.float32]  # (N,) cells
    means: NDArray[np.float32]  # (N, features)
    borders: sparse.csr_array  # (N, N) the sides of cells that each two share

    @staticmethod
    def of_cells(seen: Mask, features: NDArray[np.float32]) -> "Segments":
        """Each seen cell on its own, in the order of `features`."""
        numbers = np.where(seen, seen.cumsum().reshape(seen.shape) - 1, -1)
        first, second = np.hstack([[part[:-1].ravel(), part[1:].ravel()] for part in (numbers, numbers.T)])
        both, count = (first >= 0) & (second >= 0), len(features)
        borders = sparse.csr_array((np.ones(both.sum(), np.float32), (first[both], second[both])), (count, count))
        return Segments(np.ones(count, np.float32), features, borders + borders.T)

    def joined(self, groups: NDArray[np.intp]) -> "Segments":
        """One for each group, numbered from 0."""
        members = membership(groups)
        sizes, borders = members @ self.sizes, members @ self.borders @ members.T
        borders.data[borders.indices == np.repeat(np.arange(len(sizes)), np.diff(borders.indptr))] = 0
        borders.eliminate_zeros()
        return Segments(sizes, members @ (self.means * self.sizes[:, None]) / sizes[:, None], borders)

    def merged(self, limit: float, least: int = 0) -> tuple["Segments", NDArray[np.intp]]:
        """Where the squared error that a merger adds is under `limit` for each side of border that it removes.

        A segment of under `least` cells merges at any cost. Also gives the segment that each of these went into.
        """
        segments, into = self, np.arange(len(self.sizes))
        while True:
            borders, limits = segments.borders, np.where(segments.sizes < least, np.inf, limit)
            groups = _pairs(segments.sizes, segments.means, borders.indptr, borders.indices, borders.data, limits)
            if groups.max() + 1 == len(groups):
                return segments, into
            segments, into = segments.joined(groups), groups[into]


def membership(groups: NDArray[np.intp]) -> sparse.csr_array:
    """(groups, N) one where an item is in a group."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


@njit(cache=True, nogil=True)
def _pairs(sizes: Any, means: Any, starts: Any, neighbours: Any, lengths: Any, limits: Any) -> NDArray[np.intp]:
    """Groups of one or two: cheapest first, each segment joins its cheapest neighbour, unless that one is taken."""
    costs, best = limits.copy(), np.arange(len(sizes))
    for own in range(len(sizes)):
        for at in range(starts[own], starts[own + 1]):
            other, error = neighbours[at], 1e-4  # so that among equals, the small merge first
            for feature in range(means.shape[1]):
                error += (means[own, feature] - means[other, feature]) ** 2
            cost = error * sizes[own] * sizes[other] / (sizes[own] + sizes[other]) / lengths[at]
            if cost < costs[own]:
                costs[own], best[own] = cost, other
    groups, count = np.full(len(sizes), -1), 0
    for own in np.argsort(costs, kind="mergesort"):
        if groups[own] < 0:
            if groups[best[own]] < 0:
                groups[best[own]] = count
            groups[own], count = count, count + 1
    return groups
