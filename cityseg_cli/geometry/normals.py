"""Which way surfaces face."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

NEIGHBOURS = 20


def flat_and_upright(xyz: NDArray[np.float32]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The points that surely lie on a surface facing up, and those that surely lie on a wall. Edges are neither."""
    if len(xyz) < NEIGHBOURS:
        return np.zeros(len(xyz), bool), np.zeros(len(xyz), bool)
    near = xyz[KDTree(xyz).query(xyz, NEIGHBOURS)[1]]
    near -= near.mean(1, keepdims=True)
    spreads, directions = np.linalg.eigh(near.transpose(0, 2, 1) @ near)
    planar, upward = spreads[:, 0] < 0.25 * spreads[:, 1], abs(directions[:, 2, 0])
    return planar & (upward > 0.55), planar & (upward < 0.2)
