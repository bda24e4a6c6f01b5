"""The fields of buildings, roof faces and solar arrays."""

from collections.abc import Sequence

import numpy as np

from cityseg_cli.export.features import Feature, Fields, Layer, Value
from cityseg_cli.export.objects.buildings.measures import Building
from cityseg_cli.export.objects.buildings.relief import Relief
from cityseg_cli.export.objects.buildings.solar import Panels
from cityseg_cli.export.objects.kinds import MapObject, Survey

_FACE = dict.fromkeys(("area_m2", "surface_m2", "free_m2", "height_m", "tilt_deg", "azimuth_deg"), float)
ROOF_FACES = Layer("roof_faces", {"building": int, "face": int, **_FACE})
BUILDING_FIELDS: Fields = {
    "building": int,
    **dict.fromkeys(("ground_m", "eave_m", "ridge_m", "volume_m3", "free_m2"), float),
}
SOLAR_FIELDS: Fields = {"building": int, "face": int, "kwp": float}
FOOTPRINT_FIELDS: Fields = {"footprint": str, "roofed": float}


def building_values(building: Building, arrays: Sequence[Panels]) -> dict[str, Value]:
    return _rounded(
        ground_m=building.ground,
        eave_m=building.eave - building.ground,
        ridge_m=building.ridge - building.ground,
        volume_m3=building.volume,
        free_m2=sum(face.free for face in building.faces),
        roofed=building.roofed,
        kwp=sum(array.kwp for array in arrays),
    )


def face_rows(survey: Survey, relief: Relief, building: Building, number: int) -> list[Feature]:
    rows = []
    for place, face in enumerate(building.faces, start=1):
        sizes = _rounded(
            area_m2=face.outline.area, surface_m2=face.surface, free_m2=face.free, height_m=face.level - building.ground
        )
        values = {"building": number, "face": place, **sizes, **face.slope.fields}
        rows.append(Feature(ROOF_FACES.name, survey.placed(relief.in_cells(face.outline)), values))
    return rows


def array_row(survey: Survey, array: Panels, **names: Value) -> MapObject:
    number, outline, values = survey.new_id(array.label), survey.placed(array.outline), _rounded(kwp=array.kwp) | names
    return MapObject(number, array.label, outline, array.area, array.height, array.confidence, array.slope, values)


def _rounded(**figures: float) -> dict[str, Value]:
    return {name: float(np.round(figure, 2)) for name, figure in figures.items()}
