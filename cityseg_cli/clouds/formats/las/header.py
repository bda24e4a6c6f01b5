"""Everything in a LAS file but its points, kept byte for byte (LAS 1.4 R16, sections 2.4, 2.5 and 2.7).

laspy's own header is not used, because it drops or rewrites records when it writes them back.
"""

import struct
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import numpy as np
from laspy import PointFormat

from cityseg_cli.errors import CitysegError, damaged

FIELDS = np.dtype(
    [
        ("signature", "S4"),
        ("source_id", "<u2"),
        ("encoding", "<u2"),
        ("project_id", "V16"),
        ("version", "u1", 2),
        ("system", "S32"),
        ("software", "S32"),
        ("creation_date", "<u2", 2),
        ("header_size", "<u2"),
        ("points_start", "<u4"),
        ("vlr_count", "<u4"),
        ("point_format", "u1"),
        ("point_size", "<u2"),
        ("legacy_count", "<u4"),
        ("legacy_returns", "<u4", 5),
        ("scales", "<f8", 3),
        ("offsets", "<f8", 3),
        ("bounds", "<f8", (3, 2)),  # the maximum comes first
        ("waveform_start", "<u8"),  # from 1.3
        ("evlr_start", "<u8"),  # from 1.4
        ("evlr_count", "<u4"),
        ("count", "<u8"),
        ("returns", "<u8", 15),
    ]
)
HEADER_SIZES = {0: 227, 1: 227, 2: 227, 3: 235, 4: 375, 5: 375}  # by minor version; what 1.5 adds is kept unread
VLR_HEAD, EVLR_HEAD = struct.Struct("<H16sHH32s"), struct.Struct("<H16sHQ32s")
MAX_PAYLOAD = 65_535
MAX_RECORDS = 10_000
MAX_HEADER_BYTES = 64 * 2**20
COMPRESSED_BIT, FORMAT_BITS = 0x80, 0x3F
INTERNAL_WAVEFORM_BIT, EXTERNAL_WAVEFORM_BIT, WKT_BIT = 2, 4, 16
WAVEFORM_ID = struct.pack("<16sH", b"LASF_Spec", 65535)
FIRST_EXTENDED_FORMAT = 6
_point_format = cache(PointFormat)  # they are slow to make, and none is ever changed

RecordKind = tuple[bytes, int]
LASZIP: RecordKind = (b"laszip encoded", 22204)
COPC: RecordKind = (b"copc", 1)
EXTRA_BYTES: RecordKind = (b"LASF_Spec", 4)
WKT: RecordKind = (b"LASF_Projection", 2112)
LIBLAS_WKT: RecordKind = (b"liblas", 2112)
GEOKEYS: RecordKind = (b"LASF_Projection", 34735)
GEOKEY_DOUBLES: RecordKind = (b"LASF_Projection", 34736)
GEOKEY_TEXT: RecordKind = (b"LASF_Projection", 34737)
LEGEND: RecordKind = (b"cityseg", 1)
WORDS: RecordKind = (b"cityseg", 2)


@dataclass(frozen=True)
class Record:
    """A variable-length record (VLR), or an extended one (EVLR) after the points."""

    kind: RecordKind
    head: bytes
    data: bytes
    on_disk: range = range(0)  # the place of a payload too long for `data`, such as gigabytes of waveforms
    is_waveform: bool = False


@dataclass(frozen=True)
class LasHeader:
    fields: np.ndarray  # one item of FIELDS; what the file's version lacks is zero
    vlrs: tuple[Record, ...] = ()
    evlrs: tuple[Record, ...] = ()
    after_fields: bytes = b""
    after_vlrs: bytes = b""

    @property
    def minor_version(self) -> int:
        return int(self.fields["version"][1])

    @property
    def point_format(self) -> PointFormat:
        """The standard part of a point, without extra bytes."""
        return _point_format(int(self.fields["point_format"]) & FORMAT_BITS)

    @property
    def extended(self) -> bool:
        return self.point_format.id >= FIRST_EXTENDED_FORMAT

    @property
    def has_layered_waveforms(self) -> bool:
        return self.point_format.id in (9, 10)

    @property
    def point_size(self) -> int:
        return int(self.fields["point_size"])

    @property
    def compressed(self) -> bool:
        return bool(self.fields["point_format"] & COMPRESSED_BIT)

    @property
    def count(self) -> int:
        return int(self.fields["count"] or self.fields["legacy_count"])

    def payloads(self, kind: RecordKind) -> list[bytes]:
        return [record.data for record in (*self.vlrs, *self.evlrs) if record.kind == kind]

    def payload(self, kind: RecordKind) -> bytes:
        return next(iter(self.payloads(kind)), b"")


