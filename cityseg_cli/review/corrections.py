"""What the page can ask of one cloud, and what it is shown. Places are in the map's pixels."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import Field

from cityseg_cli.clouds.labels import NONE_OF_THEM
from cityseg_cli.datasets.examples import Example
from cityseg_cli.datasets.features import clean_label, valid_polygons
from cityseg_cli.documents import Settings
from cityseg_cli.errors import CitysegError
from cityseg_cli.export.palette import NONE, label_colours
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.reports.layers import packed
from cityseg_cli.review.history import Examples, History
from cityseg_cli.training.teaching.classes import check_labels, class_leaves, split_negation
from cityseg_cli.training.teaching.session import Answer, Session
from cityseg_cli.vocabulary.labels import MAX_LENGTH

Json = dict[str, Any]
Pixel = tuple[float, float]
_FIRST = 2  # the page's number of the first label: 0 is outside the cloud, and 1 none of them


class Word(Settings):
    label: Annotated[str, Field(min_length=1, max_length=MAX_LENGTH)]


class Mark(Word):
    at: Pixel
    rings: list[Annotated[list[Pixel], Field(min_length=3)]] | None = None
    replacing: str | None = None  # the key of an example that only gets this label


class Removal(Settings):
    key: str


def _key(example: Example) -> str:
    """By content, so that a page that is out of date removes no other example."""
    return hashlib.sha256(repr(example).encode()).hexdigest()[:16]


class Corrections:
    def __init__(self, session: Session, history: History) -> None:
        self.session, self._history, self._lock = session, history, threading.Lock()
        session.forget(history.examples)  # else a model that was taught them would keep those that are removed
        self._trained = session.model().taxonomy
        self._numbers: dict[str, int] = {}  # of each label that the page has been shown
        self._taught: Examples = ()
        self._answer = session.before
        self._before = self._numbered(session.before)
        try:
            self._teach(history.examples)
        except CitysegError as error:
            raise CitysegError(f"{history.path}: {error}") from error

    def opening(self) -> Json:
        with self._current():
            return {"before": packed({"label": self._before}), "state": self._state()}

    def add(self, mark: Mark) -> Json:
        with self._current() as examples:
            replaced = [each for each in examples if _key(each) == mark.replacing]
            label = clean_label(mark.label)
            new = [replace(each, label=label) for each in replaced] or self._examples(mark)
            if not any(map(self.session.locate, new)):
                raise CitysegError("The cloud has no points there.")
            places = {(each.x, each.y, each.z, each.rings) for each in new}
            kept = (each for each in examples if (each.x, each.y, each.z, each.rings) not in places)
            self._history.change((*kept, *new), self._teach)
            return self._state()

    def remove(self, removal: Removal) -> Json:
        with self._current() as examples:
            self._history.change(tuple(each for each in examples if _key(each) != removal.key), self._teach)
            return self._state()

    def undo(self) -> Json:
        with self._current():
            self._history.undo(self._teach)
            return self._state()

    def redo(self) -> Json:
        with self._current():
            self._history.redo(self._teach)
            return self._state()

    def understand(self, word: Word) -> Json:
        """The page's name for what was typed, and whether it is a new class."""
        with self._current():
            words, negated = split_negation(word.label)
            if negated:
                raise CitysegError(f"Choose {words}, and then Shift+click where it is not.")
            check_labels([words], taxonomy := self.session.model().taxonomy)
            return {"label": self._name(words), "new": class_leaves(words, taxonomy) is None}

    def suggest(self) -> Json:
        with self._current():
            found = next((each for each in iter(self.session.suggest, None) if each.label), None)
            return {"places": [self.place(replace(found, label=self._name(found.label)))] if found else []}

    def judged(self, label: str) -> list[Example]:
        """The examples that say that a place is this label, or is not."""
        with self._current() as examples:
            return [each for each in examples if self._name(split_negation(each.label)[0]) == label]

    def result(self) -> tuple[Checkpoint, tuple[str, ...]]:
        """The model, and the labels that the map shows."""
        with self._current():
            return self.session.model(), self._answer.legend

    def place(self, example: Example) -> Json:
        def pixels(xy: Any) -> Any:
            return self.session.grid.to_pixels(np.array(xy)).round(3).tolist()

        rings = example.rings and [*map(pixels, example.rings)]
        return {"label": example.label, "at": pixels([(example.x, example.y)])[0], "rings": rings}

    @contextmanager
    def _current(self) -> Iterator[Examples]:
        """One request at a time, with the session taught what the file holds."""
        with self._lock:
            self._history.refresh(self._teach)
            self._teach(self._history.examples)
            yield self._history.examples

    def _examples(self, mark: Mark) -> list[Example]:
        grid = self.session.grid
        decimals = 3 + round(np.log10(grid.frame.metres_per_unit[0]))  # about a millimetre

        def in_cloud(pixels: Any) -> NDArray[np.float64]:
            return grid.to_cloud(np.array(pixels)).round(decimals)

        label = clean_label(mark.label)
        if not mark.rings:
            return [Example.of(label, shapely.Point(in_cloud([mark.at])[0]))]
        outline, *holes = map(in_cloud, mark.rings)
        if not (polygons := valid_polygons(shapely.Polygon(outline, holes))):
            raise CitysegError("That outline has no area. Draw it again.")
        return [Example.of(label, polygon) for polygon in polygons]

    def _teach(self, examples: Examples) -> None:
        if examples != self._taught:
            waiting = self._waiting(examples)
            self._answer = self.session.teach([each for each in examples if each not in waiting])
            self._taught = examples

    def _waiting(self, examples: Examples) -> set[Example]:
        """Those that deny a new class of which no example has been given yet, as when its first candidate is wrong."""
        labels = {each: split_negation(each.label) for each in examples}
        shown = {words.rpartition("/")[2].strip() for words, negated in labels.values() if not negated}
        return {
            each
            for each, (words, negated) in labels.items()
            if negated and words.rpartition("/")[2].strip() not in shown and class_leaves(words, self._trained) is None
        }

    def _name(self, words: str) -> str:
        """One name for all the ways to say a class. A new class keeps its parent's, without which it is not known."""
        taxonomy = self.session.model().taxonomy
        given = (split_negation(each.label)[0] for each in self._taught)
        if (leaves := class_leaves(words, taxonomy)) is not None:
            for other in (*self.session.before.legend, *(each for each in given if "/" in each), *self._answer.legend):
                with suppress(CitysegError):  # --labels may have phrases that are no class
                    if (same := class_leaves(other, taxonomy)) is not None and np.array_equal(leaves, same):
                        return other
        return words

    def _listed(self, answer: Answer) -> list[int]:
        names = (self._name(words) if words not in self.session.before.legend else words for words in answer.legend)
        return [self._numbers.setdefault(name, _FIRST + len(self._numbers)) for name in names]

    def _numbered(self, answer: Answer) -> NDArray[np.uint16]:
        numbers = np.array([_FIRST - 1, *self._listed(answer)], "<u2")
        return numbers[answer.labels] * (self.session.grid.seen >= 0)

    def _state(self) -> Json:
        after, listed = self._numbered(self._answer), self._listed(self._answer)
        names, colours = ["", NONE_OF_THEM, *self._numbers], [NONE, *label_colours(list(self._numbers))]
        areas, earlier = (
            np.bincount(cells.ravel(), minlength=len(names)) * self.session.grid.pixel**2
            for cells in (after, self._before)
        )
        problems = dict.fromkeys(self._answer.outside, "off the cloud")
        problems |= dict.fromkeys(self._waiting(self._taught), "waits for a yes")
        named = {label: self._name(split_negation(label)[0]) for label in {each.label for each in self._taught}}
        return {
            "after": packed({"label": after}),
            "classes": [
                {"name": name, "colour": colour, "area": area, "before": before, "listed": number in listed}
                for number, (name, colour, area, before) in enumerate(zip(names, colours, areas, earlier, strict=True))
            ],
            "examples": [
                self.place(each)
                | {"key": _key(each), "name": named[each.label]}
                | {"negated": split_negation(each.label)[1], "problem": problems.get(each, "")}
                for each in self._taught
            ],
            "undo": bool(self._history.past),
            "redo": bool(self._history.future),
        }
