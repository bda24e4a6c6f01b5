"""Time and peak memory of whole commands on a simulated survey of any size, in random point order.

python benchmarks/scale.py 10 100     # millions of points; needs a Unix system
"""

import math
import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
from timing import BASE, measure

from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile

SIDE = 128
CHUNK = 1_000_000


def write_survey(path: Path, millions: int) -> None:
    """One lidar tile of 20 pulses a square metre, repeated over a square, with every chunk spread over all of it."""
    tile = simulate_tile(0, 0, SimulationOptions(SIDE, Sensor.LIDAR, Place.SUBURB, density=20, colour=True))
    assert tile.colour is not None and tile.codes is not None
    total, random = millions * CHUNK, np.random.default_rng(0)
    across = math.ceil(math.sqrt(total / len(tile.xyz)))
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = np.full(3, 0.001), np.zeros(3)
    with laspy.open(path, "w", header=header) as writer:
        for chunk in range(millions):
            copy, row = np.divmod(random.permutation(np.arange(chunk, total, millions)), len(tile.xyz))
            points = laspy.ScaleAwarePointRecord.zeros(CHUNK, header=header)
            points.x, points.y = tile.xyz[row, 0] + copy % across * SIDE, tile.xyz[row, 1] + copy // across * SIDE
            points.z, points.classification = tile.xyz[row, 2], tile.codes[row]
            points.red, points.green, points.blue = tile.colour[row].T
            writer.write_points(points)


if __name__ == "__main__":
    for millions in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            survey, labelled = Path(folder, "survey.las"), Path(folder, "labelled.las")
            write_survey(survey, millions)
            measure(f"preprocess, {millions} M", "cityseg", "preprocess", survey, "-o", Path(folder, "store"))
            measure(f"segment, {millions} M", "cityseg", "segment", survey, "-l", BASE, "-o", labelled)
            measure(f"eval, {millions} M", "cityseg", "eval", labelled, "--truth", survey, "--dataset", "simulated")
