"""The classifier on the encoder's vectors: kernel ridge regression."""
