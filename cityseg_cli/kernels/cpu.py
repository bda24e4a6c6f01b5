"""Numba kernels. Features are contiguous float32 (voxels, channels), with channels a multiple of 16.

Work is cut into pieces that do not depend on the number of threads, so neither do the results.
"""

from typing import Any

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

from cityseg_cli.kernels.lanes import add_scaled, add_up, fill, load, store, where_above

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]
Starts = NDArray[np.int64]

BLOCK = 256  # voxels whose sums stay in the cache while all 27 offsets are added
SHARES = 16  # partial sums of a gradient that all voxels add to
EPSILON = 1e-5


@njit(parallel=True, cache=True, nogil=True)
def child_neighbours(
    coarse: Indices, parents: Starts, octants: Starts, children: Indices, coarse_offset: Starts, octant: Starts
) -> Indices:
    table = np.empty((len(parents), 27), np.int32)
    for row in prange(len(parents)):
        parent, own = parents[row], octants[row]
        for offset in range(27):
            table[row, offset] = children[coarse[parent, coarse_offset[own, offset]], octant[own, offset]]
    return table


@njit(parallel=True, cache=True, nogil=True)
def list_pairs(table: Indices) -> tuple[Starts, Indices]:
    """The (voxel, neighbour) pairs that exist, grouped by block and then by offset, and where each group starts."""
    blocks = -(-len(table) // BLOCK)
    sizes = np.zeros(blocks * 27 + 1, np.int64)
    for block in prange(blocks):
        counts = sizes[block * 27 + 1 : block * 27 + 28]
        for row in range(block * BLOCK, min((block + 1) * BLOCK, len(table))):
            for offset in range(27):
                counts[offset] += table[row, offset] >= 0
    starts = np.cumsum(sizes)
    pairs = np.empty((starts[-1], 2), np.int32)
    for block in prange(blocks):
        for offset in range(27):
            at, end = starts[block * 27 + offset], starts[block * 27 + offset + 1]
            for row in range(block * BLOCK, len(table)):
                if at == end:
                    break
                # an absent neighbour is overwritten, which is cheaper than a branch
                pairs[at, 0], pairs[at, 1] = row, table[row, offset]
                at += table[row, offset] >= 0
    return starts, pairs


@njit(inline="always")
def _multiply_pairs(x: Floats, weight: Floats, out: Floats, pairs: Indices, span: Any, at: Any, count: Any) -> None:
    """Add `count` output channels from one offset's weights, four pairs at a time."""
    (first, end), (offset, column) = span, at
    inputs, outputs = x.shape[1], out.shape[1]
    for a in range(first, end, 4):
        b, c, d = min(a + 1, end - 1), min(a + 2, end - 1), min(a + 3, end - 1)  # a repeat stores the same sum twice
        xa, xb, xc, xd = pairs[a, 1] * inputs, pairs[b, 1] * inputs, pairs[c, 1] * inputs, pairs[d, 1] * inputs
        ya, yb = pairs[a, 0] * outputs + column, pairs[b, 0] * outputs + column
        yc, yd = pairs[c, 0] * outputs + column, pairs[d, 0] * outputs + column
        sa, sb, sc, sd = load(out, ya, count), load(out, yb, count), load(out, yc, count), load(out, yd, count)
        for i in range(inputs):
            w = load(weight, (offset * inputs + i) * outputs + column, count)
            sa, sb = add_scaled(x, xa + i, w, sa), add_scaled(x, xb + i, w, sb)
            sc, sd = add_scaled(x, xc + i, w, sc), add_scaled(x, xd + i, w, sd)
        store(out, ya, sa)
        store(out, yb, sb)
        store(out, yc, sc)
        store(out, yd, sd)


@njit(parallel=True, cache=True, nogil=True)
def convolve(x: Floats, weight: Floats, starts: Starts, pairs: Indices, out: Floats) -> None:
    """Add the convolution to `out`."""
    outputs = out.shape[1]
    for block in prange(len(starts) // 27):
        for offset in range(27):
            span = starts[block * 27 + offset], starts[block * 27 + offset + 1]
            for column in range(0, outputs - 16, 32):
                _multiply_pairs(x, weight, out, pairs, span, (offset, column), 32)
            if outputs % 32:
                _multiply_pairs(x, weight, out, pairs, span, (offset, outputs - 16), 16)


@njit(inline="always")
def _outer_pairs(x: Floats, gradient: Floats, out: Floats, pairs: Indices, span: Any, at: Any, count: Any) -> None:
    """Add `count` output channels of one offset's weight gradient, four input channels at a time."""
    (first, end), (matrix, column) = span, at
    inputs, outputs = x.shape[1], gradient.shape[1]
    for i in range(0, inputs, 4):
        ya = (matrix * inputs + i) * outputs + column
        yb, yc, yd = ya + outputs, ya + 2 * outputs, ya + 3 * outputs
        sa, sb, sc, sd = load(out, ya, count), load(out, yb, count), load(out, yc, count), load(out, yd, count)
        for pair in range(np.uint64(first), np.uint64(end)):
            g, source = load(gradient, pairs[pair, 0] * outputs + column, count), pairs[pair, 1] * inputs + i
            sa, sb = add_scaled(x, source, g, sa), add_scaled(x, source + 1, g, sb)
            sc, sd = add_scaled(x, source + 2, g, sc), add_scaled(x, source + 3, g, sd)
        store(out, ya, sa)
        store(out, yb, sb)
        store(out, yc, sc)
        store(out, yd, sd)


@njit(parallel=True, cache=True, nogil=True)
def weight_gradient(x: Floats, gradient: Floats, starts: Starts, pairs: Indices, out: Floats) -> None:
    """Add the gradient to `out`, (shares, 27, inputs, outputs), each share from its own run of blocks."""
    blocks, outputs = len(starts) // 27, gradient.shape[1]
    for share in prange(len(out)):
        for group in range(share * blocks // len(out) * 27, (share + 1) * blocks // len(out) * 27):
            span, matrix = (starts[group], starts[group + 1]), np.int64(share) * 27 + group % 27
            for column in range(0, outputs - 16, 32):
                _outer_pairs(x, gradient, out, pairs, span, (matrix, column), 32)
            if outputs % 32:
                _outer_pairs(x, gradient, out, pairs, span, (matrix, outputs - 16), 16)


@njit(inline="always")
def _inverse_rms(x: Floats, start: int, width: int) -> Any:
    squares = fill(0, 16)
    for at in range(start, start + width, 16):
        squares = squares + load(x, at, 16) * load(x, at, 16)
    return np.float32(1) / np.sqrt(add_up(squares) / np.float32(width) + np.float32(EPSILON))


@njit(parallel=True, cache=True, nogil=True, error_model="numpy")
def norm_relu(x: Floats, gain: Floats, bias: Floats, out: Floats) -> None:
    width = x.shape[1]
    for row in prange(len(x)):
        start = np.int64(row) * width
        scale, zero = fill(_inverse_rms(x, start, width), 16), fill(0, 16)
        for i in range(0, width, 16):
            y = load(x, start + i, 16) * scale * load(gain, i, 16) + load(bias, i, 16)
            store(out, start + i, where_above(zero, y, zero, y))


@njit(parallel=True, cache=True, nogil=True, error_model="numpy")
def norm_relu_gradient(x: Floats, gain: Floats, bias: Floats, gradient: Floats, out: Floats, sums: Floats) -> None:
    """Write the input's gradient to `out`, and add the gain's and the bias's to `sums`, (shares, 2, channels)."""
    width = x.shape[1]
    for share in prange(len(sums)):
        own, zero = np.int64(share) * 2 * width, fill(0, 16)
        for row in range(share * len(x) // len(sums), (share + 1) * len(x) // len(sums)):
            start = np.int64(row) * width
            scale, along = fill(_inverse_rms(x, start, width), 16), zero
            for i in range(0, width, 16):
                unit, factor = load(x, start + i, 16) * scale, load(gain, i, 16)
                g = where_above(unit * factor + load(bias, i, 16), zero, load(gradient, start + i, 16), zero)
                store(sums, own + i, load(sums, own + i, 16) + g * unit)
                store(sums, own + width + i, load(sums, own + width + i, 16) + g)
                store(out, start + i, g * factor)
                along = along + g * factor * unit
            along = fill(add_up(along) / np.float32(width), 16) * scale
            for at in range(start, start + width, 16):
                store(out, at, (load(out, at, 16) - load(x, at, 16) * along) * scale)


@njit(parallel=True, cache=True, nogil=True)
def pool(x: Floats, starts: Starts, maximum: bool, out: Floats) -> None:
    """The maximum or the sum of each run of rows."""
    width = x.shape[1]
    for run in prange(len(out)):
        for i in range(0, width, 16):
            result = load(x, starts[run] * width + i, 16)
            for row in range(starts[run] + 1, starts[run + 1]):
                y = load(x, row * width + i, 16)
                result = where_above(y, result, y, result) if maximum else result + y
            store(out, np.int64(run) * width + i, result)


@njit(parallel=True, cache=True, nogil=True)
def max_pool_gradient(x: Floats, pooled: Floats, parents: Starts, gradient: Floats, out: Floats) -> None:
    width = x.shape[1]
    for row in prange(len(x)):
        own, parent = np.int64(row) * width, parents[row] * width
        for i in range(0, width, 16):
            best, g = load(pooled, parent + i, 16), load(gradient, parent + i, 16)
            store(out, own + i, where_above(best, load(x, own + i, 16), fill(0, 16), g))
