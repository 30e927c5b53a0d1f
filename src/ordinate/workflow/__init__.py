"""From tables to run folders and figures."""
