"""Users' files, in and out. docs/reference/data-formats.md says what is understood."""
