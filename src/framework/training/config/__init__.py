"""From a command line to checked settings. The only part that imports Hydra."""
