"""Bundled data for `ordinate demo`."""
