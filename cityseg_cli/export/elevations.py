"""The rasters of levels and heights. All have one grid and one unit, so that one can be taken from another."""

from collections.abc import Collection

import numpy as np

from cityseg_cli.export.label_tops import elevations, gap_reach
from cityseg_cli.export.objects.kinds import Survey
from cityseg_cli.export.squares import RasterWindow
from cityseg_cli.export.terrain import terrain_model
from cityseg_cli.geometry.ground import Levels
from cityseg_cli.geometry.masks import closed
from cityseg_cli.geometry.overhead import shown_cells


def terrain(survey: Survey, block: RasterWindow) -> Levels:
    return terrain_model(survey.squares, block, _gap(survey))


def surface(survey: Survey, block: RasterWindow) -> Levels:
    """The highest point of the wanted labels in each cell, or in a small gap, that of the nearest cell."""
    window = block.grown(4 * _gap(survey))
    tops = survey.tops(window).highest(survey.wanted).reshape(window.shape)
    tops = tops.take(shown_cells(tops > 0, closed(tops > 0, _gap(survey))))[block.inside(window)]
    return np.where(tops > 0, elevations(tops), np.nan)


def above_ground(survey: Survey, block: RasterWindow) -> Levels:
    return _heights(survey, survey.wanted, block)


def canopy(survey: Survey, block: RasterWindow) -> Levels:
    return _heights(survey, survey.wanted & survey.legend.within("vegetation"), block)


def _heights(survey: Survey, labels: Collection[int], block: RasterWindow) -> Levels:
    """0 where the survey has none of these labels."""
    view = survey.tops(window := block.grown(4 * _gap(survey)))
    tops, surveyed = view.filled(view.highest(labels))[block.inside(window)], view.surveyed[block.inside(window)]
    ground = terrain(survey, block) if survey.squares.has_ground else survey.ground.over(block)
    return np.where(surveyed, np.where(tops > 0, elevations(tops) - ground, 0).clip(0), np.nan)


def _gap(survey: Survey) -> int:
    return gap_reach(survey.pixel, survey.squares.spacing)
