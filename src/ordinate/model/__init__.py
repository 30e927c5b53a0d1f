"""A fitted model: its folder, and how it rates new rows."""
