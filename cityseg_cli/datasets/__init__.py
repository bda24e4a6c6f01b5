"""The prepared store."""
