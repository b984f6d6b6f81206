"""Rewriting noisy words in their standard spelling."""
