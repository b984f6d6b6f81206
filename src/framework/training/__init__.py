"""From overrides to a saved, scored model. The only part of the core that imports Lightning."""
