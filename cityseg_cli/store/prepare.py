"""Putting a cloud on the two grids, in memory that does not grow with the file.

Points are first sorted into square buckets, on disk if they are many. Each bucket is then sampled on its own.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from numba import get_num_threads, njit
from numpy.typing import NDArray

from cityseg_cli.clouds.classes import without_own_classes
from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.labels import HIGH_NOISE, LOW_NOISE
from cityseg_cli.clouds.options import LAS_SUFFIXES
from cityseg_cli.clouds.points import NO_CODE, ColourDepth, Points
from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.cells import key_cell, run_starts
from cityseg_cli.geometry.grids import CONTEXT_GRID, LOCAL_GRID, pick_per_key, rank_in_voxel
from cityseg_cli.machine import in_threads
from cityseg_cli.store.buckets import Buckets
from cityseg_cli.store.facts import CloudFacts, Split
from cityseg_cli.store.prepared import BUCKET, CENSUS, COLUMN, COLUMNS, FILES, OFFSETS, RAW, VOXEL, PreparedCloud

SIDE = BUCKET // COLUMN
MOST_THREADS = 2  # each may hold a few buckets, which are large in a dense cloud
IN_MEMORY = 400 << 20  # bytes of spilled points that never reach the disk
MAX_POINTS = 2**32 - 1
_REACH = 2**30 * BUCKET  # millimetres; anything further from the origin is held there

_POSITION = [("x", "<u2"), ("y", "<u2"), ("z", "<i4")]  # millimetres, x and y from the bucket's corner
_SPILLED = np.dtype(
    [*_POSITION, ("intensity", "<f4"), ("code", "<i4"), ("point", "<u4"), ("colour", "<u2", 3), ("returns", "<u2")]
)


def _numbered(chunks: Iterable[Points], source: str) -> Iterator[tuple[int, Points]]:
    """Each chunk after the number of its first point."""
    first = 0
    for points in chunks:
        if first + len(points.xyz) > MAX_POINTS:
            raise CitysegError(f"{source}: more than {MAX_POINTS:,} points in one file. Cut it into tiles.")
        yield first, points
        first += len(points.xyz)


def left_out(points: Points, drop: Collection[int]) -> NDArray[np.bool_]:
    """The withheld points, and those with a code in `drop`."""
    mask = np.zeros(len(points.xyz), bool) if points.withheld is None else points.withheld.copy()
    return mask if points.codes is None else mask | np.isin(points.codes, list(drop), kind="sort")


def _packed(first: int, points: Points, drop: Collection[int]) -> tuple[NDArray[Any], NDArray[np.int64], int]:
    """The kept points as records, sorted by bucket, their buckets, and how many points there were."""
    count = len(points.xyz)

    def column(values: Any, shape: Any, kind: Any, absent: int = 0) -> Any:
        return np.full(shape, absent, kind) if values is None else np.ascontiguousarray(values, kind)

    codes = column(points.codes, count, np.int32, NO_CODE)
    colour = column(points.colour, (count, 3), np.uint16)
    number, total = (column(values, count, np.uint8) for values in (points.return_number, points.return_count))
    intensity = np.nan_to_num(column(points.intensity, count, np.float32))
    kept = np.flatnonzero(~left_out(points, drop))
    xyz = np.ascontiguousarray(points.xyz)
    buckets = _buckets(xyz, kept)
    records, ranked = np.empty(len(kept), _SPILLED), np.sort(buckets)
    starts = run_starts(ranked)
    rows = _stable_places(buckets, ranked[starts], starts)
    _pack(records, rows, kept, first, xyz, colour, intensity, number, total, codes)
    return records, ranked, count


@njit(inline="always")
def _millimetres(metres: float, limit: int) -> int:
    return round(min(max(metres * 1000, -limit), limit))


@njit(cache=True, nogil=True)
def _buckets(xyz: NDArray[np.float64], kept: NDArray[np.intp]) -> NDArray[np.int64]:
    buckets = np.empty(len(kept), np.int64)
    for row, point in enumerate(kept):
        x, y = _millimetres(xyz[point, 0], _REACH), _millimetres(xyz[point, 1], _REACH)
        buckets[row] = (x // BUCKET << 32) + y // BUCKET  # `cell_key`
    return buckets


@njit(cache=True, nogil=True)
def _stable_places(keys: NDArray[np.int64], distinct: NDArray[np.int64], free: NDArray[np.intp]) -> NDArray[np.int64]:
    """Where a counting sort puts each key. `free` is the first place of each distinct key, and is used up."""
    places, run = np.empty(len(keys), np.int64), 0
    for row, key in enumerate(keys):
        if distinct[run] != key:
            run, span = 0, len(distinct)
            while span > 1:  # a binary search without branches
                run += (distinct[run + span // 2] <= key) * (span // 2)
                span -= span // 2
        places[row] = free[run]
        free[run] += 1
    return places


@njit(cache=True, nogil=True)
def _pack(
    records: Any,
    rows: Any,
    kept: Any,
    first: int,
    xyz: Any,
    colour: Any,
    intensity: Any,
    number: Any,
    total: Any,
    codes: Any,
) -> None:
    for at, point in enumerate(kept):
        record = records[rows[at]]
        record.x, record.y = _millimetres(xyz[point, 0], _REACH) % BUCKET, _millimetres(xyz[point, 1], _REACH) % BUCKET
        record.z = _millimetres(xyz[point, 2], 2**31 - 1)
        record.intensity, record.code, record.point = intensity[point], codes[point], first + point
        record.returns = min(number[point], 15) << 4 | min(total[point], 15)
        for channel in range(3):
            record.colour[channel] = colour[point, channel]


@njit(cache=True, nogil=True)
def _keys_and_ranks(records: Any, rows: Any, size: int, lowest: bool, floor: int, bits: int) -> Any:
    """Keys that sort by column first. Heights, from the `floor` of the lowest voxel, take the last `bits`."""
    keys, ranks = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    inverse = 1 / size  # multiplying is several times faster than dividing, and the halves keep it exact
    for at, row in enumerate(rows):
        x, y, z = np.int64(records[row].x), np.int64(records[row].y), records[row].z - floor
        i, j, k = int((x + 0.5) * inverse), int((y + 0.5) * inverse), int((z + 0.5) * inverse)
        keys[at] = ((x // COLUMN * SIDE + y // COLUMN) << 18 | i << 9 | j) << bits | k
        ranks[at] = rank_in_voxel(x - i * size, y - j * size, z - k * size, size, lowest)
    return keys, ranks


@njit(cache=True, nogil=True)
def _fill_voxels(voxels: Any, records: Any, rows: Any, counts: Any, shift: int) -> None:
    for at, row in enumerate(rows):
        voxel, record = voxels[at], records[row]
        voxel.x, voxel.y, voxel.z = record.x % COLUMN, record.y % COLUMN, record.z
        voxel.intensity, voxel.code, voxel.returns = record.intensity, record.code, record.returns
        voxel.count = min(counts[at], 255)
        for channel in range(3):
            voxel.colour[channel] = min(record.colour[channel] >> shift, 255)


@njit(cache=True, nogil=True)
def _fill_raw(raw: Any, offsets: NDArray[np.uint8], records: Any, voxels: NDArray[np.int64]) -> None:
    size = round(LOCAL_GRID * 1000)
    for row, record in enumerate(records):
        raw[row].point, raw[row].voxel, raw[row].code = record.point, voxels[row], record.code
        offsets[row, 0], offsets[row, 1], offsets[row, 2] = record.x % size, record.y % size, record.z % size


def _sample(
    records: NDArray[Any], rows: NDArray[np.int64], size: float, heights: tuple[int, int], shift: int
) -> tuple[Any, Any, Any, Any]:
    """The voxels, their rows among the records, their columns, and the voxel of each of `rows`."""
    millimetres = round(size * 1000)
    lowest, highest = (height // millimetres for height in heights)
    bits = (highest - lowest).bit_length()
    keys, ranks = _keys_and_ranks(records, rows, millimetres, size == CONTEXT_GRID, lowest * millimetres, bits)
    chosen, groups = pick_per_key(keys, ranks)
    voxels, rows = np.empty(len(chosen), VOXEL), rows[chosen]
    _fill_voxels(voxels, records, rows, np.bincount(groups), shift)
    return voxels, rows, keys[chosen] >> 18 + bits, groups


def _census(columns: NDArray[Any], codes: NDArray[np.int32]) -> NDArray[Any]:
    """Of the columns' local voxels, which have these codes."""
    numbers = np.repeat(np.arange(len(columns)), np.diff(columns["local"])[:, 0])
    pairs, counts = np.unique(numbers << 32 | codes.astype(np.uint32), return_counts=True)
    census = np.empty(len(pairs), CENSUS)
    census["column"], census["code"], census["count"] = pairs >> 32, pairs.astype(np.int32), counts
    return census


