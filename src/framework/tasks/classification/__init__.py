"""Giving a document one label, or several."""
