"""Grids, curves, neighbour tables and heights."""
