"""LAS 1.0 to 1.5, LAZ and COPC."""

import copy
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import BinaryIO, Self

import lazrs
import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.cloud import MAX_COORDINATE, Cloud
from cityseg_cli.clouds.formats.las import header as las
from cityseg_cli.clouds.formats.las import writer
from cityseg_cli.clouds.formats.las.crs import with_crs
from cityseg_cli.clouds.formats.las.extra import extra_fields, total_size, trailing_size
from cityseg_cli.clouds.formats.las.records import (
    Rows,
    check_length,
    field_view,
    probe_rows,
    read_chosen,
    read_once,
    read_rows,
    standard_view,
)
from cityseg_cli.clouds.formats.las.upgrade import upgrade_header, upgrade_rows
from cityseg_cli.clouds.formats.streams import read_records
from cityseg_cli.clouds.labels import CONFIDENCE, LABEL, as_codes, no_such_field
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.clouds.points import Labelling, Points
from cityseg_cli.clouds.units.declarations import Declaration
from cityseg_cli.errors import CitysegError, explained, no_points
from cityseg_cli.files import atomic

MAX_LEGACY_CODE = 31
WAVEFORM_SUFFIXES = (".wdp", ".wdz", ".WDP", ".WDZ")
POINT_LAYERS = (  # what `Points` needs, besides X, Y and the returns
    lazrs.SELECTIVE_DECOMPRESS_Z
    | lazrs.SELECTIVE_DECOMPRESS_CLASSIFICATION
    | lazrs.SELECTIVE_DECOMPRESS_FLAGS
    | lazrs.SELECTIVE_DECOMPRESS_INTENSITY
    | lazrs.SELECTIVE_DECOMPRESS_RGB
)


