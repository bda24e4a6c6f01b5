"""The local page for correcting labels."""
