"""Applying the conditions of phrases, such as "taller than 10 m", to the points that the network has labelled."""
