"""The options for reading a file, and the suffixes of each format. Light to import."""

from dataclasses import dataclass
from pathlib import Path

LAS_SUFFIXES = (".las", ".laz")
COPC_SUFFIX = ".copc.laz"
TEXT_SUFFIXES = (".xyz", ".xyzn", ".xyzrgb", ".pts", ".csv", ".tsv", ".txt", ".asc")
PDAL_SUFFIXES = (".e57", ".ptx", ".bpf")
SUFFIXES = (*LAS_SUFFIXES, ".ply", ".pcd", *TEXT_SUFFIXES, *PDAL_SUFFIXES)


@dataclass(frozen=True)
class ReadOptions:
    """These override what the file declares."""

    units: str | None = None
    z_units: str | None = None
    crs: str | None = None
    label_field: str | None = None
    columns: str | tuple[str, ...] | None = None  # the names of a text file's first columns: "id,x,y,z"
    up: str | None = None  # the axis that points up: z, y, x, -z, -y or -x
    dataset_columns: tuple[str, ...] = ()  # those that text has if neither `columns` nor a header names them


def output_suffix(path: Path) -> str:
    """LAS, LAZ and PLY keep their format; anything else becomes LAZ."""
    suffix = path.suffix.lower()
    return suffix if suffix in (*LAS_SUFFIXES, ".ply") else ".laz"
