"""Files and folders that are either whole, or known not to be."""
