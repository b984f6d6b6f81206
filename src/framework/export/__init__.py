"""A model as a folder that installs and runs without the training packages."""
