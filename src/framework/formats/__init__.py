"""Users' files, in and out. docs/data-formats.md says what is understood."""
