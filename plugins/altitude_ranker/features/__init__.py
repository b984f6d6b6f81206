"""The columns that the trees read."""
