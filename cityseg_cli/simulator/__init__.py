"""Synthetic towns and sensors."""
