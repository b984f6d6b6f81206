"""Stages, batches, callbacks, loggers and devices. The only part that imports Lightning."""
