"""Whole roofs: faces that are joined along ridges and hips, and parted by steps, gutters and alleys."""

import numpy as np
from scipy import ndimage

from cityseg_cli.export.objects.buildings.faces import Faces
from cityseg_cli.export.objects.buildings.relief import STAIRS, Numbers, Relief, borders, linked, spread
from cityseg_cli.geometry.masks import Mask, dilated, opened

SHORTEST_JOINT = 1.5  # metres
_STEP = 0.12  # metres between two faces, past what noise and a border that is a cell off explain
_BEND = 0.08  # the change of gradient up to which two faces run on
_SLOPING_VALLEY = 0.3  # its gradient, as a share of the change across it. Those between houses are level gutters.
_ALLEY, _GROOVE = 2.5, 0.03  # metres: the greatest width of an alley that is bridged, and its least depth
_DARK = 11  # steps of tone: over a third darker
_NECK = 3.0  # metres: a narrower link between alleys does not join two roofs
_CLUSTER, _HUTS = 250.0, 8.0  # m² and metres: a larger and lower roof may be several


def join_faces(relief: Relief, faces: Faces, panels: Mask) -> Numbers:
    count, centres = len(faces.planes), relief.centres.reshape(-1, 2)
    one, other = borders(faces.numbers)
    one, other = (cells[faces.numbers.flat[one] > 0] for cells in (one, other))
    a, b = faces.numbers.flat[one], faces.numbers.flat[other]
    middle, change = (centres[one] + centres[other]) / 2, faces.planes[b, :2] - faces.planes[a, :2]
    bend = np.hypot(*change.T)
    meeting = abs(faces.levels(a, middle) - faces.levels(b, middle)) < _STEP + 2 * faces.noise + bend * relief.cell
    fall = abs(faces.planes[a, 0] * change[:, 1] - faces.planes[a, 1] * change[:, 0]) / (bend + 1e-9)
    pairs, first, pair = np.unique(a.astype(np.int64) * count + b, return_index=True, return_inverse=True)
    convex = np.bincount(pair, (change * (centres[other] - centres[one])).sum(1) * meeting) < 0
    met = np.bincount(pair, meeting)
    joined = (met * relief.cell * STAIRS >= SHORTEST_JOINT) & (met > np.bincount(pair) / 2)
    joined &= convex | (bend[first] < _BEND + faces.noise) | (fall[first] > _SLOPING_VALLEY * bend[first])
    return _parted(relief, linked(np.column_stack(np.divmod(pairs[joined], count)), count)[faces.numbers], panels)


def _parted(relief: Relief, roofs: Numbers, panels: Mask) -> Numbers:
    """Large, low roofs are cut along dark grooves: photogrammetry bridges a narrow alley, but keeps its shadow."""
    sizes = np.bincount(roofs.ravel())
    low = np.bincount(roofs.ravel(), relief.points["height"].ravel() < _HUTS) > sizes / 2
    large = relief.mask & (low & (sizes * relief.cell**2 > _CLUSTER))[roofs]
    if not large.any():
        return roofs
    reach = round(_ALLEY / 2 / relief.cell)
    tones, z = (ndimage.uniform_filter(relief.points[name].astype(np.float32), 2) for name in ("tone", "z"))
    grooves = ndimage.uniform_filter(z, 4 * reach + 1) - z > _GROOVE
    alleys = (ndimage.black_tophat(tones, 2 * reach + 1) > _DARK) & dilated(grooves, 1) & ~dilated(panels, reach)
    islands, count = ndimage.label(opened(relief.mask & ~alleys, round(_NECK / 2 / relief.cell)))
    if count < 2:
        return roofs
    parted = roofs.astype(np.int64) * (count + 1) + spread(islands, large)
    return np.unique(parted, return_inverse=True)[1].astype(np.int32)
