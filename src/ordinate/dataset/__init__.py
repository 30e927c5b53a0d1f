"""A rated table, checked and divided into folds."""
