"""Writing point records as LAS or LAZ with the labels appended."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import lazrs
import numpy as np

from cityseg_cli.clouds.formats.las import header as las
from cityseg_cli.clouds.formats.las.extra import (
    LASPY_NAME,
    MAX_FIELDS,
    ExtraField,
    extra_fields,
    new_field,
    total_size,
    trailing_size,
)
from cityseg_cli.clouds.formats.las.header import LasHeader, Record, new_vlrs
from cityseg_cli.clouds.formats.las.qgis import padding_size, set_index_aside
from cityseg_cli.clouds.formats.las.records import Rows, field_view, standard_view
from cityseg_cli.clouds.formats.streams import copy_range
from cityseg_cli.clouds.labels import CONFIDENCE, LABEL, OBJECT_ID, class_changes, has_codes, legend_text, with_labels
from cityseg_cli.clouds.points import Labelling
from cityseg_cli.errors import CitysegError

OUR_FIELDS = (
    new_field(LABEL, np.dtype("<u2"), "place in the legend; 0 is none"),
    new_field(CONFIDENCE, np.dtype("<f4"), "0 to 1"),
)
# These describe the encoding of the points or index their bytes, so they would be false in the copy.
ENCODING_USERS = (las.LASZIP[0], las.COPC[0], b"entwine")
REBUILT_RECORDS = (las.EXTRA_BYTES, las.LEGEND)
ID_FIELD = new_field(OBJECT_ID, np.dtype("<u4"), "of its object; 0 is none")
MAX_LEGACY_COUNT = 2**32 - 1


def check_room(source: Path, other_fields: int) -> None:
    if other_fields + len(OUR_FIELDS) > MAX_FIELDS:
        raise CitysegError(f"{source}: LAS has room for {MAX_FIELDS} extra fields, labels included. Remove some.")


def kept_fields(header: LasHeader) -> list[ExtraField]:
    return [field for field in extra_fields(header) if field.name not in (LABEL, CONFIDENCE)]


def write_las(
    draft: Path, destination: Path, source: Path, header: LasHeader, chunks: Iterable[Rows], labelling: Labelling
) -> None:
    """Write the points that `header` describes. Its long extended records are copied from `source`."""
    extras = [*kept_fields(header), *OUR_FIELDS]
    rows = _labelled(source, header, chunks, labelling, _point_size(header, extras))
    write_rows(draft, destination, source, header, rows, extras, legend_text(labelling).encode())


def write_rows(
    draft: Path,
    destination: Path,
    source: Path,
    header: LasHeader,
    chunks: Iterable[Rows],
    extras: list[ExtraField],
    legend: bytes,
) -> None:
    """Write finished rows, which end in the fields `extras` and then in the trailing bytes that `header` has."""
    compress, size = destination.suffix.lower() == ".laz", _point_size(header, extras)
    if padding_size(header, extras) > trailing_size(header):
        chunks = (np.pad(rows, ((0, 0), (0, lack))) if (lack := size - rows.shape[1]) else rows for rows in chunks)
        names = [field.name for field in extras]
        extras = [field.unlike(names) if field.name == LASPY_NAME else field for field in extras]
    extra_size = size - header.point_format.size
    laszip = lazrs.LazVlr.new_for_compression(header.point_format.id, extra_size) if compress else None
    vlrs = [*_kept_records(header.vlrs), *_our_records(header, extras, legend, laszip)]
    fields = header.fields.copy()
    fields["point_format"] = header.point_format.id | (las.COMPRESSED_BIT if compress else 0)
    fields["point_size"] = size
    fields["vlr_count"] = len(vlrs)
    if header.extended and not header.payloads(las.GEOKEYS):  # the bit is required even without a CRS
        fields["encoding"] |= las.WKT_BIT
    known_size = las.HEADER_SIZES[header.minor_version]
    with draft.open("wb") as file:
        file.write(bytes(known_size) + header.after_fields)
        fields["header_size"] = file.tell()
        file.writelines(record.head + record.data for record in vlrs)
        file.write(header.after_vlrs)
        fields["points_start"] = file.tell()
        if compress and header.has_layered_waveforms:
            chunks = compressible(source, header, chunks)
        _write_points(file, _tallied(chunks, header, fields), laszip)
        write_evlrs(file, source, _kept_records(header.evlrs), fields)
        file.seek(0)
        file.write(fields.tobytes()[:known_size])
    set_index_aside(destination, source)


def _point_size(header: LasHeader, extras: list[ExtraField]) -> int:
    return header.point_format.size + total_size(extras) + max(trailing_size(header), padding_size(header, extras))


def _kept_records(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.kind[0] not in ENCODING_USERS and record.kind not in REBUILT_RECORDS]


def _our_records(
    header: LasHeader, extras: list[ExtraField], legend: bytes, laszip: lazrs.LazVlr | None
) -> list[Record]:
    records = new_vlrs(las.EXTRA_BYTES, "Extra Bytes", b"".join(field.descriptor for field in extras))
    records += new_vlrs(las.LEGEND, "cityseg legend (JSON)", legend)
    if laszip:
        records += new_vlrs(las.LASZIP, "lazrs", laszip.record_data())
    if header.minor_version == 0:  # LAS 1.0 starts each record with the signature 0xAABB
        return [replace(record, head=b"\xbb\xaa" + record.head[2:]) for record in records]
    return records


def compressible(source: Path, header: LasHeader, chunks: Iterable[Rows]) -> Iterator[Rows]:
    """lazrs 0.8 silently garbles the waveform fields of points whose scanner channel changes."""
    channels: set[int] = set()
    has_waveforms = False
    for rows in chunks:
        record = standard_view(rows, header.point_format)
        channels.update(np.unique(np.asarray(record["scanner_channel"])).tolist())
        has_waveforms |= bool(rows[:, record.array.dtype.fields["wavepacket_index"][1] : record.point_size].any())
        if has_waveforms and len(channels) > 1:
            raise CitysegError(
                f"{source}: waveforms from several scanner channels cannot be compressed without loss. "
                "Write plain LAS instead, with -o NAME.las."
            )
        yield rows


def _labelled(
    source: Path, header: LasHeader, chunks: Iterable[Rows], labelling: Labelling, size: int
) -> Iterator[Rows]:
    point_format = header.point_format
    is_kept = [True] * point_format.size
    for field in extra_fields(header):
        is_kept += [field.name not in (LABEL, CONFIDENCE)] * field.dtype.itemsize
    kept_size, known_size = sum(is_kept), len(is_kept)
    label, confidence = (field.dtype for field in OUR_FIELDS)
    end = kept_size + total_size(OUR_FIELDS)
    for old, part in with_labels(source, chunks, labelling):
        rows = np.zeros((len(old), size), np.uint8)
        rows[:, :kept_size] = old[:, slice(known_size) if all(is_kept) else np.flatnonzero(is_kept)]
        rows[:, end : end + header.point_size - known_size] = old[:, known_size:]
        field_view(rows, kept_size, label)[:] = part.labels
        field_view(rows, kept_size + label.itemsize, confidence)[:] = part.confidence
        if has_codes(part) or part.marked:
            record = standard_view(rows, point_format)
            flagged = np.asarray(record["withheld"], bool)
            if header.extended:
                flagged |= np.asarray(record["overlap"], bool)
            classes = np.array(record["classification"])
            changed, codes, confidences = class_changes(part, classes, flagged)
            classes[changed] = codes
            record["classification"] = classes
            field_view(rows, kept_size + label.itemsize, confidence)[:] = confidences
        yield rows


def _tallied(chunks: Iterable[Rows], header: LasHeader, fields: np.ndarray) -> Iterator[Rows]:
    """Pass the rows on, and leave their true bounds and counts in `fields`."""
    returns = np.zeros(16, np.int64)
    corners = []
    for rows in chunks:
        record = standard_view(rows, header.point_format)
        returns += np.bincount(np.asarray(record["return_number"]), minlength=len(returns))
        corners += [[record[axis].min() for axis in "XYZ"], [record[axis].max() for axis in "XYZ"]]
        yield rows
    scaled = np.array(corners) * fields["scales"] + fields["offsets"]
    fields["bounds"] = np.column_stack([scaled.max(axis=0), scaled.min(axis=0)])
    fields["count"], fields["returns"] = returns.sum(), returns[1:]
    has_legacy = header.minor_version < 4 or (not header.extended and returns.sum() <= MAX_LEGACY_COUNT)
    fields["legacy_count"], fields["legacy_returns"] = (returns.sum(), returns[1:6]) if has_legacy else (0, 0)


def _write_points(file: BinaryIO, chunks: Iterable[Rows], laszip: lazrs.LazVlr | None) -> None:
    if laszip is None:
        file.writelines(rows.data for rows in chunks)
        return
    with full_disk_explained(file):
        compressor = lazrs.ParLasZipCompressor(file, laszip)
        for rows in chunks:
            compressor.compress_many(rows.reshape(-1))
        compressor.done()
    file.seek(0, 2)


@contextmanager
def full_disk_explained(file: BinaryIO) -> Iterator[None]:
    try:
        yield
    except lazrs.LazrsError as error:  # how lazrs reports a full disk
        file.write(b"\0")  # lazrs has lost the cause, so meet it again
        file.flush()
        raise OSError(str(error)) from error


def write_evlrs(file: BinaryIO, source: Path, records: list[Record], fields: np.ndarray) -> None:
    fields["evlr_start"], fields["evlr_count"] = file.tell() if records else 0, len(records)
    fields["waveform_start"] = 0
    for record in records:
        if record.is_waveform:
            fields["waveform_start"] = file.tell()
        file.write(record.head + record.data)
        copy_range(source, record.on_disk, file)
