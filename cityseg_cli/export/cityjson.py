"""Buildings as CityJSON 2.0 blocks (LoD1), written as they come."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from cityseg_cli.export.features import Feature, Layer
from cityseg_cli.export.objects.kinds import Survey
from cityseg_cli.files import beginning

SUFFIX = ".city.json"
_START = json.dumps({"type": "CityJSON", "version": "2.0", "metadata": {"title": "Buildings exported by cityseg"}})[:-2]
_PRECISION = 0.001  # metres, at least
_LOWEST = 0.1  # metres: a solid needs some height
_SURFACES = [{"type": "GroundSurface"}, {"type": "RoofSurface"}, {"type": "WallSurface"}]


def write_cityjson(
    survey: Survey, draft: Path, layers: Sequence[Layer], features: Iterator[Feature], crs: CRS | None
) -> None:
    """Each block has its building's outline and volume. Other objects are left out."""
    plane, groundless = survey.squares.plane, set()
    scale = 10 ** np.floor(np.log10(_PRECISION / np.array([plane.scale.max(), plane.scale.max(), plane.vertical.size])))
    authority = crs and (crs.to_authority() or crs.to_2d().to_authority())
    system = ', "referenceSystem": "https://www.opengis.net/def/crs/{}/0/{}"'.format(*authority) if authority else ""
    origin, count, last = None, 0, None
    with draft.open("w", encoding="ascii", newline="\n") as file, tempfile.TemporaryFile("w+") as vertices:
        file.write(f'{_START}{system}}}, "CityObjects": {{')
        for feature in features:
            known = {name: value for name, value in feature.values.items() if value is not None and value == value}
            if "volume_m3" in feature.values and "volume_m3" not in known:
                groundless.add(known["building"])
            if "volume_m3" not in known or feature.geometry is last:  # "roof" repeats the outlines of "building"
                continue
            last, ground = feature.geometry, float(known["ground_m"])
            origin = np.array([*np.floor(last.bounds[:2]), 0]) if origin is None else origin
            levels = np.array([0, max(float(known["volume_m3"]) / float(known["area_m2"]), _LOWEST)]) + ground
            corners, shell = _block(last, origin, scale, np.rint(levels / plane.vertical.size / scale[2]), count)
            if not shell:
                continue
            semantics = {"surfaces": _SURFACES, "values": [[0, 1] + [2] * (len(shell) - 2)]}
            solid = {"type": "Solid", "lod": "1.2", "boundaries": [shell], "semantics": semantics}
            content = json.dumps({"type": "Building", "attributes": known, "geometry": [solid]})
            file.write(f'{"," if count else ""}\n"{known["id"]}": {content}')
            vertices.write(f"{',' if count else ''}\n{json.dumps(corners)[1:-1]}")
            count += len(corners)
        transform = {"scale": scale.tolist(), "translate": [0, 0, 0] if origin is None else origin.tolist()}
        file.write(f'\n}}, "transform": {json.dumps(transform)}, "vertices": [')
        vertices.seek(0)
        shutil.copyfileobj(vertices, file)
        file.write("\n]}\n")
    if groundless:
        survey.notes.append(
            f"Buildings left out, as no ground is near to stand their blocks on: {len(groundless):,}. "
            "Export from clouds that still have their ground."
        )


def _block(
    outline: shapely.Polygon, origin: np.ndarray, scale: np.ndarray, levels: np.ndarray, first: int
) -> tuple[list[list[int]], list[list[list[int]]]]:
    """Whole-numbered corners, and the floor, roof and walls as rings of their indices, anticlockwise from outside."""
    snapped = shapely.set_precision(shapely.transform(outline, lambda xy: (xy - origin[:2]) / scale[:2]), 1)
    plan = shapely.orient_polygons(max(shapely.get_parts(snapped), key=shapely.area))
    corners: list[list[int]] = []
    floor, roof, walls = [], [], []
    for ring in shapely.get_rings(plan):
        start = first + len(corners)
        corners += [[math.floor(x), math.floor(y), int(z)] for x, y in ring.coords[:-1] for z in levels]
        below = [*range(start, first + len(corners), 2)]
        floor.append(below[::-1])
        roof.append([index + 1 for index in below])
        walls += [[[a, b, b + 1, a + 1]] for a, b in zip(below, below[1:] + below[:1], strict=True)]
    return corners, [floor, roof, *walls] if walls else []


def is_our_cityjson(path: Path) -> bool:
    return beginning(path).startswith(_START.encode())
