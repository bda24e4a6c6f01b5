"""Whether a cloud's shape clearly contradicts its units. Each check returns the reason and the remedy, or None."""

import numpy as np
from numpy.typing import NDArray

EARTH_RADII = (6.35e6, 6.39e6)  # metres from the centre to any land surface
MAX_ALTITUDE = 30_000  # above every summit, even in feet


def contradiction_of_degrees(xyz: NDArray[np.float64]) -> str | None:
    low, high = _bulk(xyz)
    if _on_the_globe(low, high):
        return None
    return (
        f"they run from ({low[0]:g}, {low[1]:g}) to ({high[0]:g}, {high[1]:g}), which is not a longitude and a "
        "latitude. Give the true units with --units, or the CRS with --crs."
    )


def contradiction_of_metres(xyz: NDArray[np.float64]) -> str | None:
    low, high = _bulk(xyz)
    width, height = (high - low)[:2].max(), high[2] - low[2]
    if _on_the_globe(low, high) and 0 < width < 0.5 and height > 20 * width:
        return (
            f"X and Y look like degrees: the cloud would be {width:.2g} m wide and {height:.3g} m high. "
            "Say which with --units degrees or --units metres."
        )
    if EARTH_RADII[0] < np.linalg.norm(low) < EARTH_RADII[1] and abs(low[2]) > MAX_ALTITUDE:
        return "its coordinates look geocentric. Say so with --crs EPSG:4978, or give --units metres."
    return None


def _bulk(xyz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The two corners of the cloud without its stray points."""
    return np.quantile(xyz, [0.02, 0.98], axis=0, method="nearest")


def _on_the_globe(low: NDArray[np.float64], high: NDArray[np.float64]) -> bool:
    return bool(low[0] >= -180 and high[0] <= 360 and low[1] >= -90 and high[1] <= 90)
