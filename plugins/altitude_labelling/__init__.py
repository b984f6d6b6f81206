"""Getting labels: the commands `discover` and `label`."""
