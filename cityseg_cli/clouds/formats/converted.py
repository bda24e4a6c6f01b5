"""Formats that cannot hold labels themselves, and so become LAS 1.4."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from laspy import PointFormat

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.formats import columns
from cityseg_cli.clouds.formats.columns import AXES, COLOURS, Roles, plain, unique_name
from cityseg_cli.clouds.formats.las import header as las
from cityseg_cli.clouds.formats.las.crs import with_crs
from cityseg_cli.clouds.formats.las.extra import NAME_BYTES, ExtraField, new_field
from cityseg_cli.clouds.formats.las.records import Rows, field_view, standard_view
from cityseg_cli.clouds.formats.las.writer import check_room, write_las
from cityseg_cli.clouds.formats.streams import read_records, rechunk
from cityseg_cli.clouds.labels import CONFIDENCE, LABEL
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.clouds.points import ColourDepth, Labelling, Points
from cityseg_cli.clouds.units.axes import in_file_axes
from cityseg_cli.clouds.units.declarations import Declaration
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.files import ScratchFolder

PLAIN_FORMAT, COLOUR_FORMAT = 6, 7
STEP, COARSEST_STEP = 0.001, 0.0025  # metres; the second reaches 10,000 km, from a northing to a stray point at zero
STEPS_IN_INT32 = 4e9
# Names that laspy or PDAL would take for a standard field.
_RESERVED = {plain(name) for number in (3, 10) for name in PointFormat(number).dimension_names} | {"infrared"}
_TABLE = "table"
_OURS = (plain(LABEL), plain(CONFIDENCE))


@dataclass(frozen=True)
class _Range:
    """The values of one column."""

    dtype: np.dtype
    low: float = math.inf
    high: float = -math.inf
    whole: bool = True  # all integers, none missing

    def including(self, values: np.ndarray) -> "_Range":
        low, high = np.fmin.reduce(values).item(), np.fmax.reduce(values).item()
        whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
        return _Range(self.dtype, min(self.low, low), max(self.high, high), self.whole and whole)

    def within(self, low: float, high: float) -> bool:
        return self.whole and low <= self.low and self.high <= high

    def narrowest(self) -> np.dtype:
        """Text has no types: a column of integers is stored as such."""
        options = ("u1", "i1", "u2", "i2", "u4", "i4") if self.dtype == np.float64 else ()
        fitting = (code for code in options if self.within(np.iinfo(code).min, np.iinfo(code).max))
        return np.dtype(next(fitting, self.dtype)).newbyteorder("<")


@dataclass(frozen=True)
class _OutputFields:
    header: las.LasHeader
    standard: dict[str, str]  # column: the standard field that takes it
    extras: dict[str, ExtraField]  # by column
    depth: ColourDepth


@dataclass(frozen=True)
class _Parsed:
    """The whole table on disk. Labelling takes three passes, and parsing is the slow part of each."""

    folder: ScratchFolder
    dtype: np.dtype
    count: int


class ConvertedCloud(Cloud):
    _parsed: _Parsed | None = None

    @abstractmethod
    def _pieces(self) -> Iterator[np.ndarray]:
        """The points as tables of any length, whose columns are `fields`."""

    @cached_property
    def _roles(self) -> Roles:
        return columns.checked_roles(self.path, self.fields, self.options.label_field)

    def check_codes(self, codes: Sequence[int], las14: bool) -> None:
        super().check_codes(codes, las14)
        check_room(self.path, len(self._output_fields.extras))

    def _own_records(self) -> list[las.Record]:
        """What the output must carry besides the columns. It is asked for once every point has been read."""
        return []

    def _declaration(self) -> Declaration:
        return columns.declared_by_names(self._roles)

    def _points(self) -> Iterator[Points]:
        return (columns.to_points(self.path, table, self._roles, self.options.label_field) for table in self._tables())

    def _tables(self) -> Iterator[np.ndarray]:
        if self._parsed is None:
            yield from rechunk(self._pieces())
            return
        with (self._parsed.folder.path / _TABLE).open("rb") as file:
            yield from read_records(self.path, file, self._parsed.dtype, self._parsed.count)

    def _units_to_remember(self) -> ReadOptions:
        frame = self.frame
        if frame.declared.wkt or not (frame.declared.horizontal or frame.declared.vertical):
            return self.options
        units = frame.horizontal.name if frame.declared.horizontal else None
        return ReadOptions(units, frame.vertical.name, up=self.options.up)

    def _write(self, draft: Path, destination: Path, labelling: Labelling, las14: bool) -> None:
        chunks = map(self._rows, self._tables())
        write_las(draft, destination, self.path, self._output_fields.header, chunks, labelling)

    @cached_property
    def _output_fields(self) -> _OutputFields:
        ranges, depth = self._measure()
        roles = self._roles
        rgb = [roles[name] for name in COLOURS] if roles.keys() >= set(COLOURS) else []
        point_format = PointFormat(COLOUR_FORMAT if rgb else PLAIN_FORMAT)
        stored = {roles[axis] for axis in AXES} | {name for name in rgb if ranges[name].within(0, 2**depth.bits - 1)}
        standard = {}
        for dimension in point_format.dimensions:
            name = next((name for name in ranges if plain(name) == plain(dimension.name)), None)
            if name is None or dimension.name.lower() in (*AXES, *COLOURS, "scan_angle"):
                continue
            fits = dimension.name == "gps_time" or ranges[name].within(dimension.min, dimension.max)
            # A few missing classes must not unclassify the rest. The column is then also kept as it came.
            if fits or dimension.name == "classification":
                standard[name] = dimension.name
            if fits:
                stored.add(name)
        extras: dict[str, ExtraField] = {}
        for name, values in ranges.items():
            if name not in stored and plain(name) not in _OURS:
                extras[name] = new_field(_field_name(name, extras.values()), values.narrowest())
        header = self._header(point_format, [ranges[roles[axis]] for axis in AXES], list(extras.values()))
        return _OutputFields(header, standard, extras, depth)

    def _measure(self) -> tuple[dict[str, _Range], ColourDepth]:
        ranges: dict[str, _Range] = {}
        depth = ColourDepth()
        with explained(self.path):
            folder, tables, count = ScratchFolder(), rechunk(self._pieces()), 0
            with (folder.path / _TABLE).open("wb") as file:
                for table in self._checked(tables, lambda table: columns.coordinates(table, self._roles)):
                    file.write(table.view(np.uint8).data)
                    count += len(table)
                    depth.add(columns.colours(table, self._roles))
                    for name in self.fields:
                        ranges[name] = ranges.get(name, _Range(table.dtype[name])).including(table[name])
        self._parsed = _Parsed(folder, table.dtype, count)
        return ranges, depth

    def _header(self, point_format: PointFormat, axes: list[_Range], extras: list[ExtraField]) -> las.LasHeader:
        frame = self.frame
        metres = abs(in_file_axes(frame.metres_per_unit, frame.up))
        low, high = np.array([(axis.low, axis.high) for axis in axes]).T
        scales = np.maximum(10 ** np.floor(np.log10(STEP / metres)), (high - low) / STEPS_IN_INT32)
        if (scales * metres > COARSEST_STEP).any():
            raise CitysegError(
                f"{self.path}: its points are {((high - low) * metres).max() / 1000:,.0f} km apart, more than LAS can "
                "store to the millimetre. Remove the stray points, or check --units."
            )
        fields = np.zeros((), las.FIELDS)
        fields["signature"], fields["version"] = b"LASF", (1, 4)
        fields["system"], fields["software"] = b"OTHER", b"cityseg"
        fields["point_format"] = point_format.id
        fields["point_size"] = point_format.size + sum(field.dtype.itemsize for field in extras)
        fields["scales"], fields["offsets"] = scales, np.rint((low + high) / 2 / (scales * 1e6)) * (scales * 1e6)
        descriptors = las.new_vlrs(las.EXTRA_BYTES, "", b"".join(field.descriptor for field in extras))
        return with_crs(las.LasHeader(fields, (*descriptors, *self._own_records())), frame.declared)

    def _rows(self, table: np.ndarray) -> Rows:
        output = self._output_fields
        header = output.header
        rows = np.zeros((len(table), header.point_size), np.uint8)
        record = standard_view(rows, header.point_format)
        steps = (columns.coordinates(table, self._roles) - header.fields["offsets"]) / header.fields["scales"]
        record["X"], record["Y"], record["Z"] = np.rint(steps).T
        if (colour := columns.colours(table, self._roles)) is not None:
            record["red"], record["green"], record["blue"] = output.depth.to_16_bits(colour).T
        record["return_number"] = record["number_of_returns"] = np.ones(len(table), np.uint8)
        for name, field_name in output.standard.items():
            values = table[name]
            if field_name == "classification":
                values = np.where(np.isin(values, range(256)), values, 0)
            record[field_name] = values.astype(np.asarray(record[field_name]).dtype)
        offset = header.point_format.size
        for name, field in output.extras.items():
            field_view(rows, offset, field.dtype)[:] = table[name]
            offset += field.dtype.itemsize
        return rows


def _field_name(column: str, others: Iterable[ExtraField]) -> str:
    """PDAL takes only names of ASCII letters, digits and underscores that start with a letter."""
    name = re.sub(r"\W+", "_", column, flags=re.ASCII).strip("_")
    if plain(name) in _RESERVED or not name[:1].isalpha():
        name = f"source_{name}"
    return unique_name(name[:NAME_BYTES], [field.name for field in others], NAME_BYTES)
