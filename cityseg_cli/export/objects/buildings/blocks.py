"""Which of a block's roofs are buildings, and which are only a part of their neighbour."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cityseg_cli.export.objects.buildings.faces import Faces
from cityseg_cli.export.objects.buildings.relief import (
    STAIRS,
    Cells,
    Numbers,
    Relief,
    borders,
    cells_by_number,
    grouped,
)
from cityseg_cli.export.objects.buildings.roofs import SHORTEST_JOINT
from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.planes import covariance

HOUSE_AREAS = (20.0, 250.0)  # m² under one roof
ONE_STOREY = 4.5  # metres
_NARROWEST_HOUSE, _NARROW_HOUSE = 2.7, 6.5  # metres
_SHORTEST_PARTY_WALL = 5.0  # metres
_SPECK, _PORCH = 5.0, 12.0  # m²: no roof by itself, and none beside a larger one
_PARAPET, _LEAN_TO = 1.1, 2.4  # metres wide, likewise
_ENCLOSED = 0.55  # of a roof's border, that it shares with the one it stands on
_LEANING, _ALONG = 0.3, 0.8  # of its border and of its width, that it shares at least: less is a chance contact
_LARGE = 375.0  # m² of a roof whose neighbours are its wings
_BAY = 18.0  # metres: like roofs side by side that are longer than this are one hall
_FEWEST_IN_ROW = 4
_SHARED = 0.7  # of both houses' depth, along which a party wall runs


@dataclass(frozen=True)
class Roof:
    cells: Cells
    xy: Floats  # (N, 2) of the cells
    area: float  # m²
    low: float  # levels, in metres
    middle: float
    top: float
    height: float  # metres of its top over the ground

    @cached_property
    def spread(self) -> Floats:
        return 12 * covariance(self.xy)

    @cached_property
    def sides(self) -> Floats:
        """The width and length of a rectangle that is spread alike."""
        return np.sqrt(np.linalg.eigvalsh(self.spread).clip(0))

    @property
    def has_house_size(self) -> bool:
        return HOUSE_AREAS[0] < self.area < HOUSE_AREAS[1] and self.sides[0] > _NARROWEST_HOUSE

    def extent(self, direction: Floats) -> float:
        return math.sqrt(abs(float(direction @ self.spread @ direction)))


class Block:
    """`roofs` are the main ones, with what stands on them. `owners` gives each cell's, also that of the `annexes`."""

    def __init__(self, relief: Relief, faces: Faces, numbers: Numbers) -> None:
        self._relief, self._levels = relief, faces.levels(faces.numbers, relief.centres).ravel()
        self._ground = (relief.points["z"] - np.nan_to_num(relief.points["height"], nan=2 * ONE_STOREY)).ravel()
        self.roofs = {number: self._roof(cells) for number, cells in cells_by_number(numbers).items()}
        self.annexes: list[Roof] = []
        self._walls: dict[int, dict[int, Floats]] = defaultdict(dict)  # points along them; 0 is the outside
        one, other = borders(numbers)
        centres, count = relief.centres.reshape(-1, 2), int(numbers.max()) + 1
        for pair, rows in grouped(numbers.flat[one].astype(np.int64) * count + numbers.flat[other]).items():
            a, b = divmod(pair, count)
            self._walls[a][b] = self._walls[b][a] = (centres[one[rows]] + centres[other[rows]]) / 2
        self._owned = {number: [roof.cells] for number, roof in self.roofs.items()}
        self._merge(self._is_fragment)
        sized = [roof for roof in self.roofs.values() if roof.has_house_size]
        self.in_row = sum(1 if roof.height > ONE_STOREY else 0.5 for roof in sized) >= _FEWEST_IN_ROW
        self._merge(self._is_part)
        self.owners = np.zeros_like(numbers)
        for number, owned in self._owned.items():
            self.owners.flat[np.concatenate(owned)] = number

    def _roof(self, cells: Cells) -> Roof:
        levels = np.sort(self._levels[cells])
        low, middle, top = (levels[len(levels) * tenths // 10] for tenths in (1, 5, 9))
        xy = self._relief.centres.reshape(-1, 2)[cells]
        return Roof(cells, xy, len(cells) * self._relief.cell**2, low, middle, top, top - self._ground[cells].mean())

    def _length(self, wall: Floats) -> float:
        return len(wall) * self._relief.cell * STAIRS

    def _merge(self, belongs: Callable[[int, int], bool]) -> None:
        """From the smallest up, each roof that belongs to neighbours joins the one that it shares most wall with."""
        pending = sorted(self.roofs, key=lambda number: self.roofs[number].area)
        for number in pending:
            walls = self._walls.get(number, {})
            if not (hosts := [other for other in walls if other and belongs(number, other)]):
                continue
            roof = self.roofs.pop(number)
            host = max(hosts, key=lambda other: len(walls[other]) * (2 if self.roofs[other].top > roof.top - 1 else 1))
            self._owned[host] += self._owned.pop(number)
            del self._walls[host][number], walls[host]
            for other, wall in self._walls.pop(number).items():
                del self._walls[other][number]
                joined = np.vstack([wall, self._walls[host].get(other, wall[:0])])
                self._walls[host][other] = self._walls[other][host] = joined
            if roof.middle < max(self.roofs[host].low - 1, self.roofs[host].top - 3.5):
                self.annexes.append(roof)
            else:
                self.roofs[host] = self._roof(np.concatenate([self.roofs[host].cells, roof.cells]))
                pending.append(host)

    def _is_fragment(self, number: int, other: int) -> bool:
        """A dormer, a porch, a stair head, or an aisle or a bay of a hall."""
        roof, host, walls = self.roofs[number], self.roofs[other], self._walls[number]
        shared, border = self._length(walls[other]), sum(map(self._length, walls.values()))
        if roof.area < _SPECK or 2 * roof.area / border < _PARAPET:
            return True
        if shared < max(SHORTEST_JOINT, _LEANING * border) or host.area < 0.8 * roof.area:
            return False
        width, length = roof.sides
        if length > _BAY and shared > 0.7 * length:
            is_bay = abs(roof.top - host.top) < 0.3 and host.extent(_axes(walls[other])[1]) < 1.15 * length
            if is_bay or (length > 4 * width and host.area > 1.5 * roof.area and roof.top < host.low):
                return True
        return bool(roof.area < _PORCH or width < _LEAN_TO or shared > _ENCLOSED * border)

    def _is_part(self, number: int, other: int) -> bool:
        """A wing or an extension: it leans on a larger roof, and has no party wall as a house of its own would."""
        roof, host, walls = self.roofs[number], self.roofs[other], self._walls[number]
        shared = self._length(walls[other])
        if shared < max(min(_ALONG * roof.sides[0], _SHORTEST_PARTY_WALL), SHORTEST_JOINT):
            return False
        level = roof.middle + 0.5 if self.in_row else roof.top  # in a row, extensions of several heights run together
        is_low = roof.height - (roof.top - level) < ONE_STOREY and host.top > level + 1.5 and host.area > HOUSE_AREAS[0]
        if is_low and roof.area < (HOUSE_AREAS[1] if self.in_row else 0.7 * host.area):
            return True
        if host.area < roof.area:
            return False
        if not self.in_row and host.area > _LARGE:
            return True
        if self.in_row and shared < _NARROW_HOUSE:
            across, along = _axes(walls[other])
            if (
                roof.extent(along)
                < 1.2 * host.extent(along)
                < min(1.2 * _NARROW_HOUSE, 1.7 * shared, host.extent(across))
            ):
                return True  # behind a narrow, deep house
        return not any(self._is_party_wall(number, each) for each in walls if each)

    def _is_party_wall(self, number: int, other: int) -> bool:
        roof, neighbour, wall = self.roofs[number], self.roofs[other], self._walls[number][other]
        if min(roof.area, neighbour.area) < HOUSE_AREAS[0] or roof.sides[0] < _NARROWEST_HOUSE:
            return False
        along = _axes(wall)[1]
        length, own, theirs = (
            min(np.ptp(wall @ along), 1.25 * self._length(wall)),
            roof.extent(along),
            neighbour.extent(along),
        )
        if length < _SHORTEST_PARTY_WALL:
            return False
        if self.in_row and own > 0.85 * roof.sides[1] and length > 0.6 * own and theirs < 2.5 * own:
            return True  # along the side of a deeper house
        return bool(length > _SHARED * max(own, theirs))


def _axes(wall: Floats) -> Floats:
    """(2, 2): across it, and along it."""
    return np.linalg.eigh(covariance(wall))[1].T