def _bucket_arrays(bucket: int, records: NDArray[Any], shift: int) -> dict[str, NDArray[Any]]:
    """What one bucket adds to each file of the store, with rows counted as if it were the first."""
    heights = int(records["z"].min()), int(records["z"].max())
    local, rows, local_columns, voxel_of = _sample(records, np.arange(len(records)), LOCAL_GRID, heights, shift)
    context, _, context_columns, _ = _sample(records, rows, CONTEXT_GRID, heights, shift)
    present = np.flatnonzero(np.bincount(context_columns))
    columns = np.empty(len(present), COLUMNS)
    corner = np.array(key_cell(bucket))[:, None] * BUCKET
    columns["x"], columns["y"] = corner + np.array(np.divmod(present, SIDE)) * COLUMN
    for layer, numbers in (("local", local_columns), ("context", context_columns)):
        columns[layer] = np.searchsorted(numbers, present[:, None] + [0, 1])
    census = _census(columns, local["code"])
    raw, offsets = np.empty(len(records), RAW), np.empty(len(records), OFFSETS)
    _fill_raw(raw, offsets["xyz"], records, voxel_of)
    return {"local": local, "context": context, "columns": columns, "census": census, "raw": raw, "offsets": offsets}


def prepare_points(
    chunks: Iterable[Points], source: str, folder: Path, drop: Collection[int] = (), split: Split | None = None
) -> PreparedCloud:
    """Write a prepared cloud into a folder, leaving out withheld points and those with a code in `drop`."""
    folder.mkdir(exist_ok=True)
    threads = min(MOST_THREADS, get_num_threads())
    with ExitStack() as stack:
        buckets, depth, points = stack.enter_context(closing(Buckets(_SPILLED, folder, IN_MEMORY))), ColourDepth(), 0
        for records, keys, count in in_threads(lambda chunk: _packed(*chunk, drop), _numbered(chunks, source), threads):
            buckets.add(records, keys)
            depth.add(records["colour"])
            points += count
        files = {name: stack.enter_context((folder / f"{name}.bin").open("wb")) for name in FILES}
        # Where fresh memory is dear, as in a virtual machine, writing takes longer than sampling.
        writers, written = stack.enter_context(ThreadPoolExecutor(threads)), dict.fromkeys(FILES, 0)
        for arrays in in_threads(lambda bucket: _bucket_arrays(*bucket, depth.bits - 8), buckets.drain(), threads):
            arrays["columns"]["local"] += written["local"]
            arrays["columns"]["context"] += written["context"]
            arrays["census"]["column"] += written["columns"]
            arrays["raw"]["voxel"] += written["local"]
            for write in [writers.submit(files[name].write, arrays[name].view(np.uint8).data) for name in FILES]:
                write.result()
            written = {name: written[name] + len(arrays[name]) for name in FILES}
    name = os.fsencode(source).decode(errors="replace")
    facts = CloudFacts(version=1, source=name, points=points, kept=written["raw"], voxels=written["local"], split=split)
    (folder / "cloud.json").write_text(facts.model_dump_json(indent=1, exclude_none=True), encoding="utf-8")
    return PreparedCloud(folder, facts)


def copy_with_codes(cloud: PreparedCloud, codes: NDArray[np.int32], folder: Path) -> None:
    """A copy in which each local voxel, and every point in it, has a new code. Context voxels have none."""
    shutil.copytree(cloud.folder, folder)
    local, context, raw = (cloud.records(name).copy() for name in ("local", "context", "raw"))
    local["code"], context["code"], raw["code"] = codes, NO_CODE, codes[raw["voxel"]]
    census = _census(cloud.columns, codes)
    for name, records in (("local", local), ("context", context), ("raw", raw), ("census", census)):
        records.tofile(folder / f"{name}.bin")


def noise_codes(cloud: Cloud) -> tuple[int, ...]:
    return (LOW_NOISE, HIGH_NOISE) if cloud.path.suffix.lower() in LAS_SUFFIXES else ()  # other codes are not ASPRS


def prepare_cloud(
    cloud: Cloud, folder: Path, sift: Callable[[Points], Points] = lambda points: points
) -> PreparedCloud:
    """`sift` sees each chunk in turn, and may withhold more of its points."""
    return prepare_points(map(sift, without_own_classes(cloud)), str(cloud.path), folder, noise_codes(cloud))
