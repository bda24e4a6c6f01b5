"""The optional dependencies."""

EXTRAS = {  # name: modules, what they are for, and how to get them
    "pdal": (("pdal",), "E57 and PTX files", "conda install -c conda-forge python-pdal"),
    "dask": (("distributed",), "segment --scheduler", 'pip install ".[dask]"'),
    "export": (("pyogrio", "rasterio", "contourpy"), "polygons and rasters", 'pip install ".[export]"'),
    "spconv": (("spconv.pytorch",), "comparisons with spconv", 'pip install ".[spconv]", or ".[spconv-cuda]"'),
}
