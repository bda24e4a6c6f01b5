"""The optional dependencies."""

from importlib.util import find_spec

EXTRAS = {  # name: modules, what they are for, and how to get them
    "pdal": (("pdal",), "E57 and PTX files", "conda install -c conda-forge python-pdal"),
    "dask": (("distributed",), "segment --scheduler", 'pip install ".[dask]"'),
    "export": (("pyogrio", "rasterio", "contourpy"), "polygons and rasters", 'pip install ".[export]"'),
    "spconv": (("spconv.pytorch",), "comparisons with spconv", 'pip install ".[spconv]", or ".[spconv-cuda]"'),
}


def missing_modules(extra: str) -> list[str]:
    return [name for name in EXTRAS[extra][0] if not find_spec(name)]
