"""The saved model: its manifest, its files, and the models nested in it."""
