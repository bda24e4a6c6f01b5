"""Simulated tiles, in memory and on disk."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import laspy
import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.paths import has_legend
from cityseg_cli.clouds.points import Points
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.files import atomic, beginning, check_replaceable
from cityseg_cli.simulator.appearance.textures import load_photos
from cityseg_cli.simulator.layout.places import build_scene
from cityseg_cli.simulator.options import Sensor, SimulationOptions
from cityseg_cli.simulator.randomness import Random
from cityseg_cli.simulator.scene import Scene
from cityseg_cli.simulator.sensors import lidar, photogrammetry
from cityseg_cli.simulator.sensors.noise import with_noise, with_strays

SOFTWARE = "cityseg simulate"
_DEFAULTS = SimulationOptions()


def simulate_tile(seed: int, index: int, options: SimulationOptions = _DEFAULTS) -> Points:
    """One tile, from 0 to `options.size` in x and y, with its truth in `codes`.

    The scene depends on the seed, the index, the size, the place and the textures, but not on the sensor.
    """
    world = tile_scene(seed, index, options).finish()
    rand = Random(f"sensor {seed} {index}")
    drawn = rand.choice([Sensor.LIDAR, Sensor.PHOTOGRAMMETRY])
    sensor = drawn if options.sensor == Sensor.MIXED else options.sensor
    if sensor == Sensor.LIDAR:
        with_colour = rand.chance(0.6) or options.colour
        points = lidar.scan(world, rand, options.density or lidar.draw_density(rand), with_colour)
    elif sensor == Sensor.OLD_LIDAR:
        points = lidar.old_scan(world, rand, options.density or rand.spread(0.15, 1), options.colour)
    else:
        points = photogrammetry.reconstruct(world, rand, options.density or photogrammetry.draw_density(rand))
    points = replace(points, xyz=bent(points.xyz, seed, index, options.size))
    if options.noise:
        return with_noise(points, options.noise, options.size, rand)
    return with_strays(points, rand) if rand.chance(0.3) else points


def tile_scene(seed: int, index: int, options: SimulationOptions) -> Scene:
    """What the tile's sensor sees. `bent` says where in the tile a place of it ends up."""
    return build_scene(Random(f"scene {seed} {index}"), options.size, options.place, load_photos(options.textures))


def simulate(
    output: Path,
    tiles: int,
    seed: int = 0,
    options: SimulationOptions = _DEFAULTS,
    workers: int = 1,
    overwrite: bool = False,
    progress: Callable[[Path], None] | None = None,
) -> list[Path]:
    """Write one LAZ file for each tile into the folder `output`, and tell `progress` of each as it is done."""
    if tiles < 1 or workers < 1:
        raise CitysegError(f"Cannot simulate {tiles} tiles with {workers} workers. Ask for at least one of each.")
    paths = [output / f"town-{seed}-{index:05}.laz" for index in range(tiles)]
    for path in paths:
        check_replaceable(path, overwrite, _is_simulated)
    for path in _each(partial(_write_tile, seed, options), paths, min(workers, tiles)):
        if progress:
            progress(path)
    return paths


def _is_simulated(path: Path) -> bool:
    """By the header's generating software, which a labelled copy of a tile has too."""
    return beginning(path)[58:90].rstrip(b"\0") == SOFTWARE.encode() and not has_legend(path)


def _each(job: Callable[[int, Path], Path], paths: list[Path], workers: int) -> Iterator[Path]:
    if workers == 1:
        yield from map(job, range(len(paths)), paths)
        return
    # A forked child would inherit the locks of the progress bar's and the compressor's threads.
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        yield from pool.map(job, range(len(paths)), paths)


def _write_tile(seed: int, options: SimulationOptions, index: int, path: Path) -> Path:
    points = simulate_tile(seed, index, options)
    header = laspy.LasHeader(version="1.4", point_format=6 if points.colour is None else 7)
    header.scales, header.offsets = np.full(3, 0.001), np.zeros(3)
    header.generating_software = SOFTWARE
    header.global_encoding.wkt = True  # formats 6 to 10 require the bit, even without a CRS
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(points.xyz), header=header))
    las.x, las.y, las.z = points.xyz.T
    las.classification = points.codes
    if points.colour is not None:
        las.red, las.green, las.blue = points.colour.T
    if points.intensity is not None:
        las.intensity = points.intensity.astype(np.uint16)
    if points.return_number is not None:
        las.return_number, las.number_of_returns = points.return_number, points.return_count
    with explained(path, "Choose a writable folder with -o."), atomic(path) as draft, draft.open("wb") as stream:
        las.write(stream, do_compress=True)
    return path


def bent(xyz: NDArray[np.float64], seed: int, index: int, size: float) -> NDArray[np.float64]:
    """Warp the plan gently, so that streets curve and corners are not all square. The tile's edges stay put."""
    xyz, rand = xyz.copy(), Random(f"bend {seed} {index}")
    np.clip(xyz[:, :2], 0, size, out=xyz[:, :2])
    phase = (xyz[:, :2] * (math.pi / size)).astype(np.float32)
    reach = size * rand.pick({0.0: 1, 0.028: 2}) * rand.random()
    for axis in range(2):
        xyz[:, axis] += reach * np.sin(phase[:, axis]) * np.sin(rand.uniform(1, 3) * phase[:, 1 - axis] + rand.angle())
    return xyz
