"""The straight edges in the stepped borders of a raster, turned to the directions of the building that they are on."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely
from numba import njit
from numpy.typing import NDArray

from cityseg_cli.export.plane import Floats

Edges = Floats  # (N, 2, 2): from and to
_ASKEW = 3.0  # how many corners an edge costs that follows neither of the building's directions
_SMALL = 1e-4  # the most that a corner costs, in cubed perimeters: a shed keeps its four
_SAME_DIRECTION = math.radians(5)
_NEAR = 6.0  # metres within which an edge sets the directions of others
_IN_LINE = 0.3  # metres within which parallel edges are one
_GAP = 4.0  # metres along them


def straight_edges(borders: Sequence[shapely.LineString], cell: float, corner: float, known: Edges) -> Edges:
    """A corner must save `corner` m³ of squared distance along the border. `known` edges only give directions."""
    traces = [_trace(border, cell) for border in borders if border.length > 2.5 * cell]
    cost = min(corner, _SMALL * (cell * sum(map(len, traces)) + np.hypot(*np.diff(known, axis=1).T).sum()) ** 3) / cell
    free = [_fitted(xy, np.full(len(xy), np.nan), cost / 2, False) for xy in traces]
    guides = np.concatenate([known, *free])
    if not traces:
        return known[:0]
    places = np.concatenate([xy[::4] for xy in traces])
    directions = np.split(_directions(guides, places), np.cumsum([len(xy[::4]) for xy in traces])[:-1])
    fitted = [_fitted(xy, own.repeat(4), cost, True) for xy, own in zip(traces, directions, strict=True)]
    return _lined_up(np.concatenate(fitted))


def _trace(border: shapely.LineString, cell: float) -> Floats:
    """The middles of its cells' sides. A ring starts at its farthest point, which is a corner."""
    corners = shapely.get_coordinates(border.segmentize(cell * 1.001))
    xy = (corners[1:] + corners[:-1]) / 2
    return np.roll(xy, -np.square(xy - xy.mean(0)).sum(1).argmax(), 0) if border.is_closed else xy


def _fitted(xy: Floats, directions: Floats, cost: float, with_jogs: bool) -> Edges:
    x, y = (xy - xy[0]).T
    sums = np.vstack([np.zeros(5), np.column_stack([x, y, x * x, x * y, y * y]).cumsum(0)])
    starts, angles = _best_breaks(sums, directions, cost)
    edges, end = [], len(xy)
    while end:
        start, along = starts[end], np.array([math.cos(angles[end]), math.sin(angles[end])])
        middle = xy[start:end].mean(0)
        offsets = (xy[[start, end - 1]] - middle) @ along
        edges.append(middle + np.outer(offsets if np.ptp(offsets) > 0.02 else (0.01, -0.01), along))
        end = start
    jogs = []
    for later, earlier in pairwise(edges if with_jogs else []):
        along, other = (np.diff(edge, axis=0)[0] / math.dist(*edge) for edge in (earlier, later))
        across = np.array([-along[1], along[0]])
        if abs(along @ other) > 0.94 and abs(offset := (later[0] - earlier[1]) @ across) > _IN_LINE:
            jogs.append((earlier[1] + later[0]) / 2 + np.outer((-offset / 2, offset / 2), across))
    return np.array(edges + jogs)


@njit(cache=True, nogil=True)
def _best_breaks(sums: Floats, directions: Floats, cost: float) -> tuple[NDArray[np.intp], Floats]:
    """Least squares by dynamic programming. For each end: where the last edge starts, and its angle."""
    totals, starts, angles = np.zeros(len(sums)), np.zeros(len(sums), np.intp), np.zeros(len(sums))
    for end in range(1, len(sums)):
        totals[end] = math.inf
        for start in range(end - 1, -1, -1):
            n, x, y = end - start, sums[end, 0] - sums[start, 0], sums[end, 1] - sums[start, 1]
            xx, yy = sums[end, 2] - sums[start, 2] - x * x / n, sums[end, 4] - sums[start, 4] - y * y / n
            xy, half = sums[end, 3] - sums[start, 3] - x * y / n, (xx - yy) / 2
            least = totals[start] + (xx + yy) / 2 - math.sqrt(half * half + xy * xy)
            if least > totals[end] + _ASKEW * cost:
                break  # no earlier start can do better
            if least + _ASKEW * cost < totals[end]:
                totals[end], starts[end], angles[end] = least + _ASKEW * cost, start, math.atan2(xy, half) / 2
            if least + cost < totals[end]:
                angle = directions[(start + end) // 2]
                lead = half * math.cos(2 * angle) + xy * math.sin(2 * angle)
                total = totals[start] + (xx + yy) / 2 - abs(lead) + cost
                if total < totals[end]:
                    totals[end], starts[end], angles[end] = total, start, angle + (lead < 0) * math.pi / 2
    return starts, angles


def _directions(edges: Edges, places: Floats) -> Floats:
    """At each place, the angle that most of the long edges nearby run along or across."""
    steps = edges[:, 1] - edges[:, 0]
    lengths, turns = np.hypot(*steps.T), np.exp(4j * np.arctan2(steps[:, 1], steps[:, 0]))
    families, members, free = [], [], np.ones(len(edges), bool)
    while free.any():
        rows = np.flatnonzero(free)
        doubt = _SAME_DIRECTION + 0.5 / lengths[rows]  # short edges may be farther off
        alike = rows[abs(np.angle(turns[rows] / turns[rows[lengths[rows].argmax()]])) < 4 * doubt]
        families.append(np.angle(turns[alike] @ lengths[alike] ** 3) / 4)
        members.append(alike)
        free[alike] = False
    if len(families) == 1:
        return np.full(len(places), families[0])
    votes = np.zeros((len(families), len(places)))
    for family, rows in enumerate(members):
        for row in rows:
            share = ((places - edges[row, 0]) @ steps[row] / lengths[row] ** 2).clip(0, 1)
            squares = np.square(places - edges[row, 0] - share[:, None] * steps[row]).sum(1)
            votes[family] += min(lengths[row], 2 * _NEAR) ** 2 / (1 + squares / _NEAR**2) ** 2
    return np.array(families)[votes.argmax(0)]


def _lined_up(edges: Edges) -> Edges:
    """Longest first. An edge that nearly continues a longer one becomes part of it."""
    steps = edges[:, 1] - edges[:, 0]
    lengths = np.hypot(*steps.T)
    free, joined = np.ones(len(edges), bool), []
    for row in np.argsort(-lengths, kind="stable"):
        if not free[row]:
            continue
        frame = np.column_stack([steps[row], steps[row, ::-1] * (-1, 1)]) / lengths[row]
        along, across = np.moveaxis((edges - edges[row, 0]) @ frame, -1, 0)
        near = free & (abs(across).max(1) < _IN_LINE) & (np.ptp(across, axis=1) < 0.2 * lengths)
        near &= (along.max(1) > -_GAP) & (along.min(1) < lengths[row] + _GAP)
        offset = np.average(across[near].mean(1), weights=lengths[near])
        joined.append(edges[row, 0] + np.array([[along[near].min(), offset], [along[near].max(), offset]]) @ frame.T)
        free &= ~near
    return np.array(joined)
