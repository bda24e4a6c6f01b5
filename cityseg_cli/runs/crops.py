"""The window that `--crop` names in a file."""

import numpy as np

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.geometry.strays import Coverage
from cityseg_cli.store.prepared import Box, grown


def crop_window(cloud: Cloud, crop: tuple[float, ...]) -> Box:
    """`crop` is the side of a square in metres, or west, south, east and north in the file's coordinates."""
    if len(crop) == 1:
        x, y = _middle(cloud)
        return grown((x, y, x, y), round(crop[0] * 500))
    plan = np.array([[x, y] for x in crop[::2] for y in crop[1::2]], float)
    corners = cloud.frame.to_metres(np.insert(plan, "xyz".index(cloud.frame.up[-1]), 0, axis=1))[:, :2] * 1000
    west, south, east, north = np.rint([*corners.min(0), *corners.max(0)]).astype(int).tolist()
    return west, south, east, north


def _middle(cloud: Cloud) -> list[int]:
    """The covered place nearest to the middle of all that is covered, to a metre, in millimetres."""
    runs = list(cloud.probes()) or (points.xyz for points in cloud.file_chunks())
    squares = Coverage.join([Coverage.of(cloud.frame.to_metres(xyz)[:, :2]) for xyz in runs]).without_strays()
    middle = np.median((squares.low + squares.high) / 2, axis=0)
    places = middle.clip(squares.low, squares.high)
    return [round(metres) * 1000 for metres in places[abs(places - middle).sum(1).argmin()].tolist()]
