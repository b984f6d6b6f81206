"""What a ranker knows of a language: its words, and counts of the training text."""
