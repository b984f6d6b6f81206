"""What users keep: saved models and run folders, in every released format."""
