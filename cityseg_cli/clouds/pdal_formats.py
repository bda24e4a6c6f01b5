"""E57, PTX and whatever else the optional PDAL bindings read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cityseg_cli.clouds.converted import ConvertedCloud
from cityseg_cli.clouds.source import PDAL_SUFFIXES, SUFFIXES, ReadOptions, no_points
from cityseg_cli.clouds.units import METRES, Declaration
from cityseg_cli.errors import CitysegError

_PIECE_POINTS = 100_000


class PdalCloud(ConvertedCloud):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._driver = _find_driver(path)
        self.format = f"{self._driver.removeprefix('readers.').upper()} (through PDAL)"

    @cached_property
    def fields(self) -> tuple[str, ...]:  # type: ignore[override]
        for table in self._pieces():
            return table.dtype.names or ()
        raise no_points(self.path)

    def _pieces(self) -> Iterator[np.ndarray]:
        with self._pipeline() as pipeline:
            if pipeline.streamable:
                yield from pipeline.iterator(chunk_size=_PIECE_POINTS)
            else:
                pipeline.execute()
                yield from pipeline.arrays

    def _declaration(self) -> Declaration:
        with self._pipeline() as pipeline:
            # A reader that cannot stream has no summary either, and knows its CRS only after a full read.
            if pipeline.streamable:
                wkt = pipeline.quickinfo[self._driver].get("srs", {}).get("compoundwkt")
            else:
                pipeline.execute()
                wkt = pipeline.metadata["metadata"][self._driver].get("comp_spatialreference")
        if wkt:
            from cityseg_cli.clouds.crs import from_wkt

            return from_wkt(wkt)
        return Declaration("the E57 standard", horizontal=METRES) if self._driver == "readers.e57" else Declaration()

    @contextmanager
    def _pipeline(self) -> Iterator[Any]:
        import pdal

        try:
            yield pdal.Reader(str(self.path.absolute()), type=self._driver).pipeline()
        except RuntimeError as error:
            raise CitysegError(
                f"{self.path}: PDAL cannot read it ({' '.join(str(error).split())}). Export it again, or as LAS."
            ) from error


def _find_driver(path: Path) -> str:
    unknown = f"{path}: {path.suffix or 'a name without a suffix'} is not a known point cloud format"
    try:
        import pdal
    except ImportError as error:
        cause = f"{path}: reading {path.suffix} files needs PDAL" if path.suffix.lower() in PDAL_SUFFIXES else unknown
        raise CitysegError(
            f"{cause}. Convert the file to LAS, or add PDAL's formats with `conda install -c conda-forge python-pdal`, "
            f"or with `pip install 'cityseg-cli[pdal]'` where libpdal is installed ({error})."
        ) from error
    if driver := pdal.Reader(path.name.lower()).type:
        return driver
    raise CitysegError(f"{unknown}. Give it the suffix of its format: {', '.join(SUFFIXES)}.")
