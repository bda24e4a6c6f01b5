"""Recognising whole things from above: cut a region into segments, embed each, and match them with words."""
