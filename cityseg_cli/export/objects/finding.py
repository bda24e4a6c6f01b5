"""The inventory of a survey: the objects of every kind, as rows of layers."""

import math
from collections.abc import Callable, Iterator

from cityseg_cli.export.features import Feature, Fields, Layer, Value
from cityseg_cli.export.objects.buildings.kind import building_kind
from cityseg_cli.export.objects.kinds import Kind, MapObject, Survey
from cityseg_cli.export.objects.patches import patch_kind, usual_least_area
from cityseg_cli.export.objects.trees import tree_kind
from cityseg_cli.export.request import Advance, ObjectTotal

LAYER = "objects"
_FIELDS: Fields = {
    "label": str,
    "label_id": int,
    **dict.fromkeys(("area_m2", "height_m", "confidence", "tilt_deg", "azimuth_deg", "surface_m2"), float),
    "id": int,
}
# Each says which of the legend's labels it takes. The labels that none takes are patches.
_KINDS: tuple[Callable[[Survey], Kind], ...] = (building_kind, tree_kind)


class Inventory:
    def __init__(self, survey: Survey) -> None:
        legend, min_area, wanted = survey.legend, survey.options.min_area, survey.wanted - {0}
        kinds = [make(survey) for make in _KINDS]
        kinds.append(patch_kind(survey, wanted.difference(*(kind.labels for kind in kinds))))
        self._legend, self._kinds = legend, [kind for kind in kinds if kind.labels & wanted]
        self._least = {label: usual_least_area(legend, label) if min_area is None else min_area for label in wanted}
        fields = {**_FIELDS, **{name: sort for kind in self._kinds for name, sort in kind.fields.items()}}
        self.layers = (Layer(LAYER, fields), *(layer for kind in self._kinds for layer in kind.layers))
        self.totals = {legend.names[label]: ObjectTotal() for label in sorted(wanted)}  # of those found so far

    def found(self, advance: Advance) -> Iterator[MapObject | Feature]:
        for kind in self._kinds:
            for each in kind.find(lambda share: advance(share / len(self._kinds))):
                if isinstance(each, MapObject):
                    if each.area < self._least.get(each.label, math.inf):
                        continue
                    total = self.totals[name := self._legend.names[each.label]]
                    self.totals[name] = ObjectTotal(total.count + 1, total.area + each.area)
                yield each

    def features(self, advance: Advance) -> Iterator[Feature]:
        for each in self.found(advance):
            if isinstance(each, MapObject):
                yield Feature(LAYER, each.outline, self._values(each))
                yield from each.parts
            else:
                yield each

    def _values(self, each: MapObject) -> dict[str, Value]:
        return {
            "label": self._legend.names[each.label],
            "label_id": each.label,
            "area_m2": round(each.area, 2),
            "height_m": round(each.height, 2),
            "confidence": round(each.confidence, 2) if self._legend.label_of_code is None else None,
            **each.slope.fields,
            "surface_m2": round(each.area * each.slope.surface, 2),
            "id": each.id,
            **each.values,
        }
