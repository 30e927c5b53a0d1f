"""Reading, checking, splitting and writing tables."""
