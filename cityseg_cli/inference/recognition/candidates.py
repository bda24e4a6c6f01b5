"""The likeliest places of a named thing, for a user to accept or reject."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.inference.recognition.recogniser import SegmentedRegion
from cityseg_cli.inference.recognition.segments import CELL

LEVELS = 0.5 / 3.0 ** np.arange(8)  # probabilities, at each of which new patches are candidates


@dataclass(frozen=True)
class Candidate:
    score: float  # 0 to 1. Over 0.5, it is labelled.
    area: float  # square metres
    xyz: NDArray[np.float64]  # (cells, 3) metres, Z up: the top of each of its cells of 0.4 m


def region_candidates(
    region: SegmentedRegion, probabilities: NDArray[np.float32], corner: NDArray[np.float64]
) -> Iterator[Candidate]:
    """Connected patches that do not overlap. `corner` is the region's, with the height that its `tops` start from."""
    raster = np.append(probabilities, 0)[region.pieces.numpy()]
    for higher, level in zip([1, *LEVELS], LEVELS, strict=False):
        patches = ndimage.label(raster > level)[0]
        for x, y in ndimage.value_indices(patches, ignore_value=0).values():
            if raster[x, y].max() <= higher:
                xyz = np.column_stack([(x + 0.5) * CELL, (y + 0.5) * CELL, region.tops.numpy()[x, y]]) + corner
                yield Candidate(float(raster[x, y].mean()), len(x) * CELL**2, xyz)
