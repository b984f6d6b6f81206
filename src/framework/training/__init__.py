"""From overrides to a saved, scored model."""
