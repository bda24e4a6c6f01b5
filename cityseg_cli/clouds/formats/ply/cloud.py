"""PLY in its three encodings. Faces and other elements are copied unread."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.formats import columns
from cityseg_cli.clouds.formats.number_rows import MAX_COLUMNS, read_ascii
from cityseg_cli.clouds.formats.ply.header import TYPES, Element, least_bytes, read_header, skip_element
from cityseg_cli.clouds.formats.ply.lists import Cells, read_cells
from cityseg_cli.clouds.formats.streams import copy_range, read_records, rechunk
from cityseg_cli.clouds.labels import CONFIDENCE, LABEL, OBJECT_ID, class_changes, has_codes, legend_text, with_labels
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.clouds.points import Labelling, Points
from cityseg_cli.errors import CitysegError, damaged, no_points

# CloudCompare loads properties with this prefix without being asked.
PLY_LABEL, PLY_CONFIDENCE, PLY_CLASSIFICATION = (f"scalar_{name}" for name in (LABEL, CONFIDENCE, "classification"))
OUR_TYPES = {PLY_CLASSIFICATION: "uchar", PLY_LABEL: "ushort", PLY_CONFIDENCE: "float"}
LEGEND_COMMENT = b"comment cityseg: "


class PlyCloud(Cloud):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._header = header = read_header(path)
        self._ascii = header.encoding == "ascii"
        self._vertices = self._find_vertices()
        self.count = self._vertices.count
        properties = self._vertices.properties
        types = ["f8" if self._ascii else header.byte_order + item.type for item in properties]
        layout = columns.table_dtype([item.name for item in properties], types)
        self._properties = dict(zip(layout.names or (), properties, strict=True))
        self.fields = tuple(name for name, item in self._properties.items() if not item.length_type)
        self._dtype: np.dtype = np.dtype([(name, layout[name]) for name in self.fields])
        self._has_lists = len(self.fields) < len(properties)
        self.format = f"PLY, {header.encoding.replace('_', ' ')}"
        self._kept = [name for name in self._properties if name not in (PLY_LABEL, PLY_CONFIDENCE)]
        self._roles = columns.checked_roles(path, self.fields, options.label_field)
        # Fields called `class` or `label` hold a dataset's own codes, so only this one takes ASPRS codes.
        self._class_field = next((name for name in self.fields if columns.plain(name) == "classification"), None)
        if not self._ascii and header.size + sum(map(least_bytes, header.elements)) > path.stat().st_size:
            raise damaged(path, f"it is too short for the {self._vertices.count:,} points that it declares")

    def check_codes(self, codes: Sequence[int], las14: bool) -> None:
        super().check_codes(codes, las14)
        if self._class_field and self._properties[self._class_field].type == "i1" and max(codes, default=0) > 127:
            raise CitysegError(
                f"{self.path}: class code {max(codes)} does not fit its {self._class_field} property, a signed byte. "
                "Use codes up to 127."
            )

    def _legend_text(self) -> bytes:
        lines = [line.removeprefix(LEGEND_COMMENT) for line in self._header.lines if line.startswith(LEGEND_COMMENT)]
        return b"".join(lines)

    def _find_vertices(self) -> Element:
        placed = [each for each in self._header.elements if columns.has_axes(item.name for item in each.properties)]
        if not placed:
            raise CitysegError(f"{self.path}: no element has the properties x, y and z. Export it as a point cloud.")
        vertices = next((each for each in placed if each.name == "vertex"), placed[0])
        if not vertices.count:
            raise no_points(self.path)
        if len(vertices.properties) > MAX_COLUMNS:
            raise CitysegError(f"{self.path}: its points have more than {MAX_COLUMNS} properties. Remove some.")
        return vertices

    @contextmanager
    def _at_vertices(self) -> Iterator[BinaryIO]:
        elements = self._header.elements
        with self.path.open("rb") as file:
            file.seek(self._header.size)
            for element in elements[: elements.index(self._vertices)]:
                skip_element(self.path, file, self._header, element)
            yield file

    def _tables(self) -> Iterator[np.ndarray]:
        with self._at_vertices() as file:
            if self._has_lists:
                yield from rechunk(table for _, table in self._cells(file))
            elif self._ascii:
                yield from rechunk(table for _, table in read_ascii(self.path, file, self._dtype, self._vertices.count))
            else:
                yield from read_records(self.path, file, self._dtype, self._vertices.count)

    def _cells(self, file: BinaryIO) -> Iterator[tuple[list[Cells], np.ndarray]]:
        """Rows that differ in length, as the file spells them, and their values."""
        if self._has_lists:
            return read_cells(self.path, file, self._header, self._vertices, self._dtype)
        batches = read_ascii(self.path, file, self._dtype, self._vertices.count)
        return (([line.encode("latin-1").split() for line in lines], table) for lines, table in batches)

    def _joined(self, rows: Iterable[Sequence[bytes]]) -> Iterator[bytes]:
        gap, end = (b" ", self._line_end.encode()) if self._ascii else (b"", b"")
        return (gap.join(row) + end for row in rows)

    def _spelled(self, values: np.ndarray, type_code: str) -> list[bytes]:
        if self._ascii:
            return list(values.astype(bytes).tolist())
        stored = values.astype(self._header.byte_order + type_code)
        return list(stored.view(f"V{stored.itemsize}").tolist())

    def _points(self) -> Iterator[Points]:
        return (columns.to_points(self.path, table, self._roles, self.options.label_field) for table in self._tables())

    def _write(self, draft: Path, destination: Path, labelling: Labelling, las14: bool) -> None:
        adds_class = has_codes(labelling) and not self._class_field
        added = [name for name in OUR_TYPES if name != PLY_CLASSIFICATION or adds_class]
        write_vertices = self._write_cells if self._ascii or self._has_lists else self._write_binary
        with self._at_vertices() as file, draft.open("wb") as target:
            target.writelines(self._header_lines(added, labelling))
            copy_range(self.path, range(self._header.size, file.tell()), target)
            write_vertices(file, target, added, labelling)
            shutil.copyfileobj(file, target)

    @property
    def other_elements(self) -> list[Element]:
        return [element for element in self._header.elements if element is not self._vertices]

    def labelled_records(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """The points as the file has them, with their labels. Rows that differ in length are objects: their bytes."""
        labelled = PLY_LABEL in self.fields
        if not (self._ascii or self._has_lists):
            yield from ((table, table[PLY_LABEL] if labelled else None) for table in self._tables())
            return
        with self._at_vertices() as file:
            for rows, table in self._cells(file):
                yield np.array(list(self._joined(rows)), object), table[PLY_LABEL] if labelled else None

    def with_ids(self, records: np.ndarray, ids: NDArray[np.uint32]) -> np.ndarray:
        """Some of `labelled_records`, each with an id at its end."""
        if records.dtype != object:
            stored = ids.astype(f"{self._header.byte_order}u4")
            return np.hstack([each[:, None].view(np.uint8) for each in (records, stored)])
        rows = (row.rstrip() for row in records) if self._ascii else records
        return np.array(list(self._joined(zip(rows, self._spelled(ids, "u4"), strict=True))), object)

    def write_records(self, draft: Path, destination: Path, records: BinaryIO, count: int, ids: bool = False) -> None:
        """Write a copy that has only these records, and no other elements: they refer to rows."""
        own = [item.line for item in self._vertices.properties]
        with draft.open("wb") as target:
            for index, line in enumerate(self._header.lines):
                if index == own[0]:
                    target.write(f"element {self._vertices.name} {count}{self._line_end}".encode())
                if index in own or line.split()[:1] not in ([b"element"], [b"property"]):
                    target.write(line)
                if ids and index == own[-1]:
                    target.write(f"property uint scalar_{OBJECT_ID}{self._line_end}".encode())
                if line.split()[:1] == [b"format"] and not self._legend_text():
                    target.writelines(self._comments(self._subset_legend()))
            shutil.copyfileobj(records, target)

    @property
    def _line_end(self) -> str:
        return "\r\n" if self._header.lines[0].endswith(b"\r\n") else "\n"

    def _comments(self, legend: bytes) -> list[bytes]:
        return [LEGEND_COMMENT + line + self._line_end.encode() for line in legend.splitlines()]

    def _header_lines(self, added: list[str], labelling: Labelling) -> Iterator[bytes]:
        replaced = {item.line for name, item in self._properties.items() if name not in self._kept}
        for index, line in enumerate(self._header.lines):
            if index not in replaced and not line.startswith(LEGEND_COMMENT):
                yield line
            if line.split()[:1] == [b"format"]:
                yield from self._comments(legend_text(labelling).encode())
            if index == self._vertices.properties[-1].line:
                yield from (f"property {OUR_TYPES[name]} {name}{self._line_end}".encode() for name in added)

    def _class_changes(
        self, table: np.ndarray, part: Labelling
    ) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.float32]]:
        current = table[self._class_field] if self._class_field else np.zeros(len(table))
        flags = [table[self._roles[role]] > 0 for role in ("withheld", "overlap") if role in self._roles]
        return class_changes(part, current, np.any(flags, axis=0))

    def _write_binary(self, file: BinaryIO, target: BinaryIO, added: list[str], labelling: Labelling) -> None:
        layout = [(name, self._dtype[name]) for name in self._kept]
        layout += [(name, np.dtype(self._header.byte_order + TYPES[OUR_TYPES[name]])) for name in added]
        tables = read_records(self.path, file, self._dtype, self._vertices.count)
        for table, part in with_labels(self.path, tables, labelling):
            result = np.zeros(len(table), layout)
            result[self._kept] = table[self._kept]
            changed, codes, confidence = self._class_changes(table, part)
            result[PLY_LABEL], result[PLY_CONFIDENCE] = part.labels, confidence
            if has_codes(part):
                result[self._class_field or PLY_CLASSIFICATION][changed] = codes
            target.write(result.tobytes())

    def _write_cells(self, file: BinaryIO, target: BinaryIO, added: list[str], labelling: Labelling) -> None:
        """The file's own cells are copied as they are, so that no number is rounded."""
        class_type = self._properties[self._class_field].type if self._class_field else "u1"
        for (rows, table), part in with_labels(self.path, self._cells(file), labelling, lambda batch: len(batch[0])):
            cells = dict(zip(self._properties, map(list, zip(*rows, strict=True)), strict=True))
            cells.setdefault(PLY_CLASSIFICATION, self._spelled(np.zeros(1, np.uint8), class_type) * len(rows))
            changed, codes, confidence = self._class_changes(table, part)
            for name, values in ((PLY_LABEL, part.labels), (PLY_CONFIDENCE, confidence)):
                cells[name] = self._spelled(values, TYPES[OUR_TYPES[name]])
            for row, code in zip(changed, self._spelled(codes, class_type), strict=True):
                cells[self._class_field or PLY_CLASSIFICATION][row] = code
            target.writelines(self._joined(zip(*(cells[name] for name in (*self._kept, *added)), strict=True)))