class LasCloud(Cloud):
    _chosen: NDArray[np.intp] | None = None

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self.header = header = las.read_header(path)
        if header.count or not header.compressed:
            check_length(path, header)
        if not header.count:
            raise no_points(path)
        self.has_high_noise = header.extended
        self.count, self.stated_bounds = header.count, header.fields["bounds"].T[::-1]
        container = "COPC" if header.payloads(las.COPC) else "LAZ" if header.compressed else "LAS"
        self.format = f"{container} 1.{header.minor_version}, point format {header.point_format.id}"
        self._extras: dict[str, tuple[int, np.dtype]] = {}
        offset = header.point_format.size
        for field in extra_fields(header):
            self._extras[field.name] = (offset, field.dtype)
            offset += field.dtype.itemsize
        self.fields = (*header.point_format.dimension_names, *self._extras)
        self._class_field = self._find_class_field(options.label_field or "classification")

    def check_codes(self, codes: Sequence[int], las14: bool) -> None:
        super().check_codes(codes, las14)
        writer.check_room(self.path, len(writer.kept_fields(self.header)))
        if self.header.extended:
            return
        if las14:
            self._upgraded_header()
        elif max(codes, default=0) > MAX_LEGACY_CODE:
            raise CitysegError(
                f"{self.path}: class code {max(codes)} does not fit point format {self.header.point_format.id}, whose "
                f"codes end at {MAX_LEGACY_CODE}. Add --las14 to upgrade the output to LAS 1.4, or use a lower code."
            )

    def check_destination(self, destination: Path) -> None:
        if destination.suffix.lower() == ".laz" and self.header.has_layered_waveforms:
            deque(writer.compressible(self.path, self.header, self._rows()), maxlen=0)

    def only(self, numbers: NDArray[np.intp]) -> Self:
        """The cloud as if it had only the points with these ascending numbers."""
        part = copy.copy(self)
        part._chosen = numbers
        return part

    def _rows(self, layers: int | None = None) -> Iterator[Rows]:
        if self._chosen is not None:
            return read_chosen(self.path, self.header, self._chosen)
        if self.decoded_copy and self.header.compressed:
            return read_once(self.path, self.header, self.decoded_copy, layers)
        return read_rows(self.path, self.header, layers)

    def _legend_text(self) -> bytes:
        return b"".join(self.header.payloads(las.LEGEND))

    def notes(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> tuple[str, ...]:
        fields = self.header.fields
        true_bounds = np.allclose(fields["bounds"].T, [high, low], rtol=0, atol=2 * abs(fields["scales"]))
        lacks_waveforms = fields["encoding"] & las.EXTERNAL_WAVEFORM_BIT and not self._waveform_files()
        found = {
            "The bounds in the header are wrong; the output gets the true ones.": not true_bounds,
            "The external waveform file is missing.": lacks_waveforms,
            "The output is plain LAZ, without the COPC index.": self.header.payloads(las.COPC),
        }
        return tuple(note for note, applies in found.items() if applies)

    def _find_class_field(self, wanted: str) -> str:
        scalars = [name for name in self.fields if name not in self._extras or not self._extras[name][1].shape]
        matches = [name for name in scalars if name.lower() == wanted.lower()]
        if not matches:
            raise no_such_field(self.path, wanted, scalars)
        return wanted if wanted in matches else matches[0]

    def _field(self, rows: Rows, name: str) -> np.ndarray:
        if name in self.header.point_format.dimension_names:
            return np.asarray(standard_view(rows, self.header.point_format)[name])
        return field_view(rows, *self._extras[name])

    def _xyz(self, rows: Rows) -> NDArray[np.float64]:
        record, xyz = standard_view(rows, self.header.point_format), np.empty((len(rows), 3))
        scales, offsets = self.header.fields["scales"], self.header.fields["offsets"]
        with np.errstate(over="ignore"):  # a damaged scale gives infinities, which the caller reports
            for column, axis in enumerate("XYZ"):
                np.add(record[axis] * scales[column], offsets[column], out=xyz[:, column])
        return xyz

    def probes(self) -> Iterator[NDArray[np.float64]]:
        runs = map(self._xyz, probe_rows(self.path, self.header))
        with explained(self.path):
            yield from takewhile(lambda xyz: abs(xyz).max() < MAX_COORDINATE, runs)  # a full read names the fault

    def sample_xyz(self) -> NDArray[np.float64]:
        runs = list(islice(self.probes(), 3))
        return np.vstack(runs) if runs else super().sample_xyz()

    def _points(self) -> Iterator[Points]:
        coloured = "red" in self.header.point_format.dimension_names
        labelled = {LABEL, CONFIDENCE} <= self._extras.keys()
        layers = POINT_LAYERS | (lazrs.SELECTIVE_DECOMPRESS_ALL_EXTRA_BYTES if labelled else 0)
        for rows in self._rows(layers if self._class_field == "classification" else None):
            record = standard_view(rows, self.header.point_format)
            yield Points(
                xyz=self._xyz(rows),
                colour=np.column_stack([record["red"], record["green"], record["blue"]]) if coloured else None,
                intensity=record["intensity"].astype(np.float32),
                return_number=np.asarray(record["return_number"]),
                return_count=np.asarray(record["number_of_returns"]),
                codes=as_codes(self.path, self._class_field, self._field(rows, self._class_field)),
                withheld=np.asarray(record["withheld"], bool),
                labels=self._field(rows, LABEL).astype(np.uint16) if labelled else None,
                confidence=self._field(rows, CONFIDENCE).astype(np.float32) if labelled else None,
            )

    def _declaration(self) -> Declaration:
        """The header's WKT bit says which record counts. The other fills in what that one leaves out."""
        found = []
        if directory := self.header.payload(las.GEOKEYS):
            from cityseg_cli.clouds.formats.las.geokeys import from_geokeys

            found.append(from_geokeys(directory, self.header.payload(las.GEOKEY_DOUBLES)))
        wkt = self.header.payload(las.WKT) or self.header.payload(las.LIBLAS_WKT)
        if text := wkt.split(b"\0")[0].decode(errors="replace").strip():
            from cityseg_cli.clouds.units.crs import from_wkt

            found.insert(0 if self.header.fields["encoding"] & las.WKT_BIT else len(found), from_wkt(text))
        found.sort(key=lambda declared: declared.horizontal is None)
        if len(found) < 2:
            return found[0] if found else Declaration()
        first, second = found
        same_units = second.horizontal == first.horizontal
        vertical = first.vertical or (second.vertical if same_units or not second.horizontal else None)
        return replace(second if same_units and not first.wkt else first, vertical=vertical)

    def _output_header(self) -> las.LasHeader:
        return with_crs(self.header, self.frame.declared) if self._unit_options.crs else self.header

    def _upgraded_header(self) -> las.LasHeader:
        declared = self.frame.declared
        if declared.key and not declared.wkt:
            raise CitysegError(
                f"{self.path}: LAS 1.4 needs the CRS as WKT, but the file's GeoTIFF keys name no EPSG code. "
                "Name the CRS with --crs."
            )
        return upgrade_header(self.header, declared)

    def _write(self, draft: Path, destination: Path, labelling: Labelling, las14: bool) -> None:
        header, chunks = self._output_header(), self._rows()
        if las14 and not header.extended:
            header = self._upgraded_header()
            chunks = (upgrade_rows(rows, self.header, header) for rows in chunks)
        writer.write_las(draft, destination, self.path, header, chunks, labelling)
        self._copy_waveform_files(destination)

    def labelled_records(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """The points as the file has them, with their labels if it has any."""
        return ((rows, self._field(rows, LABEL) if LABEL in self._extras else None) for rows in self._rows())

    def with_ids(self, records: Rows, ids: NDArray[np.uint32]) -> Rows:
        """Some of `labelled_records`, each with an id after its described fields."""
        end = self.header.point_size - trailing_size(self.header)
        return np.hstack(
            [records[:, :end], ids.astype(writer.ID_FIELD.dtype)[:, None].view(np.uint8), records[:, end:]]
        )

    def write_records(
        self, draft: Path, destination: Path, records: BinaryIO, count: int, ids: bool = False, las14: bool = False
    ) -> None:
        """Write a copy that has only these of `labelled_records`, or with `ids`, of `with_ids`."""
        header, added = self._output_header(), [writer.ID_FIELD] * ids
        chunks = read_records(self.path, records, np.dtype((np.uint8, header.point_size + total_size(added))), count)
        if las14 and not header.extended:
            header = self._upgraded_header()
            chunks = (upgrade_rows(rows, self.header, header) for rows in chunks)
        elif las14 and self.frame.declared.wkt and not header.payload(las.WKT):
            header = with_crs(header, self.frame.declared)
        extras = [*extra_fields(header), *added]
        writer.write_rows(draft, destination, self.path, header, chunks, extras, self._subset_legend())
        self._copy_waveform_files(destination)

    def _copy_waveform_files(self, destination: Path) -> None:
        for sidecar in self._waveform_files():
            if not (beside := destination.with_suffix(sidecar.suffix)).exists():
                with atomic(beside) as sidecar_draft:
                    shutil.copyfile(sidecar, sidecar_draft)

    def _waveform_files(self) -> list[Path]:
        """Readers find external waveforms by the file's name."""
        suffixes = WAVEFORM_SUFFIXES if self.header.fields["encoding"] & las.EXTERNAL_WAVEFORM_BIT else ()
        return [sidecar for suffix in suffixes if (sidecar := self.path.with_suffix(suffix)).exists()]
