"""What a kind of object is given, and what it gives back. `finding.py` lists the kinds."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import shapely

from cityseg_cli.export.features import Feature, Fields, Layer, Value
from cityseg_cli.export.label_tops import LabelTops, gap_reach
from cityseg_cli.export.legend import Legend
from cityseg_cli.export.objects.slopes import UNKNOWN, Slope
from cityseg_cli.export.plane import Floats
from cityseg_cli.export.request import Advance, ExportOptions
from cityseg_cli.export.squares import RasterWindow, Squares
from cityseg_cli.export.terrain import GroundLevels


class Survey:
    """All the inputs as one map. A place "in cells" is its metres on the plane divided by `pixel`."""

    def __init__(self, squares: Squares, legend: Legend, pixel: float, options: ExportOptions) -> None:
        self.squares, self.legend, self.pixel, self.options = squares, legend, pixel, options
        self.wanted = legend.select(options.keep, options.drop)
        raised = legend.within("structure", "vegetation", "object")
        self.ground = GroundLevels(squares, squares.has_ground, set(range(len(legend.names))) - raised)
        self.notes: list[str] = []  # for the user, from the kinds
        self._numbered = Counter[int]()

    def new_id(self, label: int) -> int:
        """Each label has its own series, so ids do not depend on which labels are exported."""
        self._numbered[label] += 1
        return (self._numbered[label] - 1) * len(self.legend.words) + label

    def tops(self, window: RasterWindow) -> LabelTops:
        return LabelTops(self.squares, window, len(self.legend.words), gap_reach(window.pixel, self.squares.spacing))

    def to_metres(self, cell: Floats) -> Floats:
        """(2, 2): from a step in cells at this place to metres on the ground."""
        return self.squares.plane.stretch(cell * self.pixel) * self.pixel

    def placed(self, cells: shapely.Geometry) -> shapely.Geometry:
        """In the files' coordinates."""
        return shapely.transform(cells, lambda xy: xy * (self.pixel / self.squares.plane.scale))


@dataclass(frozen=True)
class MapObject:
    """A row of the layer `objects`."""

    id: int  # from `Survey.new_id`
    label: int
    outline: shapely.Polygon  # in the files' coordinates
    area: float  # m² of plan
    height: float  # metres of its top over the ground; NaN if no ground is near
    confidence: float
    slope: Slope = UNKNOWN
    values: Mapping[str, Value] = field(default_factory=dict)  # of its kind's own fields
    parts: tuple[Feature, ...] = ()  # in its kind's own layers; they are left out with it


@dataclass(frozen=True)
class Kind:
    """One pass over the survey, which finds the objects of some labels. Those of unwanted labels are dropped."""

    labels: set[int]
    find: Callable[[Advance], Iterator[MapObject | Feature]]  # a Feature is a row of `layers` that has no object
    fields: Fields = field(default_factory=dict)  # that it adds to the layer `objects`
    layers: tuple[Layer, ...] = ()
