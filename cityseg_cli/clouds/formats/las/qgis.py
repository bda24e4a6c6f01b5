"""What a LAS or LAZ file needs for QGIS to open it and show its present labels."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from cityseg_cli.clouds.formats.columns import unique_name
from cityseg_cli.clouds.formats.las.extra import SCALE_BITS, ExtraField, extra_fields, total_size
from cityseg_cli.clouds.formats.las.header import LasHeader, RecordKind, read_header
from cityseg_cli.clouds.labels import LABEL
from cityseg_cli.clouds.options import COPC_SUFFIX
from cityseg_cli.errors import CitysegError, explained

MAX_POINT_SIZE = 65_535
STATISTICS: RecordKind = (b"qgis", 0)


def padding_size(header: LasHeader, fields: Sequence[ExtraField]) -> int:
    """How many undescribed bytes must follow these fields in each point.

    QGIS 3.44 has PDAL read the header twice. From 2.9, PDAL then counts each descriptor twice, and finds the points
    too short (https://github.com/qgis/QGIS/issues/62496). Before LAS 1.4 it does not look at descriptors then.
    """
    described = total_size(fields)
    # laspy makes one untyped field of the padding when a user adds a field of their own.
    size = next(size for size in count(described) if not size & SCALE_BITS)
    return size if header.minor_version >= 4 and header.point_format.size + described + size <= MAX_POINT_SIZE else 0


def set_index_aside(destination: Path, source: Path) -> None:
    """QGIS draws NAME.las from a copy, NAME.copc.laz, which it never renews. It also saves a user's edits there."""
    index = destination.with_suffix(COPC_SUFFIX)
    if index.is_file() and not index.samefile(source) and _is_labelled_index(index):
        with explained(index, "Remove its layer from QGIS, and run the command again."):
            index.rename(
                index.with_name(unique_name(f"{index.name}.old", (path.name for path in index.parent.iterdir())))
            )


def _is_labelled_index(path: Path) -> bool:
    try:
        header = read_header(path)
    except CitysegError:
        return False
    return bool(header.payloads(STATISTICS)) and any(field.name == LABEL for field in extra_fields(header))
