"""The page: its HTML, and the action behind each of its requests."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from cityseg_cli.documents import Settings
from cityseg_cli.reports.layers import webp_url
from cityseg_cli.reports.top_map import hillshade
from cityseg_cli.review.candidates import CandidateFinder
from cityseg_cli.review.corrections import Corrections, Json, Mark, Removal, Word
from cityseg_cli.review.outputs import Advance, Outputs, Segment
from cityseg_cli.review.server import Action
from cityseg_cli.training.teaching.grid import Grid
from cityseg_cli.vocabulary.labels import MAX_LENGTH

GREY = 200  # of level ground, where there is no colour


class _Saving(Settings):
    overwrite: bool


def _map(grid: Grid) -> Json:
    covered, frame, pixels = grid.seen >= 0, grid.frame, grid.colour
    if (plain := covered & ~pixels.any(axis=2)).any():
        heights = np.where(covered, grid.heights, np.nanmin(grid.heights))
        relief = np.clip(GREY * hillshade(heights, covered, grid.pixel), 0, 255).astype(np.uint8)
        pixels = np.where(plain[..., None], relief[..., None], pixels)
    height, width = covered.shape
    place = {"width": width, "height": height, "pixel": grid.pixel, "west": grid.west, "north": grid.north}
    unit = 1 if frame.steps else frame.horizontal.size
    return place | {"unit": unit, "bases": ["colour"], "images": {"colour": webp_url(pixels, covered)}}


class Page:
    def __init__(
        self, corrections: Corrections, finder: CandidateFinder, examples: Path, outputs: Outputs, segment: Segment
    ) -> None:
        self._finder = finder
        self._corrections, self._examples, self._outputs, self._segment = corrections, examples, outputs, segment
        self._map, self._saving = _map(corrections.session.grid), threading.Lock()
        loader = ChoiceLoader([PackageLoader(package, "assets") for package in (__package__, "cityseg_cli.reports")])
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        self._template = templates.get_template("review.html")

    def html(self, nonce: str) -> str:
        session = self._corrections.session
        return self._template.render(
            nonce=nonce,
            title=session.cloud.path.name,
            examples=self._examples.name,
            words=sorted({phrase for node in session.model().taxonomy.nodes for phrase in node.phrases}),
            longest=MAX_LENGTH,
            data={"map": self._map, "looks": self._finder.looks, **self._corrections.opening()},
        )

    def actions(self) -> dict[str, Action]:
        def taking(kind: type[Settings], method: Callable[[Any], Json]) -> Action:
            return lambda body, _: method(kind.model_validate_json(body))

        corrections = self._corrections
        return {
            "add": taking(Mark, corrections.add),
            "remove": taking(Removal, corrections.remove),
            "word": taking(Word, corrections.understand),
            "candidates": taking(Word, self._candidates),
            "undo": lambda *_: corrections.undo(),
            "redo": lambda *_: corrections.redo(),
            "suggest": lambda *_: corrections.suggest(),
            "save": lambda body, advance: self._save(_Saving.model_validate_json(body).overwrite, advance),
        }

    def _candidates(self, word: Word) -> Json:
        found = self._finder.find(word.label, self._corrections.judged(word.label))
        return {"places": [*map(self._corrections.place, found)]}

    def _save(self, overwrite: bool, advance: Advance) -> Json:
        """Without a command, the answer lists what would be replaced."""
        outputs = self._outputs
        with self._saving:
            if not overwrite and (earlier := outputs.at_risk()):
                return {"files": [str(path.absolute()) for path in earlier]}
            command = outputs.write(*self._corrections.result(), self._segment, advance)
        return {"files": [str(path.absolute()) for path in (outputs.model, outputs.cloud)], "command": command}
