"""Training into a folder: one run, its resumption, a sweep, or several processes."""
