"""Rewriting noisy words in their standard form."""
