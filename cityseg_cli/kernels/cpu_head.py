"""The whole head in one pass over the features, a few voxels at a time, so that no logit leaves the cache."""

import numpy as np
from numba import njit

from cityseg_cli.kernels.cpu import Floats, Words, multiply, quantised_norm_relu, sum_of_squares
from cityseg_cli.kernels.lanes import add_up, exp2, fill, largest, load, maximum, store

VOXELS = 48


@njit(cache=True, nogil=True, error_model="numpy")
def score(
    x: Floats, embedding: tuple[Floats, Floats, Floats, Floats], both: Words, membership: Floats, out: Floats
) -> None:
    """`embedding` is a linear layer's weight and bias, and an activation's gain and bias.

    The first columns of `both` take its result to a vector as long as the text embedding, and the rest to the classes'
    products with that, as powers of two. `membership` is (classes, groups), and both numbers are padded to sixteens.
    """
    weight, bias, gain, shift = embedding
    width, columns, groups = weight.shape[1], both.shape[1], out.shape[1]
    hidden, small = np.empty((VOXELS, width), np.float32), np.empty((VOXELS, len(both)), np.int32)
    products, odds = np.empty((VOXELS, columns), np.float32), np.empty((VOXELS, len(membership)), np.float32)
    sums, zeros = (
        np.empty((VOXELS, membership.shape[1]), np.float32),
        np.zeros((1, max(columns, groups + 16)), np.float32),
    )
    scales, tops, no_picks = np.empty(VOXELS, np.float32), np.empty(VOXELS, np.float32), np.empty(0, np.int64)
    for first in range(0, len(x), VOXELS):
        count = min(VOXELS, len(x) - first)
        multiply(x[first : first + count], weight, bias, no_picks, hidden)
        quantised_norm_relu(hidden[:count], gain, shift, small)
        multiply(small[:count], both, zeros, no_picks, products)
        for row in range(count):
            start, top = row * columns, fill(-1e30, 16)
            for at in range(start + width, start + columns, 16):
                top = maximum(load(products, at, 16), top)
            scales[row], tops[row] = (
                np.float32(1) / np.sqrt(sum_of_squares(products, start, width) + np.float32(1e-8)),
                largest(top),
            )
        for row in range(count):
            for i in range(0, columns - width, 16):
                power = (load(products, row * columns + width + i, 16) - fill(tops[row], 16)) * fill(scales[row], 16)
                store(odds, row * (columns - width) + i, exp2(power))
        multiply(odds[:count], membership, zeros, no_picks, sums)
        for row in range(count):
            total = fill(0, 16)
            for i in range(0, groups, 16):
                total = total + load(sums, row * sums.shape[1] + i, 16)
            scale = np.float32(1) / add_up(total)
            for group in range(groups):
                out[first + row, group] = sums[row, group] * scale
