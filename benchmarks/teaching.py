"""How well five clicks teach a new class, on drone surveys with model-labelled outlines of particular things.

python benchmarks/teaching.py DATA/places     # each folder in it holds cloud.laz and things.json

"At once" puts all five clicks on the thing, each deep inside it and far from the others. "In turn" looks at the answer
after each click, and clicks on the largest mistake, with "not ..." if that is off the thing. The score is the IoU from
above, without the outlines' borders and what is marked as doubtful.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli import Example, Session
from cityseg_cli.training.teaching.classes import class_leaves
from cityseg_cli.vocabulary.taxonomy import plain

CLICKS, STEP = 5, 2  # cells of the session's grid between those that are scored
BORDER, DEEP = 0.5, 3.0  # metres: from an outline's edge, within which nothing is scored, and that count as well inside

Mask = NDArray[np.bool_]


class Thing:
    def __init__(self, session: Session, words: str, outlines: dict[str, list[list[list[float]]]]) -> None:
        self.session, self.words, grid = session, words, session.grid
        seen = grid.seen[::STEP, ::STEP] >= 0
        self.xy = grid.to_cloud(np.indices(seen.shape)[::-1].reshape(2, -1).T * STEP + 0.5).reshape(*seen.shape, 2)
        sure, maybe = (
            shapely.union_all([shapely.Polygon(ring).buffer(0) for ring in outlines[kind]])
            for kind in ("sure", "maybe")
        )
        self.on = seen & shapely.contains_xy(sure.buffer(-BORDER), *self.xy.transpose(2, 0, 1))
        self.off = seen & ~shapely.contains_xy(sure.union(maybe).buffer(BORDER), *self.xy.transpose(2, 0, 1))

    def _depths(self, mask: Mask) -> NDArray[np.float64]:
        return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1] * STEP * self.session.grid.pixel

    def _click(self, merit: NDArray[np.float64]) -> Example:
        cell = np.unravel_index(merit.argmax(), merit.shape)
        return Example(self.words if self.on[cell] else f"not {self.words}", *self.xy[cell])

    def found(self, clicks: list[Example]) -> Mask:
        answer = self.session.teach(clicks)
        return answer.labels[::STEP, ::STEP] == answer.legend.index(self.words) + 1

    def at_once(self) -> list[Example]:
        clicks, depths = [self._click(self._depths(self.on))], self._depths(self.on).clip(max=DEEP)
        while len(clicks) < CLICKS:
            apart = np.min([np.linalg.norm(self.xy - (click.x, click.y), axis=2) for click in clicks], axis=0)
            clicks.append(self._click(depths**2 * np.sqrt(apart)))
        return clicks

    def in_turn(self) -> list[Example]:
        clicks = [self._click(self._depths(self.on))]
        while len(clicks) < CLICKS:
            found = self.found(clicks)
            if not (wrong := (self.on & ~found) | (self.off & found)).any():
                break
            patches = ndimage.label(wrong)[0]
            clicks.append(self._click(self._depths(patches == np.bincount(patches[wrong]).argmax())))
        return clicks

    def iou(self, clicks: list[Example]) -> float:
        found = self.found(clicks)
        return 100 * (found & self.on).sum() / (self.on.sum() + (found & self.off).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("places", type=Path)
    scores = []
    print("| Survey | Thing | At once | In turn |\n|---|---|---|---|")
    for path in sorted(parser.parse_args().places.glob("*/things.json")):
        session = Session(path.with_name("cloud.laz"))
        for words, outlines in json.loads(path.read_text()).items():
            if outlines["sure"]:
                # A known word would bring the model's own answer with it.
                is_new = class_leaves(plain(words), session.model().trained_taxonomy) is None
                thing = Thing(session, plain(words) if is_new else f"taught {plain(words)}", outlines)
                scores.append([thing.iou(thing.at_once()), thing.iou(thing.in_turn())])
                print(f"| {path.parent.name} | {words} | {scores[-1][0]:.0f} | {scores[-1][1]:.0f} |", flush=True)
    print("| Mean of {} | | {:.1f} | {:.1f} |".format(len(scores), *np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
