"""Upgrading point formats 0 to 5 to those of LAS 1.4."""

from dataclasses import replace

import numpy as np

from cityseg_cli.clouds.formats.las.crs import with_crs
from cityseg_cli.clouds.formats.las.header import LasHeader
from cityseg_cli.clouds.formats.las.records import Rows, standard_view
from cityseg_cli.clouds.labels import (
    GROUND,
    KEY_POINT,
    OVERLAP,
    UNCLASSIFIED,
)
from cityseg_cli.clouds.units.declarations import Declaration

COUNTERPARTS = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}  # LAS 1.4 point formats, which have room for codes above 31
SCAN_ANGLE_STEP = 0.006  # degrees


def upgrade_header(old: LasHeader, declared: Declaration) -> LasHeader:
    new = replace(old, fields=old.fields.copy())
    new.fields["version"] = (1, max(4, old.minor_version))
    new.fields["point_format"] = COUNTERPARTS[old.point_format.id]
    new.fields["point_size"] = old.point_size - old.point_format.size + new.point_format.size
    return with_crs(new, declared)


def upgrade_rows(rows: Rows, old: LasHeader, new: LasHeader) -> Rows:
    upgraded = np.zeros((len(rows), rows.shape[1] + new.point_size - old.point_size), np.uint8)
    upgraded[:, new.point_format.size :] = rows[:, old.point_format.size :]
    before, after = standard_view(rows, old.point_format), standard_view(upgraded, new.point_format)
    for name in set(old.point_format.dimension_names) & set(new.point_format.dimension_names):
        after[name] = np.asarray(before[name])
    after["scan_angle"] = np.rint(before["scan_angle_rank"] / SCAN_ANGLE_STEP)
    # The new formats reserve classes 8 and 12, and have flags for them. A model key point is a point of the ground.
    classes = np.asarray(before["classification"])
    after["key_point"] = np.asarray(before["key_point"]) | (classes == KEY_POINT)
    after["overlap"] = (classes == OVERLAP).astype(np.uint8)
    after["classification"] = np.where(
        classes == OVERLAP, UNCLASSIFIED, np.where(classes == KEY_POINT, GROUND, classes)
    )
    return upgraded
