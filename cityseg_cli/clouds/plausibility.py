"""Whether a cloud's shape clearly contradicts its units. Each check returns the reason and the remedy, or None."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

EARTH_RADII = (6.35e6, 6.39e6)  # metres from the centre to any land surface
MAX_ALTITUDE = 30_000  # above every summit, even in feet
MAX_RELIEF = 9_000
FEWEST_ROOFS = 8
# In surveys of French, Dutch and US towns, the typical roof rose 1.7 to 4.6 in metres, and 5.6 to 14.8 in feet.
GIANT_RISE, GIANT_RISE_IF_SPARSE = 7.5, 5.5
GIANT_LOWEST_ROOF = 10
SPARSE_CELL = 3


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
    if height > MAX_RELIEF:
        return f"in metres it would be {height / 1000:,.0f} km high. Give them with --units, such as --units mm."
    return _giant_houses(xyz)


def _giant_houses(xyz: NDArray[np.float64]) -> str | None:
    """Many pitched roofs, none of them low, and most with a rise that only churches and barns have in metres."""
    from cityseg_cli.clouds.roofs import pitched_roofs

    roofs = pitched_roofs(xyz)
    if len(roofs.areas) < FEWEST_ROOFS:
        return None
    by_area = partial(np.quantile, weights=roofs.areas, method="inverted_cdf")
    # Feet taken for metres also make a survey look 11 times sparser, so a dense one needs stronger evidence.
    giant_rise = GIANT_RISE_IF_SPARSE if roofs.cell >= SPARSE_CELL else GIANT_RISE
    if by_area(roofs.heights, 0.1) < GIANT_LOWEST_ROOF or by_area(roofs.rises, 0.5) < giant_rise:
        return None
    return (
        f"in metres its houses would be {by_area(roofs.heights, 0.5):.0f} m high, so they may be feet. "
        "Say which with --units feet, --units us-feet or --units metres."
    )


def _bulk(xyz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The two corners of the cloud without its stray points."""
    return np.quantile(xyz, [0.02, 0.98], axis=0, method="nearest")


def _on_the_globe(low: NDArray[np.float64], high: NDArray[np.float64]) -> bool:
    return bool(low[0] >= -180 and high[0] <= 360 and low[1] >= -90 and high[1] <= 90)
