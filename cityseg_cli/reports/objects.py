"""The objects that `export` would write, as the report lists and draws them. Needs the export extra."""

import heapq
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.units.projections import transform
from cityseg_cli.export.answers import choose_legend
from cityseg_cli.export.features import Feature
from cityseg_cli.export.objects.finding import LAYER, Inventory
from cityseg_cli.export.plane import Floats, Plane
from cityseg_cli.export.request import Advance, ExportOptions
from cityseg_cli.export.surveys import read_survey
from cityseg_cli.reports.layers import packed
from cityseg_cli.reports.top_map import TopMap

MOST_OBJECTS = 30_000  # that the page holds; the counts include all
_COVER = ("low vegetation", "medium vegetation")  # which like the ground is measured, and not counted
_UNLISTED = ("label", "top_x", "top_y")
_STEPS = 8  # of an outline's coordinates in a pixel of the map


def object_layer(clouds: Sequence[Cloud], top_map: TopMap, advance: Advance) -> dict[str, Any] | None:
    """Each label's count and area, and the largest objects with their outlines and figures."""
    legend, plane, frame = choose_legend(clouds, False), Plane.shared_by(clouds), clouds[0].frame
    cover = legend.within("ground") | legend.noise() | {n for n, name in enumerate(legend.names) if name in _COVER}
    if not (labels := set(range(1, len(legend.names))) - cover):
        return None

    def half(share: float) -> None:
        advance(share / 2)

    def on_map(xy: Floats) -> Floats:
        metres = transform(frame.steps, plane.unmapped(xy) * frame.horizontal.size)[:, :2]
        return (metres - (top_map.west, top_map.north)) * (1, -1) * (_STEPS / top_map.pixel)

    def entry(feature: Feature) -> dict[str, Any]:
        outline = shapely.transform(feature.geometry, on_map).simplify(1)
        rings = [np.rint(ring.coords[1:]).astype(int) for ring in shapely.get_rings(outline)]
        known = {name: value for name, value in feature.values.items() if value is not None and name not in _UNLISTED}
        figures = {name: value for name, value in known.items() if isinstance(value, str) or not math.isnan(value)}
        return {"figures": figures, "rings": [np.diff(ring, axis=0, prepend=0).ravel().tolist() for ring in rings]}

    with read_survey(clouds, plane, legend, ExportOptions(), half) as survey:
        survey.wanted = labels
        inventory = Inventory(survey)
        found = (each for each in inventory.features(half) if each.layer == LAYER)
        largest = heapq.nlargest(MOST_OBJECTS, found, lambda each: float(each.values["area_m2"] or 0))
    listed = json.dumps(list(map(entry, largest)), separators=(",", ":"), default=np.generic.item)
    return {
        "totals": [
            (n, inventory.totals[legend.names[n]].count, inventory.totals[legend.names[n]].area) for n in sorted(labels)
        ],
        "listed": len(largest),
        "steps": _STEPS,
        "arrays": packed({"json": np.frombuffer(listed.encode(), np.uint8)}),
    }
