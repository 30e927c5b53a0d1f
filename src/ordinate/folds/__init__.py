"""Which rows must stay together, and their division into folds."""
