"""Products for a GIS, made from labelled clouds: objects, rasters and subsets."""
