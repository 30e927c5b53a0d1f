"""Tables in memory, and how their cells are read."""
