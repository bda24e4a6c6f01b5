"""An even sample of a survey's points, however many they turn out to be."""

import numpy as np

from cityseg_cli.reports.survey import DOT, Chunk, Dots, joined


class Sampler:
    """Draws a lot for every point, and keeps those with the lowest."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self.dots: Dots = np.empty(0, DOT)
        self._lots, self._limit = np.empty(0), 1.0

    def add(self, chunk: Chunk) -> None:
        drawn = self._random.random(len(chunk.judged))
        rows = np.flatnonzero(drawn < self._limit)
        self.dots = joined([self.dots, chunk.dots(chunk.judged[rows])])
        self._lots = np.concatenate([self._lots, drawn[rows]])
        if len(self._lots) > self._size:
            self._limit = np.partition(self._lots, self._size)[self._size]
            kept = np.flatnonzero(self._lots < self._limit)
            self.dots, self._lots = self.dots.take(kept), self._lots[kept]