def new_vlrs(kind: RecordKind, description: str, data: bytes) -> list[Record]:
    """One record, or as many as it takes to hold the data."""
    parts = [data[start : start + MAX_PAYLOAD] for start in range(0, len(data), MAX_PAYLOAD)]
    return [Record(kind, VLR_HEAD.pack(0, *kind, len(part), description.encode()), part) for part in parts]


def read_header(path: Path) -> LasHeader:
    size = path.stat().st_size
    with path.open("rb") as file:
        fields = _read_fields(path, file)
        header_size, points_start = int(fields["header_size"]), int(fields["points_start"])
        if not file.tell() <= header_size <= points_start <= size:
            raise damaged(path, f"its header of {header_size} bytes puts the points at byte {points_start:,}")
        if points_start > MAX_HEADER_BYTES or max(fields["vlr_count"], fields["evlr_count"]) > MAX_RECORDS:
            raise damaged(path, f"it declares more than {MAX_RECORDS:,} records or {MAX_HEADER_BYTES >> 20} MB of them")
        after_fields = file.read(header_size - file.tell())
        # Writers that drop a record may forget to lower the count.
        numbers = takewhile(lambda _: file.tell() + VLR_HEAD.size <= points_start, range(fields["vlr_count"]))
        vlrs = tuple(_read_record(path, file, VLR_HEAD, points_start) for _ in numbers)
        after_vlrs = file.read(points_start - file.tell())
        header = LasHeader(fields, vlrs, _read_evlrs(path, file, fields, size), after_fields, after_vlrs)
    if fields["point_format"] & FORMAT_BITS > 10 or header.point_size < header.point_format.size:
        raise damaged(path, f"no point format {fields['point_format'] & FORMAT_BITS} has {header.point_size} bytes")
    if not (np.isfinite([fields["scales"], fields["offsets"]]).all() and fields["scales"].all()):
        raise damaged(path, "a scale is zero, or a scale or an offset is NaN")
    return header


def _read_fields(path: Path, file: BinaryIO) -> np.ndarray:
    start = file.read(HEADER_SIZES[0])
    if not start.startswith(b"LASF"):
        raise CitysegError(f"{path}: this is not a LAS or LAZ file. Give it the suffix of its real format.")
    if len(start) < HEADER_SIZES[0]:
        raise damaged(path, "it ends inside its header")
    major, minor = start[24:26]
    if major != 1 or minor not in HEADER_SIZES:
        raise CitysegError(f"{path}: LAS {major}.{minor} is not a known version. Export the file as LAS 1.4.")
    # Some writers give a newer version the header of an older one.
    stated = int.from_bytes(start[94:96], "little")
    size = min(HEADER_SIZES[minor], stated) if stated in HEADER_SIZES.values() else HEADER_SIZES[minor]
    known = start + file.read(size - len(start))
    return np.frombuffer(known.ljust(FIELDS.itemsize, b"\0"), FIELDS).reshape(())


def _read_evlrs(path: Path, file: BinaryIO, fields: np.ndarray, size: int) -> tuple[Record, ...]:
    waveform_start = int(fields["waveform_start"])
    file.seek(min(waveform_start, size))
    # LAS 1.4 deprecates the bit, so the record's own head counts too.
    if not fields["encoding"] & INTERNAL_WAVEFORM_BIT and file.read(20)[2:] != WAVEFORM_ID:
        waveform_start = 0
    records = []
    if fields["evlr_count"]:
        file.seek(min(int(fields["evlr_start"]), size))
        records = [_read_record(path, file, EVLR_HEAD, size, waveform_start) for _ in range(fields["evlr_count"])]
    if 0 < waveform_start < size and not any(record.is_waveform for record in records):
        # LAS 1.3 does not count its one extended record, and writers misstate its length: it ends with the file.
        records.append(Record((b"", 0), b"", b"", range(waveform_start, size), is_waveform=True))
    return tuple(records)


def _read_record(path: Path, file: BinaryIO, layout: struct.Struct, end: int, waveform_start: int = 0) -> Record:
    is_waveform = file.tell() == waveform_start
    head = file.read(layout.size)
    _, user, number, length, _ = layout.unpack(head.ljust(layout.size, b"\0"))
    start = file.tell()
    if len(head) < layout.size or start + length > end:
        raise damaged(path, "one of its variable-length records is cut short")
    kind = (user.split(b"\0")[0], number)
    if length <= MAX_PAYLOAD:
        return Record(kind, head, file.read(length), is_waveform=is_waveform)
    return Record(kind, head, b"", range(start, file.seek(start + length)), is_waveform)
