"""Applying a taught model's examples to a region."""
