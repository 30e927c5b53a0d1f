"""What a model reads of each row, as arrays."""
