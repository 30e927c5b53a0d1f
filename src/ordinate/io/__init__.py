"""Tables from files and frames, and into files."""
