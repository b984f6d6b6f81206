"""What every other part builds on: the plugin contract, errors, limits and plumbing."""
