"""Tiles, votes and runs over many files."""
