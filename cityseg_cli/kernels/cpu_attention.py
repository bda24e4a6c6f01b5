"""Attention on the CPU, without gradients. A lane holds one query, so a softmax needs no sum across lanes."""

import math

import numpy as np
from numba import njit

from cityseg_cli.geometry.neighbours import Starts
from cityseg_cli.kernels.cpu import Floats
from cityseg_cli.kernels.lanes import exp2, fill, largest, load, maximum, store, where_above
from cityseg_cli.kernels.products import ROWS, add_products, six_from, starts_of

LANES = 32


@njit(inline="always")
def _rotate(x: Floats, start: int, turns: Floats, voxel: int, out: Floats, row: int) -> None:
    """Write each head of `x` from `start` to a row of `out`, turned by the voxel's cosines and sines."""
    half, width = turns.shape[1] // 2, out.shape[1]
    for head in range(0, width, 2 * half):
        for i in range(0, half, 8):
            cos, sin = load(turns, 2 * voxel * half + i, 8), load(turns, (2 * voxel + 1) * half + i, 8)
            a, b = load(x, start + head + i, 8), load(x, start + head + half + i, 8)
            store(out, row * width + head + i, a * cos - b * sin)
            store(out, row * width + head + half + i, a * sin + b * cos)


@njit(inline="always")
def _within_reach(here: Floats, there: Floats, members: Starts, radius: float, near: Starts, fades: Floats) -> int:
    """List the voxels that some query reaches, with each pair's weight. `here` is (2, LANES)."""
    xs, ys, zero = load(here, 0, LANES), load(here, LANES, LANES), fill(0, LANES)
    west, east, south, north = -largest(zero - xs), largest(xs), -largest(zero - ys), largest(ys)
    count, scale = 0, fill(1 / radius**2, LANES)
    for candidate in range(len(there) if radius < math.inf else len(members)):
        other = candidate if radius < math.inf else members[candidate]
        x, y = there[other, 0], there[other, 1]
        if max(west - x, x - east, south - y, y - north) < radius:
            dx, dy = xs - fill(x, LANES), ys - fill(y, LANES)
            fade = maximum(fill(1, LANES) - (dx * dx + dy * dy) * scale, zero)
            store(fades, count * LANES, fade * fade)
            near[count] = other
            count += largest(fade) > 0
    return count


@njit(inline="always")
def _softmax(scores: Floats, fades: Floats, scale: float) -> None:
    top, total, zero = fill(-1e30, LANES), fill(1e-30, LANES), fill(0, LANES)
    for at in range(0, scores.size, LANES):
        top = where_above(load(fades, at, LANES), zero, maximum(load(scores, at, LANES), top), top)
    for at in range(0, scores.size, LANES):
        fade, power = load(fades, at, LANES), (load(scores, at, LANES) - top) * fill(scale, LANES)
        weight = where_above(fade, zero, exp2(power) * fade, zero)
        store(scores, at, weight)
        total = total + weight
    total = fill(1, LANES) / total
    for at in range(0, scores.size, LANES):
        store(scores, at, load(scores, at, LANES) * total)


@njit(cache=True, nogil=True, error_model="numpy")
def attend(
    local: tuple[Floats, Floats, Floats],
    others: tuple[Floats, Floats, Floats],
    patches: Starts,
    sizes: Starts,
    radius: float,
    out: Floats,
) -> None:
    """Each side is its features, the cosines and sines of its rotary positions, and its centres. The local features
    begin with the queries, and the others end with the keys and values.

    The first `sizes` of each row of `patches` attend to the others within the radius.
    If that is infinite, they attend to each other.
    """
    (x, turns, centres), (y, other_turns, other_centres) = local, others
    width, depth = out.shape[1], turns.shape[1]
    here, queries = np.empty((2, LANES), np.float32), np.empty((LANES, width), np.float32)
    columns = np.empty((width, LANES), np.float32)
    near, fades = np.empty(len(y), np.int64), np.empty((len(y), LANES), np.float32)
    rounds = -(-patches.shape[1] // LANES)
    for turn in range(len(patches) * rounds):
        members, first = patches[turn // rounds, : sizes[turn // rounds]], turn % rounds * LANES
        for lane in range(LANES):
            voxel = members[min(first + lane, len(members) - 1)]
            here[0, lane], here[1, lane] = centres[voxel, 0], centres[voxel, 1]
            _rotate(x, voxel * x.shape[1], turns, voxel, queries, lane)
            for i in range(width):
                columns[i, lane] = queries[lane, i]
        count = _within_reach(here, other_centres, members, radius, near, fades)
        keys, values = np.empty((count, width), np.float32), np.empty((count, width), np.float32)
        for row in range(count):
            end = (near[row] + 1) * y.shape[1]
            _rotate(y, end - 2 * width, other_turns, near[row], keys, row)
            for i in range(0, width, 16):
                store(values, row * width + i, load(y, end - width + i, 16))
        sums = np.zeros((width, LANES), np.float32)
        for head in range(0, width, depth):
            scores = np.zeros((count, LANES), np.float32)
            for row in range(0, count, ROWS):
                rows, walk = six_from(row, count), (depth, 1, head * LANES)
                add_products(scores, starts_of(rows, LANES), keys[0, head:], starts_of(rows, width), columns, walk)
            _softmax(scores, fades, math.log2(math.e) / math.sqrt(depth))
            for channel in range(head, head + depth, ROWS):
                channels = six_from(channel, head + depth)
                add_products(sums, starts_of(channels, LANES), values, channels, scores, (count, width, 0))
        for lane in range(min(LANES, len(members) - first)):
            target = out[members[first + lane]]
            for i in range(width):
                target[i] = sums[i, lane]
