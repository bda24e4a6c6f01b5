"""How often a phrase picks out the right points of simulated towns.

python benchmarks/phrases/run.py [first|second]     # needs the export extra

A phrase is right if its label has a precision and a recall of 0.85 over the towns, or if it is refused where it should
be. The first figure leaves out the points whose class the network mistakes, and the second counts them too.
"""

import sys
from functools import cache

import numpy as np
from cases import BATCHES, REFUSED
from truth import Town

from cityseg_cli import CitysegError, EncodedCloud, Points, SegmentOptions
from cityseg_cli.simulator.appearance.material import codes
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions

TOWNS = {
    "first": [
        (1, Sensor.PHOTOGRAMMETRY, Place.SUBURB),
        (2, Sensor.LIDAR, Place.VILLAGE),
        (3, Sensor.LIDAR, Place.CENTRE),
        (4, Sensor.PHOTOGRAMMETRY, Place.COMMERCIAL),
    ],
    "second": [
        (11, Sensor.LIDAR, Place.SUBURB),
        (12, Sensor.PHOTOGRAMMETRY, Place.TERRACES),
        (13, Sensor.PHOTOGRAMMETRY, Place.VILLAGE),
        (14, Sensor.LIDAR, Place.COMMERCIAL),
    ],
}
FIRST_SEED, SIZE = 80_000, 96
DENSITIES = {Sensor.LIDAR: 10, Sensor.PHOTOGRAMMETRY: 20}
GOOD, FEWEST = 0.85, 100  # points that a phrase must have to find


class Survey:
    def __init__(self, seed: int, sensor: Sensor, place: Place) -> None:
        self.town = Town(FIRST_SEED + seed, SimulationOptions(SIZE, sensor, place, DENSITIES[sensor], colour=True))
        self.cloud = EncodedCloud(Points(**vars(self.town.points) | {"codes": None}), SegmentOptions(picture=False))
        answer = self.cloud.ask([f"rest of {name}" for name in codes()])
        self.predicted = np.array([0, *codes().values()])[answer.labels]

    def counts(self, phrase: str, kinds: tuple[str, ...], condition) -> np.ndarray:
        """Hits, points found and points wanted: where the class is right, and everywhere."""
        town, found = self.town, self.cloud.ask(phrase).labels == 1
        wanted = (town.a(*kinds) & condition(town) if condition else town.a(*kinds)).values
        agreed = np.isin(self.predicted, [codes()[kind] for kind in kinds]) == town.among(*kinds)
        rows = [(wanted != 0.5) & among for among in (agreed, True)]
        return np.array([[(found & (wanted == 1))[r].sum(), found[r].sum(), (wanted == 1)[r].sum()] for r in rows])


@cache
def surveys(batch: str) -> list[Survey]:
    return [Survey(*town) for town in TOWNS[batch]]


def judge(batch: str, phrase: str, kinds: tuple[str, ...] | None, condition=None) -> tuple[np.ndarray, str]:
    try:
        counts = sum(survey.counts(phrase, kinds or (), condition) for survey in surveys(batch))
    except CitysegError:
        return np.full(2, kinds is REFUSED), "refused"
    scores = counts[:, :1] / counts[:, 1:].clip(1)
    figures = ", ".join(f"precision {precision:.2f} recall {recall:.2f}" for precision, recall in scores)
    return (scores >= GOOD).all(1) & (counts[0, 2] >= FEWEST), f"{figures}; {counts[0, 2]:,} points"


if __name__ == "__main__":
    for batch in sys.argv[1:] or BATCHES:
        total = np.zeros(2, int)
        for case in BATCHES[batch]:
            right, figures = judge(batch, *case)
            total += right
            print(f"{'right' if right[0] else 'WRONG'}  {case[0]:48} {figures}", flush=True)
        print(f"{batch}: {total[0]} of {len(BATCHES[batch])} right, and {total[1]} with the network's mistakes")
