"""The columns that predictions are written in, and where they may go."""
