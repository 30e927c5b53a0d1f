"""Event logs, their times, and the history of each row."""
