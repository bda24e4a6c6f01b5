"""Layouts of labelled data, and the prepared store."""
