"""Whole commands, side by side with PDAL's, on a real tile and on simulated inputs of other kinds.

python benchmarks/commands.py TILE.laz [pdal] [avx2] [start] [products] [inputs]

By default it runs all five parts. The first two need `pdal` on the path, and `avx2` an x86 processor.
"""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import laspy
import numpy as np
from timing import BASE, measure

AVX2 = {  # holds each library to what most laptops have: no AVX-512, bf16 or VNNI
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+sse4.2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def segment(name: str, source: object, *options: object, repeats: int = 1) -> float:
    return measure(name, "cityseg", "segment", source, "--overwrite", *(options or ("-l", BASE)), repeats=repeats)


def simulate(name: str, folder: str, *options: object) -> Path:
    measure(f"simulate: {name}", "cityseg", "simulate", "-o", folder, "--seed", 99, *options)
    return min(Path(folder).iterdir())


def beside_smrf(name: str, tile: Path) -> None:
    """The better of two runs each, since the first may compile kernels."""
    ours = segment(name, tile, "-l", BASE, "-o", "tile.laz", "--device", "cpu", repeats=2)
    theirs = measure("pdal translate smrf", "pdal", "translate", tile, "smrf.laz", "smrf", repeats=2)
    print(f"  segment takes {ours / theirs:.2f} times as long")


def avx2(tile: Path) -> None:
    with patch.dict(os.environ, AVX2):
        beside_smrf("segment, held to AVX2", tile)


def pdal(tile: Path) -> None:
    beside_smrf("segment", tile)
    ours = measure("preprocess", "cityseg", "preprocess", tile, "-o", "store")
    thinning = "voxeldownsize", "--filters.voxeldownsize.cell", 0.2 / metres_per_unit(tile)
    theirs = measure("pdal translate voxeldownsize", "pdal", "translate", tile, "thin.laz", *thinning)
    print(f"  preprocess is {theirs / ours:.1f} times as fast")


def metres_per_unit(tile: Path) -> float:
    with laspy.open(tile) as file:
        crs = file.header.parse_crs()
    return crs.axis_info[0].unit_conversion_factor if crs else 1


def start(tile: Path) -> None:
    small = simulate("60,000 points", "small", "--tiles", 1, "--size", 56, "--density", 16, "--sensor", "lidar")
    measure("--help", "cityseg", "--help", repeats=3)
    measure("info", "cityseg", "info", small, repeats=3)
    measure("taxonomy show", "cityseg", "taxonomy", "show", repeats=3)
    measure("import torch", sys.executable, "-c", "import torch", repeats=3)
    segment(f"segment, {len(laspy.read(small).points):,} points", small, repeats=3)


def products(tile: Path) -> None:
    if not Path("tile.laz").exists():
        segment("segment", tile, "-l", BASE, "-o", "tile.laz")
    segment("segment --crop 100", tile, "-l", BASE, "--crop", 100, "-o", "crop.laz")
    measure("info", "cityseg", "info", tile)
    measure("eval --truth", "cityseg", "eval", "tile.laz", "--truth", tile)
    measure("report", "cityseg", "report", "tile.laz", "-o", "tile.html")
    for product in ("tile.gpkg", "tile.tif"):
        measure(f"export {product}", "cityseg", "export", "tile.laz", "-o", product)


def inputs(tile: Path) -> None:
    drone = "--sensor", "photogrammetry", "--place", "sports"
    dense = simulate("1 ha of photogrammetry", "dense", "--tiles", 1, "--size", 100, "--density", 200, *drone)
    cloud = laspy.read(dense)
    segment(f"segment, {len(cloud.points):,} dense points", dense)
    segment("  for a new thing", dense, "-l", "playground")
    columns = np.column_stack([cloud.xyz, cloud.red >> 8, cloud.green >> 8, cloud.blue >> 8])
    np.savetxt("dense.xyz", columns, "%.3f %.3f %.3f %d %d %d")
    segment("  as text", "dense.xyz")
    fields = [*((name, "f8") for name in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))]
    properties = "".join(f"property {'double' if kind == 'f8' else 'uchar'} {name}\n" for name, kind in fields)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(columns)}\n{properties}end_header\n"
    Path("dense.ply").write_bytes(header.encode() + np.rec.fromarrays(columns.T, fields).tobytes())
    segment("  as PLY", "dense.ply")
    simulate("1 km² of sparse lidar", "sparse", "--tiles", 4, "--size", 500, "--density", 0.5, "--sensor", "lidar")
    segment("segment, 1 km² at 0.5 points per m²", "sparse", "-l", BASE, "-o", "sparse-out")
    Path("tiny").mkdir()
    cell = (cloud.xyz[::4, :2] // 3.125).clip(0, 31) @ [32, 1]
    for number in range(1000):
        cloud[4 * np.flatnonzero(cell == number)].write(f"tiny/{number}.laz")
    segment("segment, 1,000 files of 500 points", "tiny", "-l", BASE, "-o", "tiny-out")


if __name__ == "__main__":
    tile_path, parts = Path(sys.argv[1]).resolve(), sys.argv[2:]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in (start, pdal, avx2, products, inputs):  # the first also compiles the kernels
            if not parts or part.__name__ in parts:
                part(tile_path)
