"""Cloud Optimized Point Clouds: LAZ 1.4 whose chunks are the nodes of an octree (COPC 1.0, https://copc.io)."""

import math
import struct
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

import lazrs
import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.formats.las import header as las
from cityseg_cli.clouds.formats.las.extra import trailing_size
from cityseg_cli.clouds.formats.las.header import LasHeader, Record, new_vlrs, read_header
from cityseg_cli.clouds.formats.las.records import Rows, read_rows, standard_view
from cityseg_cli.clouds.formats.las.writer import full_disk_explained, write_evlrs
from cityseg_cli.store.buckets import Buckets

NODE_POINTS = 50_000  # of an inner node; a leaf has up to twice as many
_HIERARCHY = (b"copc", 1000)
_INFO = struct.Struct("<5d2Q2d88x")  # centre, half size, spacing; the root page's place and size; range of GPS time
_ENTRY = struct.Struct("<4iQ2i")  # level, X, Y, Z; the chunk's place, bytes and points
_DEPTH = 16  # levels under the root, and bits of each of a key's four parts
_SHIFTS = np.array([2, 1, 0]) * _DEPTH
_SAMPLE = 500_000  # points from which those in each node are estimated


class _Octree:
    """Each node takes a random share of the points in its cube, so no point has to be compared with another."""

    def __init__(self, path: Path, header: LasHeader) -> None:
        high, low = header.fields["bounds"].T
        self._header, self.half = header, float((high - low).max() + abs(header.fields["scales"]).max()) / 2
        self.centre, stride = low + self.half, math.ceil(header.count / _SAMPLE)
        cells = np.vstack([self._cells(rows[::stride].copy()) for rows in read_rows(path, header)])
        taken = np.zeros(len(cells))  # the share of the points around each that the levels above have
        self._inner: list[tuple[NDArray[np.int64], NDArray[np.float64]]] = []  # by level: keys, and the share so far
        for level in range(_DEPTH):
            keys, first, node, counts = np.unique(_keys(cells, level), True, True, True)
            share = NODE_POINTS / (counts * stride)
            if not (inner := taken[first] + 2 * share < 1).any():
                break
            self._inner.append((keys[inner], (taken[first] + share)[inner]))
            cells, taken = cells[inner[node]], (taken + share[node])[inner[node]]

    def nodes(self, rows: Rows, random: np.random.Generator) -> NDArray[np.int64]:
        cells, lots = self._cells(rows), random.random(len(rows))
        nodes, going = np.zeros(len(rows), np.int64), np.arange(len(rows))
        for level, (keys, shares) in enumerate(self._inner, start=1):
            at = np.searchsorted(keys, nodes[going]).clip(max=len(keys) - 1)
            going = going[(keys[at] == nodes[going]) & (lots[going] >= shares[at])]
            nodes[going] = _keys(cells[going], level)
        return nodes

    def _cells(self, rows: Rows) -> NDArray[np.int64]:
        record, fields = standard_view(rows, self._header.point_format), self._header.fields
        xyz = np.column_stack([record[axis] for axis in "XYZ"]) * fields["scales"] + fields["offsets"]
        return (((xyz - self.centre) / self.half + 1) * 2 ** (_DEPTH - 1)).astype(np.int64).clip(0, 2**_DEPTH - 1)


def _keys(cells: NDArray[np.int64], level: int) -> NDArray[np.int64]:
    return (cells >> (_DEPTH - level)) @ (1 << _SHIFTS) | level << 3 * _DEPTH


def write_copc(draft: Path, plain: Path) -> None:
    """From an uncompressed LAS 1.4 file of point format 6, 7 or 8 whose header has its true bounds."""
    header = read_header(plain)
    # QGIS finds the extra fields of COPC from the end of a point, so the padding that `qgis.py` asks for must go.
    size = header.point_size - trailing_size(header)
    if any(rows[:, size:].any() for rows in read_rows(plain, header)):
        size = header.point_size
    laszip = lazrs.LazVlr.new_for_compression(header.point_format.id, size - header.point_format.size, True)
    octree, random, times = _Octree(plain, header), np.random.default_rng(0), []
    vlrs = [*new_vlrs(las.COPC, "COPC info", bytes(_INFO.size)), *header.vlrs]
    vlrs += new_vlrs(las.LASZIP, "lazrs", laszip.record_data())
    fields, header_size = header.fields.copy(), las.HEADER_SIZES[4]
    with closing(Buckets(f"V{size}")) as buckets, draft.open("w+b") as file:
        for rows in read_rows(plain, header):
            buckets.add(np.ascontiguousarray(rows[:, :size]).view(f"V{size}")[:, 0], octree.nodes(rows, random))
            time = standard_view(rows, header.point_format)["gps_time"]
            times += [time.min(), time.max()]
        file.write(bytes(header_size))
        file.writelines(record.head + record.data for record in vlrs)
        fields["points_start"] = file.tell()
        page = _write_nodes(file, buckets.drain(), laszip)
        page_start = file.seek(0, 2) + las.EVLR_HEAD.size
        hierarchy = Record(_HIERARCHY, las.EVLR_HEAD.pack(0, *_HIERARCHY, len(page), b"EPT hierarchy"), page)
        write_evlrs(file, plain, [hierarchy, *header.evlrs], fields)
        fields["version"], fields["header_size"], fields["vlr_count"] = (1, 4), header_size, len(vlrs)
        fields["point_format"], fields["point_size"] = header.point_format.id | las.COMPRESSED_BIT, size
        file.seek(0)
        file.write(fields.tobytes() + vlrs[0].head)
        spacing = 2 * octree.half / math.sqrt(min(header.count, NODE_POINTS))
        file.write(_INFO.pack(*octree.centre, octree.half, spacing, page_start, len(page), min(times), max(times)))


def _write_nodes(file: BinaryIO, nodes: Iterator[tuple[int, np.ndarray]], laszip: lazrs.LazVlr) -> bytes:
    """Returns the page of the hierarchy that lists them."""
    start, keys = file.tell(), list[int]()
    with full_disk_explained(file):
        compressor = lazrs.LasZipCompressor(file, laszip)
        for key, records in nodes:
            if keys:
                compressor.finish_current_chunk()
            compressor.compress_many(records.view(np.uint8))
            keys.append(key)
        compressor.done()
    file.seek(start)
    chunks = lazrs.read_chunk_table(file, laszip)
    places = accumulate((size for _, size in chunks[:-1]), initial=start + 8)  # after the place of the chunk table
    return b"".join(
        _ENTRY.pack(key >> 3 * _DEPTH, *(key >> _SHIFTS) % 2**_DEPTH, place, size, count)
        for key, place, (count, size) in zip(keys, places, chunks, strict=True)
    )
