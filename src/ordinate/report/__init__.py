"""Figures for people to read: a table for the terminal, and a page."""
