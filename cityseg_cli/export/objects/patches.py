"""Objects that are just a connected patch of their label, or a car in one."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from cityseg_cli.export.legend import Legend
from cityseg_cli.export.objects.cars import split_cars
from cityseg_cli.export.objects.components import Component, Rule, Sample, find_components
from cityseg_cli.export.objects.kinds import Kind, MapObject, Survey
from cityseg_cli.export.objects.slopes import UNKNOWN, main_slope
from cityseg_cli.export.request import Advance

_THIN = ("street furniture", "wire", "barrier", "bike", "motorcycle", "facade")
_SMALL = ("solar panel", "chimney", "skylight", "dormer", "rooftop equipment")
# The least area in m² of a label that lies within these classes. The first match counts.
_LEAST_AREAS = ((_THIN, 0.0), (_SMALL, 1.0), (("building",), 5.0), (("ground", "water"), 5.0), (("vehicle",), 3.0))
_USUAL_LEAST_AREA = 2.0
_FEWEST_POINTS = 3
_TOLERANCE = 1.2  # cells by which an outline may stray when its steps are straightened; less in small things
_OUTLIER = 1.0  # metres of empty air under the highest points


@dataclass(frozen=True)
class Patch:
    label: int
    cells: shapely.Polygon  # the outline in cells, with every step
    sample: Sample  # thinned if large; `Survey.tops` has every cell


def patch_kind(survey: Survey, labels: set[int]) -> Kind:
    legend = survey.legend
    cars = legend.meeting("car") & legend.within("vehicle")
    sloping = legend.meeting("roof", "solar panel") & legend.within("building", "solar panel")

    def find(advance: Advance) -> Iterator[MapObject]:
        for patch in find_patches(survey, labels, advance):
            parts = [(patch.cells, patch.sample)]
            for cells, sample in split_cars(*parts[0], survey.pixel) if patch.label in cars else parts:
                if sample["own"].any():
                    yield measured(survey, Patch(patch.label, cells, sample), patch.label in sloping)

    return Kind(labels, find)


def find_patches(survey: Survey, labels: Collection[int], advance: Advance) -> Iterator[Patch]:
    """Each as soon as it is whole, joined across the edges of files."""
    legend, pixel = survey.legend, survey.pixel
    rules = {label: label_rule(legend, label, survey.options.min_area) for label in sorted(labels)}
    for component in find_components(survey.squares, survey.ground, rules, len(legend.words), pixel, advance):
        rule = rules[component.label]
        # A solar farm is no roof, although roofs include their panels.
        lacks_own = rule.includes != rule.parts and component.own_cells * pixel**2 < rule.least_area
        if not lacks_own and component.sample["own"].sum() >= _FEWEST_POINTS:
            yield Patch(component.label, whole_outline(component, rule.least_area / pixel**2), component.sample)


def usual_least_area(legend: Legend, label: int) -> float:
    return next((area for kinds, area in _LEAST_AREAS if label in legend.within(*kinds)), _USUAL_LEAST_AREA)


def label_rule(legend: Legend, label: int, min_area: float | None) -> Rule:
    """A larger --min-area is applied later, so that the other objects keep their ids."""
    least_area = min(usual_least_area(legend, label), math.inf if min_area is None else min_area)
    includes, thin = frozenset(legend.taken_from(label)), label in legend.within(*_THIN)
    parts = includes & legend.within(legend.names[label])
    solid = label in legend.within("building", "vehicle") - legend.within(*_SMALL)
    return Rule(least_area, includes, parts, solid, thin)


def whole_outline(component: Component, least_hole: float) -> shapely.Polygon:
    parts = [_without_holes(part, least_hole) for part in component.outlines]  # first, as holes slow the union
    return parts[0] if len(parts) == 1 else _without_holes(shapely.union_all(parts), least_hole)


def _without_holes(outline: shapely.Polygon, least_hole: float) -> shapely.Polygon:
    shell, *holes = shapely.get_rings(outline)
    if not holes:
        return outline
    return shapely.polygons(shell, [hole for hole in holes if shapely.polygons(hole).area >= least_hole] or None)


def straightened(cells: shapely.Polygon) -> shapely.Polygon:
    """An outline in cells without its steps."""
    return cells.simplify(0).normalize().simplify(min(_TOLERANCE, math.sqrt(cells.area) / 12))


def measured(survey: Survey, patch: Patch, sloping: bool) -> MapObject:
    """With a new id."""
    outline, sample = straightened(patch.cells), patch.sample
    metres = survey.to_metres(np.array([sample["x"][0], sample["y"][0]]))
    area = outline.area * float(metres.diagonal().prod())
    slope = UNKNOWN
    if sloping:
        slope = main_slope(np.column_stack([*(metres @ [sample["x"], sample["y"]]), sample["z"]]), area)
    confidence, height = float(sample["confidence"][sample["own"]].mean()), _top(sample["height"])
    return MapObject(survey.new_id(patch.label), patch.label, survey.placed(outline), area, height, confidence, slope)


def _top(heights: np.ndarray) -> float:
    """The highest, but for a few points that float above the rest, such as a mislabelled branch."""
    ranked = np.sort(heights[np.isfinite(heights)])
    highest = ranked[int(0.95 * len(ranked)) :]
    return max(float(highest[np.argmax(np.diff(highest, append=np.inf) > _OUTLIER)]), 0) if len(ranked) else math.nan
