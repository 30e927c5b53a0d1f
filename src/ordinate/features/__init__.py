"""Texts and table columns to arrays."""
