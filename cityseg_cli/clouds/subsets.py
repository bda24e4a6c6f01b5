"""Copies of a labelled cloud that hold only the points of some labels."""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.las import LasCloud
from cityseg_cli.clouds.ply import PlyCloud
from cityseg_cli.errors import explained
from cityseg_cli.files import atomic


def write_subsets(cloud: LasCloud | PlyCloud, subsets: Mapping[Path, Collection[int]]) -> dict[Path, int]:
    """Write each destination with the points of its labels, from one reading. Returns the count of each.

    A destination that would have no points is not written.
    """
    counts = dict.fromkeys(subsets, 0)
    with ExitStack() as stack, explained(cloud.path):
        spools = {path: stack.enter_context(tempfile.TemporaryFile()) for path in subsets}
        for records, labels in cloud.labelled_records():
            for path, wanted in subsets.items():
                chosen = records[np.isin(labels, list(wanted))]
                spools[path].write(b"".join(chosen) if chosen.dtype == object else chosen.tobytes())
                counts[path] += len(chosen)
        for path, spool in spools.items():
            if counts[path]:
                spool.seek(0)
                with atomic(path) as draft:
                    cloud.write_records(draft, path, spool, counts[path])
    return counts
