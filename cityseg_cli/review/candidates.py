"""The places that look most like a word, as outlines to accept or reject."""

import threading
from collections.abc import Sequence

import numpy as np
import shapely

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.datasets.examples import Example
from cityseg_cli.datasets.features import valid_polygons
from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.encoded import EncodedCloud
from cityseg_cli.inference.options import SegmentOptions
from cityseg_cli.inference.recognition.candidates import Candidate
from cityseg_cli.inference.recognition.segments import CELL

SHOWN = 12


class CandidateFinder:
    """The first word takes a pass over the cloud, which is kept for the others."""

    def __init__(self, cloud: Cloud, options: SegmentOptions, coloured: bool) -> None:
        self.looks = coloured and options.picture  # whether a new word is looked for without being asked
        self._cloud, self._options, self._coloured, self._lock = cloud, options, coloured, threading.Lock()
        self._encoded: EncodedCloud | None = None

    def find(self, label: str, judged: Sequence[Example]) -> list[Example]:
        """Best first, without the places that the `judged` examples have settled."""
        if not self._coloured:
            raise CitysegError("Candidates are found by their colour, and this cloud has none. Click on one yourself.")
        with self._lock:
            self._encoded = self._encoded or EncodedCloud(self._cloud.path, self._options)
            candidates = self._encoded.candidates(label.rpartition("/")[2], SHOWN + len(judged))
        settled = shapely.multipoints(np.reshape([(each.x, each.y) for each in judged], (-1, 2)))
        outlines = (outline for outline in map(self._outline, candidates) if not outline.intersects(settled))
        return [Example.of(label, outline) for outline in outlines][:SHOWN]

    def _outline(self, candidate: Candidate) -> shapely.Polygon:
        """In the cloud's own coordinates."""
        corner = candidate.xyz[:, :2].min(0) - CELL / 2
        x, y = np.floor((candidate.xyz[:, :2] - corner) / CELL).T
        patch = max(valid_polygons(shapely.coverage_union_all(shapely.box(x, y, x + 1, y + 1))), key=shapely.area)
        return shapely.transform(
            patch.simplify(1),
            lambda cells: self._cloud.frame.from_metres(np.pad(cells * CELL + corner, [(0, 0), (0, 1)]))[:, :2],
        )
