"""Copies of a labelled cloud that hold only some of its points."""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.formats.las.cloud import LasCloud
from cityseg_cli.clouds.formats.ply.cloud import PlyCloud
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.points import Labelling
from cityseg_cli.errors import CitysegError, explained, not_labelled
from cityseg_cli.files import ScratchFolder, atomic


def write_crop(cloud: Cloud, destination: Path, labelling: Labelling, numbers: NDArray[np.intp], las14: bool) -> None:
    """Like `Cloud.write`, of only the points with these ascending numbers."""
    labelling = replace(labelling, crop=True)
    if isinstance(cloud, LasCloud):
        cloud.only(numbers).write(destination, labelling.of_points(numbers), las14)
        return
    inside = np.zeros(len(labelling.labels), bool)
    inside[numbers] = True
    with ScratchFolder() as folder:
        cloud.write(whole := folder / f"whole{'.ply' if isinstance(cloud, PlyCloud) else '.las'}", labelling, las14)
        write_subsets(open_cloud(whole), {destination: [True]}, inside)


def write_subsets(
    cloud: Cloud,
    subsets: Mapping[Path, Collection[int]],
    values: np.ndarray | None = None,
    ids: np.ndarray | None = None,
    las14: bool = False,
) -> dict[Path, int]:
    """Write each destination with the points of its labels, from one reading. Returns the count of each.

    `values`, one for each point, choose in place of the labels. A destination that would have no points is not written.
    `ids`, one for each point, are added as a field. `las14` upgrades the older point formats.
    """
    if not isinstance(cloud, LasCloud | PlyCloud):
        raise CitysegError(f"{cloud.path}: only LAS, LAZ and PLY files have subsets. `cityseg segment` converts it.")
    counts, start = dict.fromkeys(subsets, 0), 0
    with ExitStack() as stack, explained(cloud.path):
        spools = {path: stack.enter_context(tempfile.TemporaryFile()) for path in subsets}
        for records, labels in cloud.labelled_records():
            keys = labels if values is None else values[start : start + len(records)]
            if keys is None:
                raise not_labelled(cloud.path)
            for path, wanted in subsets.items():
                chosen = records[rows := np.isin(keys, list(wanted))]
                if ids is not None:
                    chosen = cloud.with_ids(chosen, ids[start : start + len(records)][rows])
                spools[path].write(b"".join(chosen) if chosen.dtype == object else chosen.tobytes())
                counts[path] += len(chosen)
            start += len(records)
        write = partial(cloud.write_records, las14=las14) if isinstance(cloud, LasCloud) else cloud.write_records
        for path, spool in spools.items():
            if counts[path]:
                spool.seek(0)
                with atomic(path) as draft:
                    write(draft, path, spool, counts[path], ids is not None)
    return counts
