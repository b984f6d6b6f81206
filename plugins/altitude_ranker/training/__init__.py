"""The rows that the trees learn from, real and synthetic."""
