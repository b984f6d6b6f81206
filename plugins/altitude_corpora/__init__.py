"""Public corpora, and two that are embedded. docs/reference/data-formats.md credits them."""
